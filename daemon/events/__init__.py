"""The events log."""

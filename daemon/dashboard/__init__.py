"""A local page about the events log."""

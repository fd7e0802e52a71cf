"""The one entry point for completions, shared by every protocol and editor."""

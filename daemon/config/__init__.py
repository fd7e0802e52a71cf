"""Settings, folders and limits."""

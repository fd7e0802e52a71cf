"""Settings, folders, limits and privacy rules."""

"""Python's scopes, modules and types."""

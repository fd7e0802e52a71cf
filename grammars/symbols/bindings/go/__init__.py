"""Go's scopes, packages and types."""

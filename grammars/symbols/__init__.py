"""The names in a file, read from its syntax tree: scopes, definitions and imports."""

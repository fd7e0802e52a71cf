"""Names in the languages whose types are not inferred."""

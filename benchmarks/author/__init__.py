"""Writing the new code of real commits, key by key, through the language server."""

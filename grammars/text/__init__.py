"""Text, its lines and its edits. This needs no parser, so the language server uses it too."""

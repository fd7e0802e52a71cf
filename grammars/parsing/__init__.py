"""What tree-sitter, and Python's own parser, say about a text."""

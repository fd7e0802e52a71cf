"""This package parses text with tree-sitter and Python's `ast`, for syntax checks and outlines."""

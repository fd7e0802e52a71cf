"""Renames in real repositories, judged by the language's own tool."""

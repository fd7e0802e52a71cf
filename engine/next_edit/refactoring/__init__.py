"""Renames and changed signatures, which are followed by their references."""

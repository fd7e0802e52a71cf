"""Edits that an earlier one makes necessary."""

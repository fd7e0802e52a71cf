"""This package analyses source text: brackets, syntax, and where a completion may end."""

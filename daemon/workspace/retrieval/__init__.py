"""Choosing snippets: which words the user will need, and the lines that show most of them."""

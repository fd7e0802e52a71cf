"""What is known about source text: brackets, syntax, and where a completion may end."""

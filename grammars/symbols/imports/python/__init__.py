"""This package reads, resolves and writes Python imports."""

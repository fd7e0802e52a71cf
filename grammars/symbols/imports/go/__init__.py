"""This package reads, resolves and writes Go imports."""

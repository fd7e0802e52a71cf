"""This package reads, resolves and writes Rust imports."""

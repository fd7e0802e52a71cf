"""This package reads, resolves and writes JavaScript and TypeScript imports."""

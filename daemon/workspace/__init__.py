"""Context from the rest of the project. The index lives in a process of its own."""

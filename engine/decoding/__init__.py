"""Generating text with a local model, a few tokens at a time."""

"""Generating on another engine that speaks OpenAI's protocol, with no local model."""

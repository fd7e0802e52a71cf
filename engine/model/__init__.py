"""A GGUF model: its runtime, device, vocabulary and prompt format."""

"""The generator that runs a model in this process, and its work between keystrokes."""

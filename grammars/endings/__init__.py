"""This package decides when generation stops and where the generated text is cut."""

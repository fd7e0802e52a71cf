"""The README's recording."""

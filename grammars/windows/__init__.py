"""Text that is only a part of its file."""

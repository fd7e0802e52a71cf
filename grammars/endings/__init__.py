"""Where a completion stops, and which of its possible ends is kept."""

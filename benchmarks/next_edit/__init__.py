"""Next edits, on real commits and on published scenarios."""

"""From the latest edits of a file to candidates for the next one. No model is involved."""

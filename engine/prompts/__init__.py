"""What the model reads: a window of the file with its context, or a conversation."""

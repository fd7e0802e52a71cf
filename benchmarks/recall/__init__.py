"""Whether the prompt's snippets hold the words that new code needs. It needs no model."""

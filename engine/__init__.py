"""From a completion request to a completion. Knows nothing of HTTP or LSP."""

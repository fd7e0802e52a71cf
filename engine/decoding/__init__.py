"""From logits to text: token healing, logits processors, sampling and drafts."""

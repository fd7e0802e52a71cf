"""What a batch costs on this machine, measured as the model runs."""

from dataclasses import dataclass

_PROMPT_BATCH = 16
_SMOOTHING = 0.1


@dataclass
class Costs:
    # A batch of one token, and one of two. On a CPU the second may cost twice the first.
    step_s: float
    pair_s: float
    # The time of each further token in a batch, with its logits and without them.
    draft_token_s: float
    prompt_token_s: float

    def of_step(self, tokens: int) -> float:
        return self.step_s if tokens == 1 else self.pair_s + (tokens - 2) * self.draft_token_s

    def further_s(self, tokens: int, seconds: float) -> float:
        """The time of each token after a batch's first. On a GPU, the first may take most of it."""
        return max(seconds - self.step_s, seconds / 10) / (tokens - 1)

    def note(self, tokens: int, outputs: int, seconds: float, chunk: int = _PROMPT_BATCH) -> None:
        """`chunk` is the size that prompts are read in, which on a slow GPU is a few tokens."""
        if tokens == 1:
            self.step_s = _towards(self.step_s, seconds)
        elif tokens >= min(chunk, _PROMPT_BATCH) and outputs <= 1:
            self.prompt_token_s = _towards(self.prompt_token_s, self.further_s(tokens, seconds))
        elif tokens == outputs == 2:
            self.pair_s = _towards(self.pair_s, seconds)
        elif tokens == outputs:
            extra = max(seconds - self.pair_s, 0) / (tokens - 2)
            self.draft_token_s = _towards(self.draft_token_s, extra)


def _towards(estimate: float, measured: float) -> float:
    """A moving average. The measurement is capped, so that one stall barely moves it."""
    return estimate + _SMOOTHING * (min(measured, 3 * estimate) - estimate)

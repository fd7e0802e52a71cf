"""What a batch costs on this machine, measured as the model runs."""

from dataclasses import dataclass

_PROMPT_BATCH = 16
_SMOOTHING = 0.1


@dataclass
class Costs:
    step_s: float
    # With llama.cpp's own CPU kernels, two tokens may cost as much as two steps.
    pair_s: float
    # Each further token: in a step, with its logits; and in a prompt, without.
    draft_token_s: float
    prompt_token_s: float

    @classmethod
    def guess(cls, *, is_gpu: bool) -> "Costs":
        return cls(0.006, 0.0063, 0.0003, 0.0002) if is_gpu else cls(0.025, 0.04, 0.007, 0.005)

    def of_step(self, tokens: int) -> float:
        return self.step_s if tokens == 1 else self.pair_s + (tokens - 2) * self.draft_token_s

    def note(self, tokens: int, outputs: int, seconds: float) -> None:
        if tokens == 1:
            self.step_s = _towards(self.step_s, seconds)
        elif tokens >= _PROMPT_BATCH and outputs <= 1:
            self.prompt_token_s = _towards(self.prompt_token_s, seconds / tokens)
        elif tokens == outputs == 2:
            self.pair_s = _towards(self.pair_s, seconds)
        elif tokens == outputs:
            extra = max(seconds - self.pair_s, 0) / (tokens - 2)
            self.draft_token_s = _towards(self.draft_token_s, extra)


def _towards(estimate: float, measured: float) -> float:
    """One stall of a busy machine moves the estimate only a little."""
    return estimate + _SMOOTHING * (min(measured, 3 * estimate) - estimate)

"""Timing a model at load, and what a user can expect of it."""

import time
from dataclasses import dataclass

from ghostfill.engine.model.backend import Backend, Span

# The usual number of decode steps in a suggestion that is shown.
_SHOWN_STEPS = 6
_DRAFT_TOKENS = 4
_SMALL_CHUNK, _QUICK_CHUNK_S = 32, 0.05
_SLOW_STEP_S = 0.3
_ROUNDS = 2
_LEAST_S = 1e-6


def measure_costs(backend: Backend) -> None:
    """Set its costs, and fit its profile to them. A GPU that lacks memory fails here."""
    costs, (lone_s,) = backend.costs, _best_times(backend, ((1, 1),))
    if lone_s > _SLOW_STEP_S:
        # Timing the other batches would take minutes, so the first estimate is scaled instead.
        scale = lone_s / costs.step_s
        vars(costs).update({name: value * scale for name, value in vars(costs).items()})
        return
    # Tokens and outputs. The first round also loads weights and compiles shaders.
    chunk, drafted = _SMALL_CHUNK, 2 + _DRAFT_TOKENS
    prompt_s, step_s, pair_s, draft_s = _best_times(
        backend, ((chunk, 1), (1, 1), (2, 2), (drafted, drafted))
    )
    # A quick device reaches its full speed only in a larger batch.
    if prompt_s < _QUICK_CHUNK_S and backend.profile.chunk_tokens > chunk:
        (prompt_s,) = _best_times(backend, ((chunk := backend.profile.chunk_tokens, 1),))
    costs.step_s, costs.pair_s = step_s, max(pair_s, step_s)
    costs.prompt_token_s = costs.further_s(chunk, prompt_s)
    costs.draft_token_s = max((draft_s - pair_s) / _DRAFT_TOKENS, costs.prompt_token_s)
    backend.profile = backend.profile.fitted_to(costs)


def _best_times(backend: Backend, shapes: tuple[tuple[int, int], ...]) -> list[float]:
    rounds = [_time_batches(backend, shapes) for _ in range(_ROUNDS)]
    return [max(min(each), _LEAST_S) for each in zip(*rounds, strict=True)]


def _time_batches(backend: Backend, shapes: tuple[tuple[int, int], ...]) -> list[float]:
    position, times, token = 0, [], backend.vocabulary.encode(b"a")[0]
    for size, outputs in shapes:
        started = time.perf_counter()
        backend.evaluate([Span(0, position, (token,) * size, outputs)], may_interrupt=False)
        times.append(time.perf_counter() - started)
        position += size
    backend.truncate(0, 0)
    return times


@dataclass(frozen=True)
class Speed:
    """For the user: how a model runs here."""

    step_s: float
    prompt_tokens_per_s: float
    context_tokens: int
    window_tokens: tuple[int, ...]
    draft_tokens: int
    lookahead_steps: int
    alternatives: int

    @classmethod
    def of(cls, backend: Backend) -> "Speed":
        costs, profile = backend.costs, backend.profile
        windows = profile.window_sizes(costs, backend.context_tokens)
        return cls(
            costs.step_s,
            1 / costs.prompt_token_s,
            backend.context_tokens,
            tuple(each.tokens for each in windows),
            profile.draft_tokens,
            profile.lookahead_steps,
            profile.alternatives,
        )

    @property
    def shown_s(self) -> float:
        """The expected wait for a suggestion while typing."""
        return _SHOWN_STEPS * self.step_s

    @property
    def first_s(self) -> float:
        """The expected wait after a jump, with no pause."""
        return self.window_tokens[0] / self.prompt_tokens_per_s + self.shown_s

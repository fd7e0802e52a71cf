"""How much of the file a prompt holds.

After a jump, reading the prompt is nearly all of the wait. So the first answer comes from a small
window, larger ones are read while the user pauses, and each key uses the largest that is ready.
"""

from ghostfill.engine.model.backend import Backend
from ghostfill.engine.prompts.planner import WindowSize

_LADDER = (
    WindowSize(64, 16, 0),
    WindowSize(224, 48, 96),
    WindowSize(512, 160, 320),
    WindowSize(1024, 384, 768),
)
# A window that can be read in this time needs no smaller one before it.
_UNNOTICED_S = 0.25
_LARGEST_WINDOW_S = 1.0


def window_sizes(backend: Backend) -> list[WindowSize]:
    """The windows that suit this machine's measured speed, smallest first."""

    def seconds(budget: WindowSize) -> float:
        return (budget.prefix_tokens + budget.suffix_tokens) * backend.costs.prompt_token_s

    useful = _LADDER if seconds(_LADDER[-1]) <= _LARGEST_WINDOW_S else _LADDER[:-1]
    quick = max((at for at, each in enumerate(useful) if seconds(each) <= _UNNOTICED_S), default=0)
    # Typing on may double the prefix, and the completion needs room too.
    context = backend.context_tokens
    fitted = (
        WindowSize(
            min(each.prefix_tokens, context // 4),
            min(each.suffix_tokens, context // 8),
            min(each.snippet_tokens, context // 5),
        )
        for each in useful[quick:]
    )
    return list(dict.fromkeys(fitted))

"""Asking a model to write a text again, with changes."""

import math
from dataclasses import dataclass

from ghostfill.engine.core.completion import FinishReason, TokenScore
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import Continuation, Marked, Sampling
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.next_edit.request import NextEditRequest

# Room for a reply that is longer than the draft. A token seldom has under two characters.
_SPARE_TOKENS = 96


@dataclass(frozen=True)
class Rewrite:
    text: str
    scores: tuple[TokenScore, ...]

    @property
    def probability(self) -> float:
        """Of its least likely token. Some upstreams report none, which leaves an even chance."""
        known = (math.exp(each.logprob) for each in self.scores if each.logprob is not None)
        return min(known, default=0.5)


class RewriteError(Exception):
    """The model or its server failed. The message is for the user."""


async def rewrite(
    generator: Generator,
    request: NextEditRequest,
    prompt: Marked,
    draft: str,
    stop: tuple[str, ...],
) -> Rewrite | None:
    """None if the reply did not come to its end. It runs after all work on ghost text."""
    continuation = Continuation(
        request.caller,
        prompt,
        max_tokens=len(draft) // 2 + _SPARE_TOKENS,
        sampling=Sampling(logprobs=0),
        stop=stop,
        draft=draft,
        cancellation=request.cancellation,
    )
    output = StopTextBuffer(stop, lambda _: None)
    work = await generator.continue_text(continuation, output)
    output.finish()
    if work.error:
        raise RewriteError(work.error)
    return Rewrite(output.text, work.scores) if work.stop in ("", FinishReason.END_TOKEN) else None

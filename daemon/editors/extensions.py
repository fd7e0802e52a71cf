"""Showing a suggestion's first line at once, and generating its further lines in the pause."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import replace

from ghostfill.daemon.link.messages import Ask
from ghostfill.daemon.service.service import Answer
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.grammars.endings.stops import Boundary, Extent

# Nobody waits for these tokens.
_BLOCK_TOKENS = 192
# Under 1, so that the first line itself passes whatever the calibration has made of it.
_DISCOUNT = 0.8


class Extender:
    def __init__(
        self,
        generate: Callable[[CompletionRequest], Awaitable[Completion] | None],
        on_ready: Callable[[str], None],
    ) -> None:
        """`on_ready` is told the document for which the editor should ask again."""
        self._generate = generate
        self._on_ready = on_ready
        self._running: tuple[asyncio.Task[None], CancellationToken] | None = None
        self._ready: tuple[Ask, Answer] | None = None

    def start(self, ask: Ask, request: CompletionRequest, first: Answer) -> None:
        self.cancel()
        shown, decision = first.completion, first.completion.decision
        is_whole_line = shown.stop == Boundary.LINE_END and not (decision and decision.reason)
        if not (request.policy.extent is Extent.FIRST_LINE and shown.text and is_whole_line):
            return
        policy = replace(
            request.policy,
            extent=Extent.BLOCK,
            further_line=1.0,
            max_tokens=_BLOCK_TOKENS,
            patience_s=math.inf,
            # Further lines must not spoil a good first one, so decoding stops sooner than usual.
            stop_below=max(
                _DISCOUNT * (decision.probability if decision else 1.0), request.policy.stop_below
            ),
        )
        cancellation = CancellationToken(is_background=True)
        whole = replace(request, policy=policy, cancellation=cancellation)
        self._running = asyncio.create_task(self._extend(ask, whole, first)), cancellation

    def ready_for(self, ask: Ask) -> Answer | None:
        """The longer text, under the first answer's id."""
        is_same = self._ready and replace(self._ready[0], id=ask.id) == ask
        return self._ready[1] if self._ready and is_same else None

    def cancel(self) -> None:
        if self._running:
            self._running[1].cancel()
        self._ready = None

    async def _extend(self, ask: Ask, request: CompletionRequest, first: Answer) -> None:
        if (work := self._generate(request)) is None:
            return
        longer = await work
        # What the user is reading must not change.
        old, new = _own_text(first.completion), _own_text(longer)
        if new.startswith(old) and new != old and not request.cancellation.reason:
            self._ready = ask, Answer(first.id, longer)
            self._on_ready(ask.uri)


def _own_text(completion: Completion) -> str:
    return completion.text.removesuffix(completion.suggestion.closers).rstrip()

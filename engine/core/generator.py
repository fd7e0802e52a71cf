"""The interface between the pipeline and whatever writes text: a local model or an upstream."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest, Continuation
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap


class Generator(ABC):
    """Text goes into the constraint or buffer that it is given. The result records the work.

    Its `stop` is empty if generation stopped at a boundary in that text.
    """

    device: str
    # How many other suggestions than the first are worth the wait.
    alternatives = 2

    @property
    @abstractmethod
    def windows(self) -> Sequence[WindowSize]:
        """The sizes of its prompts, in tokens, smallest first."""

    @abstractmethod
    async def generate(self, request: CompletionRequest, constraint: Constraint) -> Completion:
        """Append to `constraint` only what it allows."""

    @abstractmethod
    async def continue_text(self, request: Continuation, output: StopTextBuffer) -> Completion: ...

    @abstractmethod
    async def close(self) -> None: ...

    async def score(
        self, request: CompletionRequest, gap: Gap, texts: Sequence[bytes]
    ) -> tuple[list[float], Completion]:
        """How well each text leads into the suffix. There are no scores if it cannot tell."""
        return [], Completion()

    async def prefetch(self, request: CompletionRequest, gap: Gap) -> Completion:
        """Prepare for the next keystroke at `gap`, at the lowest priority."""
        return Completion()

    async def read_screen(self, request: CompletionRequest) -> Completion:
        """Prepare for a keystroke anywhere in the request's prefix, after all other work."""
        return Completion()

    def expect_request(self) -> None:  # noqa: B027
        """Suspend the work of `prefetch` for a moment, so that a request is read at full speed."""

    def preempt(self) -> None:  # noqa: B027
        """End the work of `prefetch` at once, since a request has arrived."""

    async def until_crashed(self) -> str:
        """Returns the cause, if the generator can ever serve no more and must be replaced."""
        return await asyncio.Future[str]()

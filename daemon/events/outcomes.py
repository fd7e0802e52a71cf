"""Logging what the user went on to write at the cursor of each completion."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from cachetools import LRUCache

from ghostfill.daemon.events.corrections import Corrections
from ghostfill.daemon.events.log import EventLog
from ghostfill.engine.core.calibration import Calibration
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.grammars.text import WORD, shared_start

# Long enough to finish a line.
_WAIT_S = 20.0
_LEAD = 200
# How far edits above, or a client's sliding window, may have moved a cursor.
_DRIFT = 20_000
_LONGEST = 2000
_DOCUMENTS = 64
_CHARACTERS = 64_000_000
_PENDING = 4096


@dataclass(frozen=True)
class _Pending:
    """A cursor whose outcome has yet to be read."""

    document_id: int
    request: CompletionRequest
    user: str | None
    offset: int
    # The text just before the cursor, and just after it.
    lead: str
    following: str
    lines: int
    model: str
    # What the gate judged, shown or not, and its first word's chance before the user's correction.
    words: list[bytes]
    uncorrected: float | None


@dataclass(frozen=True)
class _Excerpt:
    """A part of a document, around its latest cursor."""

    start: int
    text: str
    # The text just above the cursor's line.
    landmark: str
    # With all of the text, by which the log tells code from literals.
    request: CompletionRequest


class Outcomes:
    """Relocates each cursor by the text before it, so it also works for stateless clients."""

    def __init__(self, events: EventLog, corrections: Corrections) -> None:
        self._corrections = corrections
        self._events = events
        self._excerpts = LRUCache[int, _Excerpt](_CHARACTERS, _size_of)
        self._pending: dict[str, tuple[_Pending, asyncio.TimerHandle]] = {}

    def note_text(self, request: CompletionRequest) -> None:
        start = max(len(request.prefix) - _DRIFT, 0)
        above = request.prefix[-_LEAD:].rpartition("\n")[0]
        excerpt = _Excerpt(
            start, request.prefix[start:] + request.suffix[:_DRIFT], above, request.detached()
        )
        earlier = self._excerpts.get(request.document.id)
        # The cursor has jumped away, so record pending outcomes from the earlier excerpt now.
        if earlier and earlier.landmark not in excerpt.text:
            self.record_all(request.document.id)
        self._excerpts[request.document.id] = excerpt

    def follow(
        self, answer_id: str, request: CompletionRequest, completion: Completion, user: str | None
    ) -> None:
        if len(self._pending) >= _PENDING:
            self._record(next(iter(self._pending)))
        model, words = completion.model or "", completion.suggestion.signals.words
        judged = completion.generated.encode()[: words[-1].end] if words else b""
        pending = _Pending(
            request.document.id,
            request.without_text(keeping=_LEAD),
            user,
            offset=len(request.prefix),
            lead=request.prefix[-_LEAD:],
            following=request.suffix[:_LONGEST].replace("\r\n", "\n"),
            lines=completion.text.count("\n") + 1,
            model=model,
            words=WORD.findall(judged),
            uncorrected=next(iter(Calibration.of(model).chances(judged, words[:1])), None),
        )
        timer = asyncio.get_running_loop().call_later(_WAIT_S, self._record, answer_id)
        self._pending[answer_id] = pending, timer

    def drop(self, is_private: Callable[[int, CompletionRequest], bool]) -> None:
        """Forget outcomes by document id or request, so that later typing is not logged."""
        for answer_id, (pending, _) in list(self._pending.items()):
            if is_private(pending.document_id, pending.request):
                self._pending.pop(answer_id)[1].cancel()

    def record_all(self, document_id: int | None = None) -> None:
        for answer_id, (pending, _) in list(self._pending.items()):
            if document_id in (None, pending.document_id):
                self._record(answer_id)

    def _record(self, answer_id: str) -> None:
        pending, timer = self._pending.pop(answer_id)
        timer.cancel()
        latest = self._excerpts.get(pending.document_id)
        if latest is None or (cursor := _cursor_in(latest, pending)) is None:
            return
        after = latest.text[cursor : cursor + _LONGEST].replace("\r\n", "\n")
        if after[:_LEAD] == pending.following[:_LEAD]:
            return
        fields: dict[str, object] = {"written": _written(pending, after)}
        if pending.uncorrected is not None:
            right = shared_start(pending.words, WORD.findall(after.encode(errors="replace")))
            self._corrections.note(pending.user, pending.model, pending.uncorrected, right > 0)
            chance = round(pending.uncorrected, 4)
            fields |= {"right_words": right, "model": pending.model, "uncorrected": chance}
        if any(fields.values()):
            text, at = latest.request.prefix + latest.request.suffix, latest.start + cursor
            source = replace(latest.request, prefix=text[:at], suffix=text[at:])
            self._events.add("outcome", {"completion_id": answer_id} | fields, pending.user, source)


def _size_of(excerpt: _Excerpt) -> int:
    size = len(excerpt.request.prefix) + len(excerpt.request.suffix)
    return min(max(size, _CHARACTERS // _DOCUMENTS), _CHARACTERS)


def _written(pending: _Pending, after: str) -> str:
    """What the user wrote at the cursor, up to as many lines as were suggested."""
    rest, *below = pending.following.split("\n")[: pending.lines]
    lines = after.split("\n")[: pending.lines]
    if lines == [rest, *below]:
        return ""
    return "\n".join(lines).removesuffix(rest).rstrip()


def _cursor_in(latest: _Excerpt, pending: _Pending) -> int | None:
    """Where the cursor is now, if it can be found again."""
    text, expected = latest.text, max(pending.offset - latest.start - len(pending.lead), 0)
    found = (
        text.rfind(pending.lead, 0, expected + len(pending.lead)),
        text.find(pending.lead, expected),
    )
    start = min((at for at in found if at >= 0), key=lambda at: abs(at - expected), default=None)
    return None if start is None else start + len(pending.lead)

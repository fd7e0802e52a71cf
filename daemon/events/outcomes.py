"""Logging what the user went on to write at the cursor of each completion."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from cachetools import LRUCache

from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.log import EventLog
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.text.edit import shared_start
from ghostfill.grammars.text.utf8 import WORD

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

    document: int | str
    file: FileIdentity
    user: str | None
    offset: int
    # The text just before the cursor, and just after it.
    lead: str
    following: str
    lines: int
    # What the gate judged, whether or not it was shown.
    words: list[bytes]


@dataclass(frozen=True)
class _Excerpt:
    """A part of a document, around its latest cursor."""

    start: int
    text: str
    # The text just above the cursor's line.
    landmark: str
    whole: CursorText


class Outcomes:
    """Relocates each cursor by the text before it, so it also works for stateless clients."""

    def __init__(self, events: EventLog) -> None:
        self._events = events
        self._excerpts = LRUCache[int | str, _Excerpt](_CHARACTERS, _size_of)
        self._pending: dict[str, tuple[_Pending, asyncio.TimerHandle]] = {}

    def note_text(self, text: CursorText) -> None:
        start = max(len(text.prefix) - _DRIFT, 0)
        above = text.prefix[-_LEAD:].rpartition("\n")[0]
        excerpt = _Excerpt(start, text.prefix[start:] + text.suffix[:_DRIFT], above, text)
        earlier = self._excerpts.get(text.document)
        # The cursor has jumped away, so record pending outcomes from the earlier excerpt now.
        if earlier and earlier.landmark not in excerpt.text:
            self.record_all(text.document)
        self._excerpts[text.document] = excerpt

    def follow(
        self, answer_id: str, text: CursorText, completion: Completion, user: str | None
    ) -> None:
        self.note_text(text)
        if len(self._pending) >= _PENDING:
            self._record(next(iter(self._pending)))
        words = completion.suggestion.signals.words
        pending = _Pending(
            text.document,
            text.file,
            user,
            offset=len(text.prefix),
            lead=text.prefix[-_LEAD:],
            following=text.suffix[:_LONGEST],
            lines=completion.text.count("\n") + 1,
            words=WORD.findall(completion.generated.encode()[: words[-1].end] if words else b""),
        )
        timer = asyncio.get_running_loop().call_later(_WAIT_S, self._record, answer_id)
        self._pending[answer_id] = pending, timer

    def drop(self, is_private: Callable[[int | str, FileIdentity], bool]) -> None:
        """Forget the outcomes in such files, so that later typing is not logged."""
        for answer_id, (pending, _) in list(self._pending.items()):
            if is_private(pending.document, pending.file):
                self._pending.pop(answer_id)[1].cancel()

    def record_all(self, document: int | str | None = None) -> None:
        for answer_id, (pending, _) in list(self._pending.items()):
            if document in (None, pending.document):
                self._record(answer_id)

    def _record(self, answer_id: str) -> None:
        pending, timer = self._pending.pop(answer_id)
        timer.cancel()
        latest = self._excerpts.get(pending.document)
        if latest is None or (cursor := _cursor_in(latest, pending)) is None:
            return
        after = latest.text[cursor : cursor + _LONGEST]
        if after[:_LEAD] == pending.following[:_LEAD]:
            return
        fields: dict[str, object] = {"written": _written(pending, after)}
        if pending.words:
            fields["right_words"] = shared_start(pending.words, WORD.findall(after.encode()))
        if pending.words or fields["written"]:
            text, at = latest.whole.prefix + latest.whole.suffix, latest.start + cursor
            source = replace(latest.whole, prefix=text[:at], suffix=text[at:])
            self._events.add("outcome", {"completion_id": answer_id} | fields, pending.user, source)


def _size_of(excerpt: _Excerpt) -> int:
    return min(max(excerpt.whole.size, _CHARACTERS // _DOCUMENTS), _CHARACTERS)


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

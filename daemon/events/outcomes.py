"""What the user really went on to write where a completion was asked for."""

import asyncio
from dataclasses import dataclass

from cachetools import LRUCache

from ghostfill.daemon.events.log import EventLog
from ghostfill.engine.core.request import CompletionRequest

# Long enough to finish a line.
_WAIT_S = 20.0
_LEAD = 200
# How far edits above, or a client's sliding window, may have moved the place.
_DRIFT = 20_000
_LONGEST = 2000
_DOCUMENTS = 64
_PENDING = 4096

Document = tuple[str, str | None]


@dataclass(frozen=True)
class _Place:
    document: Document
    user: str | None
    offset: int
    # The text just before the cursor, and the rest of its line.
    lead: str
    rest: str
    lines: int


@dataclass(frozen=True)
class _Text:
    """A stretch of a document around its latest change."""

    start: int
    text: str
    # What stands just above the cursor's line.
    landmark: str


class Outcomes:
    """It works from text alone, so it serves editors and stateless clients alike."""

    def __init__(self, events: EventLog) -> None:
        self._events = events
        self._texts = LRUCache[Document, _Text](_DOCUMENTS)
        self._pending: dict[str, tuple[_Place, asyncio.TimerHandle]] = {}

    def note_text(self, request: CompletionRequest) -> None:
        start = max(len(request.prefix) - _DRIFT, 0)
        above = request.prefix[-_LEAD:].rpartition("\n")[0]
        text = _Text(start, request.prefix[start:] + request.suffix[:_DRIFT], above)
        document, earlier = _document(request), self._texts.get(_document(request))
        # Before the user's last place goes out of sight, it is read for the last time.
        if earlier and earlier.landmark not in text.text:
            self._settle_all(document)
        self._texts[document] = text

    def follow(
        self, answer_id: str, request: CompletionRequest, text: str, user: str | None
    ) -> None:
        if len(self._pending) >= _PENDING:
            self._settle(next(iter(self._pending)))
        rest = request.suffix[:_LONGEST].partition("\n")[0].rstrip("\r")
        lead, lines = request.prefix[-_LEAD:], text.count("\n") + 1
        place = _Place(_document(request), user, len(request.prefix), lead, rest, lines)
        timer = asyncio.get_running_loop().call_later(_WAIT_S, self._settle, answer_id)
        self._pending[answer_id] = place, timer

    def close(self) -> None:
        self._settle_all(None)

    def _settle_all(self, document: Document | None) -> None:
        for answer_id, (place, _) in list(self._pending.items()):
            if document in (None, place.document):
                self._settle(answer_id)

    def _settle(self, answer_id: str) -> None:
        place, timer = self._pending.pop(answer_id)
        timer.cancel()
        latest = self._texts.get(place.document)
        if latest and (written := _written(place, latest)):
            fields = {"completion_id": answer_id, "written": written, "lead": place.lead}
            self._events.add("outcome", fields, place.user)


def _document(request: CompletionRequest) -> Document:
    return request.caller, request.document or request.filepath


def _written(place: _Place, latest: _Text) -> str:
    """The rest of the line, and as many more lines as were suggested."""
    text, expected = latest.text, max(place.offset - latest.start - len(place.lead), 0)
    found = (text.rfind(place.lead, 0, expected + len(place.lead)), text.find(place.lead, expected))
    start = min((at for at in found if at >= 0), key=lambda at: abs(at - expected), default=None)
    if start is None:
        return ""
    after = text[start + len(place.lead) :][:_LONGEST].replace("\r\n", "\n").split("\n")
    if after[0] == place.rest:
        return ""
    return "\n".join(after[: place.lines]).removesuffix(place.rest).rstrip()

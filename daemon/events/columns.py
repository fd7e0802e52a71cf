"""The log's records as arrays, so that a million can be summed and filtered at once."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from struct import Struct
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ghostfill.daemon.events.reader import LogChunk, decode_chunk
from ghostfill.daemon.events.schema import OWN_PROBES, Event, Record

Table = NDArray[np.void]
Numbers = NDArray[np.integer[Any]]

# A completion or a next edit. `id` is a hash, and a number that is not logged is negative.
ANSWER = np.dtype(
    [
        *[("offset", "i8"), ("size", "i4"), ("ts", "i8"), ("id", "u4")],
        *[("label", "i4"), ("path", "i4"), ("length", "i8"), ("first_line", "i4")],
        *[("predicted", "f8"), ("ms", "f8"), ("is_steered", "?")],
    ]
)
FOLLOW_UP = np.dtype(
    [("offset", "i8"), ("size", "i4"), ("id", "u4"), ("kind", "u1"), ("amount", "i8")]
)
# The same rows as bytes. Each starts with its record's number, until its offset is known.
_pack_answer, _pack_follow_up = Struct("=q4xqIiiqidd?").pack, Struct("=q4xIBq").pack


class FollowUpKind(IntEnum):
    VIEW = 0
    EXTEND = 1
    # Its amount is the number of right words. That of the others is in characters.
    WRITTEN = 2
    # These are outcomes. Of several, the greatest holds.
    IGNORED = 3
    DISMISSED = 4
    TYPED_THROUGH = 5
    PARTLY_ACCEPTED = 6
    ACCEPTED = 7
    UNDONE = 8


class Label(NamedTuple):
    """What many answers share."""

    language: str
    model: str | None
    user: str | None
    is_next_edit: bool
    # Set only for a next edit that proposes something.
    source: str | None
    # Why it is empty, if it is.
    reason: str | None


@dataclass
class RecordBatch:
    """Some records of one file, in order. An answer's label and path are indices."""

    answers: Table
    follow_ups: Table
    labels: list[Label]
    paths: list[str]
    # Where its last whole line ends.
    end: int
    # Whether it left out records for being too old.
    has_earlier: bool


_OUTCOMES = {each.name.lower(): int(each) for each in FollowUpKind if each >= FollowUpKind.IGNORED}
_VIEW, _EXTEND, _WRITTEN = map(int, (FollowUpKind.VIEW, FollowUpKind.EXTEND, FollowUpKind.WRITTEN))


def hash_of(completion_id: str) -> int:
    return crc32(completion_id.encode())


def _numbering() -> defaultdict[Any, int]:
    return defaultdict(count().__next__)


@dataclass
class _Builder:
    since_ms: int
    user: str | None
    labels: defaultdict[Any, int] = field(default_factory=_numbering)
    paths: defaultdict[str, int] = field(default_factory=_numbering)
    has_earlier: bool = False

    def rows_of(self, records: list[Record]) -> tuple[bytearray, bytearray]:
        """This loop is most of what a large log costs beyond its JSON, so it is kept flat."""
        answers, follow_ups = bytearray(), bytearray()
        since_ms, user, labels, paths = self.since_ms, self.user, self.labels, self.paths
        for number, record in enumerate(records):
            if user is not None and record.user != user:
                continue
            if record.ts < since_ms:
                self.has_earlier = True
            elif answer := (event := record.event).completion or event.next_edit:
                if answer.protocol in OWN_PROBES:
                    continue
                text = answer.choices[0].text if answer.choices else ""
                length = len(text) if answer.characters is None else answer.characters
                is_edit = event.completion is None
                source = (answer.source or None) if is_edit else None
                reason = None if (source if is_edit else length) else answer.silence or "unknown"
                gate, place = answer.gate, answer.segments
                answers += _pack_answer(
                    number,
                    record.ts,
                    crc32(answer.completion_id.encode()),
                    labels[answer.language, answer.model, record.user, is_edit, source, reason],
                    paths[(place and place.filepath) or ""],
                    length,
                    text.find("\n") if "\n" in text else len(text),
                    -1 if gate is None or gate.acceptance is None else gate.acceptance,
                    answer.timings_ms.total or -1,
                    answer.tokens.rejected,
                )
            elif each := event.view or event.outcome:
                kind, hashed = _VIEW if event.view else _WRITTEN, crc32(each.completion_id.encode())
                follow_ups += _pack_follow_up(number, hashed, kind, each.right_words)
            else:
                follow_ups += _feedback(number, event)
        return answers, follow_ups


def _feedback(number: int, event: Event) -> bytes:
    if each := event.dismiss:
        kind = _OUTCOMES["dismissed"]
    elif each := event.select:
        kind = _OUTCOMES["partly_accepted" if each.kind else "accepted"]
    elif each := event.typed_through:
        kind = _OUTCOMES["typed_through"]
    elif each := event.extend:
        kind = _EXTEND
    elif (each := event.next_edit_outcome) and each.kind in _OUTCOMES:
        kind = _OUTCOMES[each.kind]
    else:
        return b""
    amount = -1 if each.characters is None else each.characters
    return _pack_follow_up(number, crc32(each.completion_id.encode()), kind, amount)


def batch_of(
    chunks: Iterable[LogChunk],
    since_ms: int = 0,
    user: str | None = None,
    on_fault: Callable[[int, Exception], None] = lambda *_: None,
) -> RecordBatch:
    """With a `user`, only that user's records. `on_fault` gets a bad line's number."""
    builder, end = _Builder(since_ms, user), 0
    answers, follow_ups = [np.empty(0, ANSWER)], [np.empty(0, FOLLOW_UP)]
    for chunk in chunks:
        records, starts, ends, end = decode_chunk(chunk, Record, on_fault)
        flat_answers, flat_follow_ups = builder.rows_of(records)
        answers.append(_table(flat_answers, ANSWER, starts, ends))
        follow_ups.append(_table(flat_follow_ups, FOLLOW_UP, starts, ends))
    labels, paths = [Label(*each) for each in builder.labels], list(builder.paths)
    return RecordBatch(joined(answers), joined(follow_ups), labels, paths, end, builder.has_earlier)


def joined(tables: list[Table]) -> Table:
    """As plain bytes, which NumPy copies several times faster than fields."""
    return np.concatenate([each.view(np.uint8) for each in tables]).view(tables[0].dtype)


def _table(
    rows: bytearray, kind: np.dtype[np.void], starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> Table:
    table = np.frombuffer(rows, kind)
    numbers = table["offset"].copy()
    table["offset"], table["size"] = starts[numbers], (ends - starts)[numbers]
    return table

"""Reading a row's text from the log."""

import contextlib
from dataclasses import dataclass

from ghostfill.daemon.dashboard.index import LogIndex, StaleError
from ghostfill.daemon.events.columns import hash_of
from ghostfill.daemon.events.reader import UNREADABLE, decoder_of
from ghostfill.daemon.events.schema import AnsweredWithCode, Record, RecordWithCode


@dataclass
class RowText:
    answered: AnsweredWithCode
    # The suggestion as it was last shown, which may have grown in a pause.
    text: str
    characters: int

    @property
    def line(self) -> str:
        """Up to the cursor."""
        segments = self.answered.segments
        return segments.prefix.rpartition("\n")[2] if segments else ""


def text_of(index: LogIndex, number: int, line: bytes) -> RowText:
    """`line` is that row's own record."""
    row, answered = index.rows[number], _answered(line)
    # After a scrub, another user's record may lie at the same offset.
    if answered is None or hash_of(answered.completion_id) != row["id"]:
        raise StaleError
    found = RowText(answered, answered.text, answered.length)
    if (at := row["grown"]) >= 0:
        (later,) = index.lines_at(index.follow_ups[at : at + 1])
        with contextlib.suppress(*UNREADABLE):
            grown = decoder_of(Record).decode(later).event.extend
            if grown and grown.completion_id == answered.completion_id:
                found.text, found.characters = grown.written, grown.characters or found.characters
    return found


def _answered(line: bytes) -> AnsweredWithCode | None:
    with contextlib.suppress(*UNREADABLE):
        event = decoder_of(RecordWithCode).decode(line).event
        answered: AnsweredWithCode | None = event.completion or event.next_edit
        return answered
    # Totals skip the code, so they count a record whose code is damaged.
    with contextlib.suppress(*UNREADABLE):
        event = decoder_of(Record).decode(line).event
        if plain := event.completion or event.next_edit:
            return AnsweredWithCode(plain.completion_id)
    return None

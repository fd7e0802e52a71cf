"""What becomes of the next edits that are proposed in one document, inferred from its changes."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from ghostfill.daemon.link.messages import Edit, Suggestion
from ghostfill.engine.documents.edits import Change, TextEdit
from ghostfill.engine.next_edit.request import Identity, Proposal
from ghostfill.grammars.text import is_only_closers, shared_start

_MOST_DISMISSED, _MOST_UNDONE = 200, 32


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    TYPED_THROUGH = "typed_through"
    DISMISSED = "dismissed"
    UNDONE = "undone"
    # The user did something else.
    IGNORED = "ignored"


@dataclass
class _Standing:
    id: str
    proposal: Proposal
    # The document that the proposal was made for.
    original: str
    # What is left to do, in the present text.
    rest: Edit
    is_begun: bool = False
    shown_at: float = field(default_factory=time.monotonic)


class Proposals:
    def __init__(self, on_outcome: Callable[[str, Outcome, float], None]) -> None:
        """`on_outcome` is told the proposal's id, and how many seconds it stood."""
        self.dismissed: deque[Identity] = deque(maxlen=_MOST_DISMISSED)
        # Whether the latest change finished a proposal, so that the user awaits the next.
        self.has_just_finished = False
        self._on_outcome = on_outcome
        self._standing: _Standing | None = None
        self._accepted: deque[_Standing] = deque(maxlen=_MOST_UNDONE)

    @property
    def standing(self) -> Suggestion | None:
        return Suggestion(self._standing.id, self._standing.rest) if self._standing else None

    def offer(self, proposal_id: str, proposal: Proposal, text: str) -> None:
        self.end(Outcome.IGNORED)
        edit = proposal.edit
        self._standing = _Standing(
            proposal_id, proposal, text, Edit(edit.start, edit.end, edit.text)
        )

    def note_edit(self, before: str, edit: TextEdit) -> None:
        """Call `settle` after the last edit of a change, which may have several."""
        if self.dismissed:
            change = Change.of(before, edit)
            moved = [e._replace(offset=_moved(e.offset, change)) for e in self.dismissed]
            self.dismissed = deque(moved, _MOST_DISMISSED)

    def settle(self, text: str) -> None:
        self.has_just_finished, standing = False, self._standing
        if self._accepted and text == self._accepted[-1].original:
            self.end(Outcome.IGNORED)
            self._standing = self._accepted.pop()
            self.end(Outcome.UNDONE)
        elif standing and text == standing.proposal.edit.apply(standing.original):
            rest = standing.rest
            is_key = standing.is_begun and max(len(rest.text), rest.end - rest.start) == 1
            self.has_just_finished = True
            self._accepted.append(standing)
            self.end(Outcome.TYPED_THROUGH if is_key else Outcome.ACCEPTED)
        elif standing and (left := _rest(standing.original, standing.proposal.edit, text)):
            standing.rest, standing.is_begun = left, True
        else:
            self.end(Outcome.IGNORED)

    def end(self, outcome: Outcome) -> None:
        if standing := self._standing:
            self._standing = None
            if outcome in (Outcome.DISMISSED, Outcome.UNDONE):
                self.dismissed.append(standing.proposal.identity)
            self._on_outcome(standing.id, outcome, time.monotonic() - standing.shown_at)


def _moved(offset: int, change: Change) -> int:
    if offset < change.start:
        return offset
    end = change.start + len(change.old)
    return offset + len(change.new) - len(change.old) if offset >= end else change.start


def _rest(original: str, edit: TextEdit, text: str) -> Edit | None:
    """The edit that takes `text` to the same end. None unless it is on the way there."""
    before, after = original[: edit.start], original[edit.end :]
    if len(text) < len(before) + len(after) or not (
        text.startswith(before) and text.endswith(after)
    ):
        return None
    old, written = original[edit.start : edit.end], text[len(before) : len(text) - len(after)]
    done = shared_start(written, edit.text)
    if old.startswith(written):
        # Nothing is typed yet, so the whole word is shown, and not what differs in it.
        done = done if done == len(written) else 0
    elif not (old.endswith(left := written[done:]) or is_only_closers(left.encode())):
        return None
    return Edit(edit.start + done, edit.start + len(written), edit.text[done:])

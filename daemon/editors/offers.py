"""What becomes of ghost text and of next edits. Most editors report only a full accept.

An offer is shown, stands while the user's edits lead towards it, and ends with an `Outcome`.
"""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.link.messages import Imports, OfferedEdit
from ghostfill.daemon.link.uris import key_of
from ghostfill.engine.core.suggestion import Fingerprint, Progress, Proposal
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.remainders import remainder_in
from ghostfill.grammars.text.utf8 import is_only_closers

# An accept of one character looks like typing it, until the editor's command arrives.
_COMMAND_WAIT_S = 1.0
_MOST_DISMISSED, _MOST_UNDOABLE = 200, 32


class Outcome(StrEnum):
    ACCEPTED = "accepted"
    TYPED_THROUGH = "typed_through"
    DISMISSED = "dismissed"
    UNDONE = "undone"
    # The user did something else.
    IGNORED = "ignored"


# Ghost text is logged under Tabby's names.
_TABBY_EVENTS = {Outcome.ACCEPTED: "select", Outcome.TYPED_THROUGH: "typed_through"}


@dataclass
class Offer:
    # Of its document, which for a next edit need not be open yet.
    key: str
    # The text that the edits were made for.
    original: str
    # The likeliest first. The user may have cycled to any of them.
    choices: list[OfferedEdit]
    # What is left of the first one, in the present text.
    rest: Edit[str]
    # Set only for a next edit.
    fingerprint: Fingerprint | None = None
    # The editor has said that its next edit is an accept.
    is_being_accepted: bool = False
    # How many characters the latest change entered.
    last_step: int = 0
    shown_at: float = field(default_factory=time.monotonic)

    @property
    def id(self) -> str:
        return self.choices[0].id

    @property
    def entered(self) -> int:
        """How many characters have been typed or accepted."""
        return self.rest.start - self.choices[0].edit.start


class Offers:
    def __init__(self, editor: Editor, context: EditorContext) -> None:
        self.ghost_text: Offer | None = None
        self.next_edit: Offer | None = None
        # Whether the latest change finished a next edit, so that the user awaits another.
        self.has_just_finished = False
        self._editor = editor
        self._context = context
        self._dismissed: deque[tuple[str, Fingerprint]] = deque(maxlen=_MOST_DISMISSED)
        # Each accepted next edit, with a hash in place of its original text.
        self._undoable: deque[tuple[int, Offer]] = deque(maxlen=_MOST_UNDOABLE)
        self._typed_through: tuple[Offer, asyncio.TimerHandle] | None = None
        self._importing: asyncio.Task[None] | None = None

    @property
    def dismissed(self) -> dict[str, tuple[Fingerprint, ...]]:
        keys = {key for key, _ in self._dismissed}
        return {key: tuple(e for there, e in self._dismissed if there == key) for key in keys}

    def show_ghost_text(
        self, uri: str, text: str, choices: list[OfferedEdit], source: CursorText
    ) -> list[OfferedEdit]:
        """Returns the choices with the ids that their outcome will be logged under."""
        if (old := self.ghost_text) and key_of(uri) == old.key and len(choices) == 1:
            (new,) = choices
            # The rest of a suggestion that is being typed is still that suggestion.
            if new.edit.apply(text) == old.choices[0].edit.apply(old.original):
                return [replace(new, id=old.id)]
            if new.id == old.id and text == old.original:
                old.choices, old.rest = choices, new.edit
                self._log("extend", old, source, written=new.edit.new, characters=len(new.edit.new))
                return choices
        self.end(self.ghost_text, Outcome.IGNORED)
        if choices:
            self.ghost_text = Offer(key_of(uri), text, choices, choices[0].edit)
            about = {"completion_id": choices[0].id, "choice_index": 0}
            self._editor.service.events.add("view", about, self._editor.rights.user)
        return choices

    def show_next_edit(self, answer_id: str, proposal: Proposal) -> Offer:
        self.end(self.next_edit, Outcome.IGNORED)
        edit = OfferedEdit(
            answer_id, proposal.edit, more=_note(proposal.progress), cursor=proposal.cursor
        )
        self.next_edit = Offer(proposal.key, proposal.text, [edit], edit.edit, proposal.fingerprint)
        return self.next_edit

    def note_open(self, uri: str) -> None:
        """An edit for a file that was closed holds only if the editor has read that same text."""
        for offer in self._standing_in(uri):
            if offer.original != self._editor.documents[uri].text:
                self.end(offer, Outcome.IGNORED)

    def follow(self, uri: str, edits: Sequence[Edit[str]], may_be_keys: bool) -> int:
        """After a change. If it accepted ghost text, returns the length of the closers in it."""
        text, inserted = self._editor.documents[uri].text, "".join(each.new for each in edits)
        closers, key = self._closers_in(inserted), key_of(uri)
        for edit in map(Edit[str].narrowed, edits) if self._dismissed else ():
            for at, (there, each) in enumerate(self._dismissed):
                if there == key:
                    self._dismissed[at] = (
                        key,
                        each._replace(offset=edit.position_after(each.offset)),
                    )
        self.has_just_finished = False
        if self._undoable and self._undoable[-1][0] == hash((key, text)):
            self.end(self.next_edit, Outcome.IGNORED)
            self.end(self._undoable.pop()[1], Outcome.UNDONE)
        for offer in self._standing_in(uri):
            self._advance(offer, text, may_be_keys or all(map(_is_one_key, edits)))
        return closers

    def note_accept(self, offer_id: str, is_whole: bool) -> None:
        """Unless it is known to be whole, the next edit shows how much was taken."""
        offer = self.ghost_text
        if self._typed_through and self._typed_through[0].id == offer_id:
            self._log_typed_through(was_accepted=True)
        # The editor's command may also arrive before its edit.
        elif offer and (chosen := [each for each in offer.choices if each.id == offer_id]):
            if not is_whole:
                offer.is_being_accepted = True
                return
            edit, entered, offer.choices = chosen[0].edit, offer.entered, chosen
            self.end(offer, Outcome.ACCEPTED, len(edit.new) - entered)
            self._add_imports(offer.key, edit.apply(offer.original), edit.start, edit.new_end)

    def end(self, offer: Offer | None, outcome: Outcome, characters: int | None = None) -> None:
        if offer is None:
            return
        self.ghost_text = None if offer is self.ghost_text else self.ghost_text
        self.next_edit = None if offer is self.next_edit else self.next_edit
        if offer.fingerprint is None:
            count = offer.entered if characters is None else characters
            self._log(_TABBY_EVENTS.get(outcome, "dismiss"), offer, characters=count)
            return
        if outcome in (Outcome.DISMISSED, Outcome.UNDONE):
            self._dismissed.append((offer.key, offer.fingerprint))
        self._log("next_edit_outcome", offer, kind=outcome)

    def forget(self, uri: str) -> None:
        self._log_typed_through()
        for offer in self._standing_in(uri):
            self.end(offer, Outcome.IGNORED)
        kept = (each for each in self._dismissed if each[0] != key_of(uri))
        self._dismissed = deque(kept, _MOST_DISMISSED)

    def _standing_in(self, uri: str) -> list[Offer]:
        return [e for e in (self.ghost_text, self.next_edit) if e and e.key == key_of(uri)]

    def _advance(self, offer: Offer, text: str, are_keys: bool) -> None:
        rests = {
            each: rest
            for each in offer.choices
            if (
                rest := remainder_in(
                    text, offer.original, each.edit, _closers_by_end(each).values()
                )
            )
        }
        if not rests:
            self.end(offer, Outcome.IGNORED)
            return
        # A choice that is now completely entered comes first.
        earlier, entered = offer.rest, offer.entered
        offer.choices = sorted(rests, key=lambda each: bool(rests[each].new))
        offer.rest = rests[offer.choices[0]]
        if offer.fingerprint is None:
            self._advance_ghost_text(offer, text, offer.entered - entered, are_keys)
        elif offer.rest.old == offer.rest.new:
            is_begun = earlier != offer.choices[0].edit
            is_key = is_begun and max(len(earlier.old), len(earlier.new)) == 1
            self.has_just_finished = True
            self._undoable.append((hash((offer.key, offer.original)), replace(offer, original="")))
            self.end(offer, Outcome.TYPED_THROUGH if is_key else Outcome.ACCEPTED)

    def _advance_ghost_text(self, offer: Offer, text: str, step: int, are_keys: bool) -> None:
        is_key = step <= 0 or ((step == 1 or are_keys) and not offer.is_being_accepted)
        offer.is_being_accepted, offer.last_step = False, max(step, 1)
        if not is_key:
            self._add_imports(offer.key, text, offer.choices[0].edit.start, offer.rest.start)
        if offer.rest.new:
            if not is_key:
                self._log("select", offer, kind="line", characters=step, end=offer.entered)
            return
        self._log_typed_through()
        if is_key:
            timer = asyncio.get_running_loop().call_later(_COMMAND_WAIT_S, self._log_typed_through)
            self.ghost_text, self._typed_through = None, (offer, timer)
        else:
            self.end(offer, Outcome.ACCEPTED, step)

    def _log_typed_through(self, *, was_accepted: bool = False) -> None:
        if self._typed_through:
            (offer, timer), self._typed_through = self._typed_through, None
            timer.cancel()
            if was_accepted:
                self.end(offer, Outcome.ACCEPTED, offer.last_step)
            else:
                self.end(offer, Outcome.TYPED_THROUGH)

    def _closers_in(self, inserted: str) -> int:
        for each in self.ghost_text.choices if self.ghost_text else ():
            for end, closers in _closers_by_end(each).items():
                own = inserted.removesuffix(closers)
                if inserted.endswith(closers) and each.edit.new.endswith(own, 0, end):
                    return len(closers)
        return 0

    def _add_imports(self, key: str, text: str, start: int, end: int) -> None:
        uri = self._editor.documents.uri_of(key) or key

        async def add() -> None:
            if edits := await self._context.imports_for(uri, text, start, end):
                self._editor.send(Imports(uri, text[: text.rfind("\n", 0, start) + 1], (*edits,)))

        if self._editor.settings.applies_edits:
            # An earlier search would add the same import again.
            if self._importing:
                self._importing.cancel()
            self._importing = asyncio.create_task(add())

    def _log(
        self, event: str, offer: Offer, source: CursorText | None = None, **fields: object
    ) -> None:
        elapsed = round((time.monotonic() - offer.shown_at) * 1000)
        about: dict[str, object] = {"completion_id": offer.id, "elapsed": elapsed}
        about |= {} if offer.fingerprint else {"choice_index": 0}
        self._editor.service.events.add(event, about | fields, self._editor.rights.user, source)


def _is_one_key(edit: Edit[str]) -> bool:
    """One key inserts several characters too, with a closer or the indentation."""
    return len(edit.new) <= 1 or is_only_closers(edit.new[1:].encode()) or edit.new.isspace()


def _closers_by_end(offered: OfferedEdit) -> dict[int, str]:
    """For each part that may be accepted, longest first: its end, and what then follows it."""
    cuts = (len(offered.closers), offered.closers), *reversed(offered.cuts)
    return {len(offered.edit.new) - remaining: closers for remaining, closers in cuts}


def _note(progress: Progress | None) -> str:
    """For the hint, such as `3 more, 2 in other files`."""
    here, elsewhere, may_grow = progress or Progress(0)
    count = f"{elsewhere}{'+' * may_grow}"
    others = f"{count} in {'another file' if count == '1' else 'other files'}"
    return ", ".join([f"{here} more"] * bool(here) + [others] * bool(elsewhere))

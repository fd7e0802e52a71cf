"""What became of a suggestion, inferred from edits: editors report only a full accept."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.link.messages import Suggestion
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.grammars.text import is_only_closers, shared_start

# An accept of one character looks like typing it, until the editor's command arrives.
_COMMAND_WAIT_S = 1.0


@dataclass
class _Offer:
    suggestions: list[Suggestion]
    # The document that their edits apply to.
    text: str
    # How many characters of the first suggestion have been typed or accepted.
    entered: int = 0
    shown_at: float = field(default_factory=time.monotonic)


class Feedback:
    """Follows the one offer that an editor shows."""

    def __init__(
        self, events: EventLog, user: str | None, on_accept: Callable[[str, str, int, int], None]
    ) -> None:
        """`on_accept` is told the document, its new text, and the span that was accepted."""
        self._on_accept = on_accept
        self._user = user
        self._events = events
        self._uri = ""
        self._offer: _Offer | None = None
        self._finished: tuple[_Offer, asyncio.TimerHandle] | None = None

    def offer(
        self, uri: str, text: str, suggestions: list[Suggestion], request: CompletionRequest
    ) -> list[Suggestion]:
        """Returns the suggestions with the ids that feedback will be recorded under."""
        if (old := self._offer) and uri == self._uri and len(suggestions) == 1:
            shown, (new,) = old.suggestions[0], suggestions
            # The rest of a suggestion that is being typed is still that suggestion.
            if new.edit.apply(text) == shown.edit.apply(old.text):
                return [replace(new, id=shown.id)]
            if new.id == shown.id and text == old.text:
                old.suggestions = [new]
                self._add(
                    "extend", old, request, written=new.edit.text, characters=len(new.edit.text)
                )
                return [new]
        self.dismiss()
        if suggestions:
            self._uri, self._offer = uri, _Offer(list(suggestions), text)
            about = {"completion_id": suggestions[0].id, "choice_index": 0}
            self._events.add("view", about, self._user)
        return suggestions

    def closers_in(self, uri: str, inserted: str) -> int:
        """If `inserted` is a part of the suggestion, how many of its characters are closers."""
        shown = self._offer.suggestions if self._offer and uri == self._uri else ()
        found = (
            len(right)
            for each in shown
            for end, right in _cuts(each)
            if inserted.endswith(right)
            and each.edit.text.endswith(inserted.removesuffix(right), 0, end)
        )
        return next(found, 0)

    def note_edit(self, uri: str, text: str, inserted: str) -> None:
        offer = self._offer
        if offer is None or uri != self._uri:
            return
        reached = {each: _entered(offer.text, each, text) for each in offer.suggestions}
        alive = {each: count for each, count in reached.items() if count is not None}
        if not alive:
            self.dismiss()
            return
        # The user may have cycled to any of them. One that is now whole is the likeliest.
        offer.suggestions = sorted(alive, key=lambda each: alive[each] < len(each.edit.text))
        best = offer.suggestions[0]
        step, offer.entered = alive[best] - offer.entered, alive[best]
        is_accept = step > 1 and not is_only_closers(inserted[1:].encode())
        # Enter inserts several characters too, with the indentation.
        is_accept = is_accept and not inserted.isspace()
        if is_accept:
            self._on_accept(uri, text, best.edit.start, best.edit.start + offer.entered)
        if offer.entered < len(best.edit.text):
            if is_accept:
                self._add("select", offer, kind="line", characters=step, end=offer.entered)
            return
        self._offer = None
        self._record_finished()
        if is_accept:
            self._add("select", offer, characters=step)
        else:
            timer = asyncio.get_running_loop().call_later(_COMMAND_WAIT_S, self._record_finished)
            self._finished = (offer, timer)

    def note_accept(self, suggestion_id: str) -> None:
        if self._finished and self._finished[0].suggestions[0].id == suggestion_id:
            self._record_finished("select")
            return
        # The editor's accept command may also arrive before its edit.
        offer = self._offer
        if offer and (chosen := [each for each in offer.suggestions if each.id == suggestion_id]):
            offer.suggestions, self._offer = chosen, None
            edit = chosen[0].edit
            self._add("select", offer, characters=len(edit.text) - offer.entered)
            self._on_accept(
                self._uri, edit.apply(offer.text), edit.start, edit.start + len(edit.text)
            )

    def dismiss(self, uri: str | None = None) -> None:
        if self._offer and uri in (None, self._uri):
            self._add("dismiss", self._offer, characters=self._offer.entered)
            self._offer = None

    def close(self) -> None:
        self._record_finished()
        self.dismiss()

    def _record_finished(self, event: str = "typed_through") -> None:
        if self._finished:
            (offer, timer), self._finished = self._finished, None
            timer.cancel()
            self._add(event, offer, characters=1 if event == "select" else offer.entered)

    def _add(
        self, event: str, offer: _Offer, source: CompletionRequest | None = None, **fields: object
    ) -> None:
        elapsed = round((time.monotonic() - offer.shown_at) * 1000)
        about = {"completion_id": offer.suggestions[0].id, "choice_index": 0, "elapsed": elapsed}
        self._events.add(event, about | fields, self._user, source)


def _cuts(suggestion: Suggestion) -> list[tuple[int, str]]:
    """The end of each part that may be accepted, longest first, with what then follows it."""
    text, closers = suggestion.edit.text, suggestion.closers
    newline = "\r\n" if "\r\n" in text else "\n"
    plain = text.replace(newline, "\n")
    parts = (
        (len(plain[:-remaining].replace("\n", newline)), right.replace("\n", newline))
        for remaining, right in reversed(suggestion.cuts)
    )
    return [(len(text) - len(closers), closers), *parts]


def _entered(original: str, suggestion: Suggestion, text: str) -> int | None:
    """How much of its text the document now holds. None if the user wrote something else."""
    edit = suggestion.edit
    before, after = original[: edit.start], original[edit.end :]
    if len(text) < len(before) + len(after):
        return None
    if not (text.startswith(before) and text.endswith(after)):
        return None
    written = text[len(before) : len(text) - len(after)]
    count = shared_start(written, edit.text)
    if count < len(edit.text):
        # A partial accept has put these closers after the cursor.
        rights = sorted({right for _, right in _cuts(suggestion) if right}, key=len, reverse=True)
        for own in (written.removesuffix(each) for each in rights if written.endswith(each)):
            if edit.text.startswith(own):
                return len(own)
    return count if is_only_closers(written[count:].encode()) else None

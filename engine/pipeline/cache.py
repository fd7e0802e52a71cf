"""Recent suggestions: for a repeated request, a backspace, and typing along a suggestion."""

from collections import deque
from dataclasses import dataclass, replace

from cachetools import LRUCache

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.request import Completion, CompletionRequest, Trigger, Usage
from ghostfill.grammars.text import contains_in_order, is_only_closers

_REPEATS = 128
# Each of these holds on to its whole buffer.
_TYPED_ALONG = 8

Key = tuple[CompletionRequest, bytes]


@dataclass(frozen=True)
class _Offer:
    options: CompletionRequest
    buffer: Buffer
    completion: Completion


def key_of(request: CompletionRequest, buffer: Buffer) -> Key:
    return replace(request, prefix="", suffix=""), buffer.digest()


class SuggestionCache:
    def __init__(self) -> None:
        self._repeats = LRUCache[Key, Completion](_REPEATS)
        self._offers: deque[_Offer] = deque(maxlen=_TYPED_ALONG)

    def add(self, key: Key, completion: Completion) -> None:
        if not completion.is_provisional:
            self._repeats[key] = replace(completion, is_cached=True)

    def note_shown(self, key: Key, buffer: Buffer, completion: Completion) -> None:
        """The work is now on record, so a repeat reports none."""
        options = replace(key[0], context=())
        completion = replace(completion, is_cached=True, usage=Usage(), syntax_ms=0.0)
        self.add(key, completion)
        if completion.text and options.trigger is Trigger.AUTOMATIC and not completion.scores:
            self._offers.appendleft(_Offer(options, buffer, completion))

    def find(self, key: Key, buffer: Buffer) -> Completion | None:
        if repeat := self._repeats.get(key):
            return repeat
        # New context does not take away what the user is typing along.
        options = replace(key[0], context=())
        rests = (_rest_of(each, buffer) for each in self._offers if each.options == options)
        return next((rest for rest in rests if rest), None)


def _rest_of(offer: _Offer, buffer: Buffer) -> Completion | None:
    """What is left of the offer, if accepting that gives the very file that was verified."""
    old, text = offer.buffer, offer.completion.text.encode()
    typed, tail = buffer.prefix[len(old.prefix) :], old.suffix[offer.completion.replaces :]
    if not (typed and text.startswith(typed) and buffer.prefix.startswith(old.prefix)):
        return None
    rest, closers = text[len(typed) :], buffer.suffix[: len(buffer.suffix) - len(tail)]
    if not (buffer.suffix.endswith(tail) and is_only_closers(closers)):
        return None
    if rest.endswith(closers) and b"\n" not in rest:
        rest, closers = rest[: len(rest) - len(closers)], b""
    if closers and not (offer.options.may_replace and contains_in_order(rest, closers)):
        return None
    if not rest.strip():
        return None
    return replace(offer.completion, text=rest.decode(), replaces=len(closers))

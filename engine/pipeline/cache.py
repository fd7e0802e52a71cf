"""Recent suggestions, for a repeated request, a backspace, or typing along a suggestion."""

from collections import deque
from dataclasses import dataclass, replace

from cachetools import LRUCache

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.completion import Completion, Usage
from ghostfill.engine.core.members import Members
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.core.suggestion import Suggestion
from ghostfill.grammars.endings.cuts import Cut
from ghostfill.grammars.text import contains_in_order, is_only_closers

_EXACT_ENTRIES = 128
# Each of these keeps its whole buffer in memory.
_SHOWN_ENTRIES = 8


@dataclass(frozen=True)
class CacheKey:
    # The request without its text.
    options: CompletionRequest
    document_id: int
    digest: bytes

    @classmethod
    def of(cls, request: CompletionRequest, buffer: Buffer) -> "CacheKey":
        return cls(request.without_text(), request.document.id, buffer.digest())

    def for_any_text(self) -> "CacheKey":
        """Nor does it hold the context: new snippets must not take away what is being typed."""
        return CacheKey(replace(self.options, context=(), members=Members()), self.document_id, b"")


@dataclass(frozen=True)
class _Shown:
    key: CacheKey
    buffer: Buffer
    completion: Completion


class SuggestionCache:
    def __init__(self) -> None:
        self._exact = LRUCache[CacheKey, Completion](_EXACT_ENTRIES)
        self._shown: deque[_Shown] = deque(maxlen=_SHOWN_ENTRIES)

    def add(self, key: CacheKey, completion: Completion) -> None:
        if not completion.is_provisional:
            self._exact[key] = replace(completion, is_cached=True)

    def add_shown(self, key: CacheKey, buffer: Buffer, completion: Completion) -> None:
        # Cache with zero usage, so that a hit does not log the same tokens again.
        completion = replace(completion, is_cached=True, usage=Usage(), syntax_ms=0.0)
        self.add(key, completion)
        if completion.text and key.options.policy.follows_typing and not completion.scores:
            self._shown.appendleft(_Shown(key.for_any_text(), buffer, completion))

    def find(self, key: CacheKey, buffer: Buffer) -> Completion | None:
        if exact := self._exact.get(key):
            return exact
        members, key = key.options.members, key.for_any_text()
        rests = (_rest_of(each, buffer) for each in self._shown if each.key == key)
        # The suggestion may be older than the editor's list of members.
        listed = (
            each for each in rests if each and members.lists(buffer.prefix, each.text.encode())
        )
        return next(listed, None)


def _rest_of(shown: _Shown, buffer: Buffer) -> Completion | None:
    """What is left to type of a suggestion, if accepting it gives the file that was verified."""
    old, suggestion = shown.buffer, shown.completion.suggestion
    text = suggestion.text.encode()
    typed, tail = buffer.prefix[len(old.prefix) :], old.suffix[suggestion.replaces :]
    if not (typed and text.startswith(typed) and buffer.prefix.startswith(old.prefix)):
        return None
    # The editor may have auto-closed brackets that the user typed since.
    rest, closers = text[len(typed) :], buffer.suffix[: len(buffer.suffix) - len(tail)]
    if not (buffer.suffix.endswith(tail) and is_only_closers(closers)):
        return None
    added = suggestion.closers
    if len(rest.strip()) <= len(added.strip()):
        return None
    may_replace = shown.key.options.may_replace
    cuts = tuple(each for each in suggestion.cuts if each.remaining < len(rest.decode()))
    if closers and rest.endswith(closers) and (added or not may_replace) and b"\n" not in rest:
        kept = closers.decode()
        rest, added, closers = rest.removesuffix(closers), added.removesuffix(kept), b""
        inside = (each for each in cuts if each.right.endswith(kept) and each.remaining > len(kept))
        cuts = tuple(Cut(e.remaining - len(kept), e.right.removesuffix(kept)) for e in inside)
    if closers and not (may_replace and contains_in_order(rest, closers)):
        return None
    if not rest.strip() or rest == closers:
        return None
    # The gate's signals and decision were about the earlier cursor.
    remaining = Suggestion().with_text(rest.decode(), len(closers), added, cuts)
    return replace(shown.completion, suggestion=remaining, decision=None)

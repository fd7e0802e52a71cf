"""Recent suggestions, for a repeated request, a backspace, or typing along a suggestion."""

from collections import deque
from dataclasses import dataclass, replace

from cachetools import LRUCache

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.completion import Completion, Usage
from ghostfill.engine.core.request import CompletionRequest, RepositoryContext
from ghostfill.engine.core.suggestion import Suggestion
from ghostfill.engine.documents.document import Document
from ghostfill.grammars.endings.cuts import Cut
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.remainders import remainder
from ghostfill.grammars.text.utf8 import contains_in_order

_EXACT_ENTRIES = 128
# Few are kept, since each holds its whole buffer in memory.
_SHOWN_ENTRIES = 8
_NO_SNAPSHOT = Document().snapshot()


@dataclass(frozen=True)
class CacheKey:
    # The request without its text.
    options: CompletionRequest
    document_id: int
    digest: bytes

    @classmethod
    def of(cls, request: CompletionRequest, buffer: Buffer) -> "CacheKey":
        options = replace(request, prefix="", suffix="", snapshot=_NO_SNAPSHOT)
        return cls(options, request.document.id, buffer.digest())

    def for_any_text(self) -> "CacheKey":
        """The key without text, snippets or members, which all change while the user types."""
        context = RepositoryContext(rules=self.options.context.rules)
        return CacheKey(replace(self.options, context=context), self.document_id, b"")


@dataclass(frozen=True)
class _ShownSuggestion:
    key: CacheKey
    buffer: Buffer
    completion: Completion


class SuggestionCache:
    def __init__(self) -> None:
        self._exact = LRUCache[CacheKey, Completion](_EXACT_ENTRIES)
        self._shown: deque[_ShownSuggestion] = deque(maxlen=_SHOWN_ENTRIES)

    def add(self, key: CacheKey, completion: Completion) -> None:
        if not completion.is_provisional:
            self._exact[key] = replace(completion, is_cached=True)

    def add_shown(self, key: CacheKey, buffer: Buffer, completion: Completion) -> None:
        # Cache with zero usage, so that a hit does not log the same tokens again.
        completion = replace(completion, is_cached=True, usage=Usage(), syntax_ms=0.0)
        self.add(key, completion)
        if completion.text and key.options.policy.follows_typing and not completion.scores:
            self._shown.appendleft(_ShownSuggestion(key.for_any_text(), buffer, completion))

    def find(self, key: CacheKey, buffer: Buffer) -> Completion | None:
        if exact := self._exact.get(key):
            return exact
        members, key = key.options.context.members, key.for_any_text()
        rests = (_rest_of(each, buffer) for each in self._shown if each.key == key)
        # The suggestion may be older than the editor's list of members.
        listed = (
            each for each in rests if each and members.lists(buffer.prefix, each.text.encode())
        )
        return next(listed, None)


def _rest_of(shown: _ShownSuggestion, buffer: Buffer) -> Completion | None:
    """What is left to type of a suggestion, if accepting it gives the file that was verified."""
    old, suggestion = shown.buffer, shown.completion.suggestion
    replaced, tail = old.suffix[: suggestion.replaces], old.suffix[suggestion.replaces :]
    if not (buffer.prefix.startswith(old.prefix) and buffer.suffix.endswith(tail)):
        return None
    typed, following = buffer.prefix[len(old.prefix) :], buffer.suffix.removesuffix(tail)
    offer = Edit(0, replaced.decode(), suggestion.text)
    left = remainder(offer, typed.decode(), following.decode()) if typed else None
    if left is None or len(left.new.strip()) <= len(suggestion.closers.strip()):
        return None
    text, kept, added = left.new, left.old, suggestion.closers
    may_replace = shown.key.options.client.may_replace
    cuts = tuple(each for each in suggestion.cuts if each.remaining < len(text))
    # Closers that are in the file already can stay there, right of the cursor.
    if kept and text.endswith(kept) and (added or not may_replace) and "\n" not in text:
        inside = (each for each in cuts if each.right.endswith(kept) and each.remaining > len(kept))
        cuts = tuple(Cut(e.remaining - len(kept), e.right.removesuffix(kept)) for e in inside)
        text, added, kept = text.removesuffix(kept), added.removesuffix(kept), ""
    if kept and not (may_replace and contains_in_order(text.encode(), kept.encode())):
        return None
    if not text.strip() or text == kept:
        return None
    # The gate's signals and decision were about the earlier cursor.
    remaining = Suggestion(text, len(kept), added, cuts)
    return replace(shown.completion, suggestion=remaining, decision=None)

"""Ghost text in the light of the user's latest changes, which the model's prompt does not hold."""

import asyncio
import re
from dataclasses import replace

from cachetools import LRUCache

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.core.suggestion import Suggestion
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.next_edit.edited_file import changed_lines
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.predictor import LARGEST_FILE
from ghostfill.grammars.gap import read_gap
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.symbols.source import LONGEST_LINE
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.tokens import differences, is_word, tokenize

JUST_DELETED, REPEATED = "just_deleted", "repeated_change"
_WORD = re.compile(r"\w+")

# Each text that was replaced, with its replacement, the latest first.
_Substitutions = list[tuple[str, str]]


def restored_text(request: CompletionRequest, text: str) -> str | None:
    """The part of a suggestion that only brings back what was just deleted, if it does."""
    replacement = _replacement_at_cursor(request)
    if not (replacement and text.strip()):
        return None
    old, typed = replacement.old.lstrip(), replacement.new.lstrip()
    if not old.startswith(typed) or not (rest := old[len(typed) :].strip()):
        return None
    # Someone who has begun to type it again may want a part of it.
    offered = text.strip()
    short, long = (offered, rest) if len(offered) < len(rest) and not typed else (rest, offered)
    splits_word = is_word(short[-1]) and is_word(long[len(short) : len(short) + 1])
    is_restored = long.startswith(short) and not splits_word
    return text[: text.index(short) + len(short)] if is_restored else None


class RepeatedChanges:
    """Where the user deletes a text again, offers what they put in its place before."""

    def __init__(self) -> None:
        self._known = LRUCache[tuple[int, tuple[Edit[str], ...]], _Substitutions](8)

    async def offer(self, request: CompletionRequest, buffer: Buffer) -> Completion | None:
        replacement = _replacement_at_cursor(request)
        if request.avoid or not replacement:
            return None
        text = _in_place_of_deleted(request, replacement, self._substitutions(request))
        if text is None or not await asyncio.to_thread(_fits, request, buffer, text.encode()):
            return None
        suggestion = Suggestion(text)
        return Completion(suggestion, stop=REPEATED, language=request.file.language.name)

    def _substitutions(self, request: CompletionRequest) -> _Substitutions:
        snapshot, cursor = request.snapshot, _cursor(request)
        if cursor is None or not snapshot.edits:
            return []
        last = snapshot.edits[-1]
        if last.start <= cursor <= last.new_end:
            snapshot = replace(
                snapshot, text=last.inverse().apply(snapshot.text), edits=snapshot.edits[:-1]
            )
        made: _Substitutions = []
        for each in (snapshot, *snapshot.elsewhere):
            if (key := (each.document.id, each.edits)) not in self._known:
                self._known[key] = _substitutions_in(each) if len(each.text) <= LARGEST_FILE else []
            made += self._known[key]
        return made


def _substitutions_in(snapshot: Snapshot) -> _Substitutions:
    made: _Substitutions = []
    for hunk in hunks_of(snapshot):
        for _, before, after in changed_lines(hunk):
            old, new = tokenize(before), tokenize(after)
            found = (("".join(old[a:b]), "".join(new[c:d])) for a, b, c, d in differences(old, new))
            made.extend(each for each in found if all(map(_WORD.search, each)))
    return list(dict.fromkeys(made))


def _cursor(request: CompletionRequest) -> int | None:
    """The cursor's offset in the snapshot. None unless the request is from an editor."""
    text = request.snapshot.text
    cursor = len(text) - len(request.suffix)
    is_same = cursor >= 0 and request.prefix.endswith(text[max(cursor - LONGEST_LINE, 0) : cursor])
    return (
        cursor if request.client.is_whole_file and request.client.supersedes and is_same else None
    )


def _replacement_at_cursor(request: CompletionRequest) -> Edit[str] | None:
    found, cursor = request.snapshot.replacement, _cursor(request)
    if found is None or cursor is None or not found.start <= cursor <= found.new_end:
        return None
    return replace(found, new=found.new[: cursor - found.start])


def _in_place_of_deleted(
    request: CompletionRequest, replacement: Edit[str], made: _Substitutions
) -> str | None:
    """What the user put last time where this same text was deleted."""
    before, after = request.prefix[-LONGEST_LINE:], request.suffix[:LONGEST_LINE]
    lead = before.removesuffix(replacement.new)
    line = lead + replacement.old + after
    for old, new in made:
        for found in re.finditer(re.escape(old), line):
            head, tail = line[: found.start()], line[found.end() :]
            is_whole = tokenize(line) == tokenize(head) + tokenize(old) + tokenize(tail)
            is_there = found.start() < len(lead + replacement.old) and found.end() > len(lead)
            wanted = head + new + tail
            if is_whole and is_there and wanted.startswith(before) and wanted.endswith(after):
                text = wanted[len(before) : len(wanted) - len(after)]
                return text if text.strip() and "\n" not in text else None
    return None


def _fits(request: CompletionRequest, buffer: Buffer, text: bytes) -> bool:
    gap = read_gap(
        request.file.language,
        buffer.prefix,
        buffer.suffix,
        earlier=request.document.trees.get("excerpt"),
        is_whole_file=True,
        must_parse=False,
    )
    is_no_worse = gap.syntax is None or gap.syntax.judge(text, 0) is not Verdict.WORSE
    is_wanted = request.policy.silent_in.isdisjoint(gap.literal_kinds)
    return is_wanted and gap.is_no_worse(text) and is_no_worse

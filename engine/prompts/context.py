"""Snippets as tokens: in the model's repository format where it has one, and else as comments."""

from dataclasses import dataclass

from ghostfill.engine.documents.windows import PromptContext
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.fim import FimFormat
from ghostfill.engine.model.vocabulary import Vocabulary

_BYTES_PER_TOKEN = 8
_LONGEST_PATH = 120
# Less than this of a snippet is not worth its heading.
_LEAST_TOKENS = 16


@dataclass(frozen=True)
class Rendered:
    """The tokens that go before the markers, and those that go after the prefix marker."""

    before: Tokens = ()
    inside: Tokens = ()


def render(
    context: PromptContext, seen: bytes, budget: int, fim: FimFormat, vocabulary: Vocabulary
) -> Rendered:
    """Whole lines within `budget`, the most useful last. A snippet that is in `seen` is skipped."""

    def encode(text: str) -> Tokens:
        return tuple(vocabulary.encode(text.encode(errors="replace")))

    def heading(path: str) -> Tokens:
        name = " ".join(path[-_LONGEST_PATH:].split())
        return fim.file + encode(f"{name}\n" if fim.file else f"{context.comment} Path: {name}\n")

    if not (context.snippets and (fim.file or context.comment)):
        return Rendered()
    opening = fim.repository + encode("workspace\n") if fim.repository else ()
    own = heading(context.path) if context.path or fim.file else ()
    lead = "" if fim.file else f"{context.comment} "
    room = budget - len(opening) - len(own)
    blocks: Tokens = ()
    own_lines: Tokens = ()
    shown = _without_layout(seen)
    rooms = {each.room for each in context.snippets}
    fitting = min((each for each in rooms if each >= budget), default=max(rooms))
    for snippet in (each for each in context.snippets if each.room in (0, fitting)):
        if room < _LEAST_TOKENS:
            break
        text = snippet.text[: room * _BYTES_PER_TOKEN]
        if _without_layout(text.encode(errors="replace")) in shown:
            continue
        # As comments, the edited file's own lines can stand under its heading.
        is_own = snippet.path == context.path and bool(own) and not (fim.file or blocks)
        block = title = () if is_own else heading(snippet.path)
        for line in filter(str.strip, text.splitlines()):
            if len(block) + len(tokens := encode(f"{lead}{line}\n")) > room:
                break
            block += tokens
        if block != title:
            room -= len(block)
            own_lines, blocks = (
                (own_lines + block, blocks) if is_own else (own_lines, block + blocks)
            )
    if not (blocks or own_lines):
        return Rendered()
    if not fim.file:
        return Rendered(inside=blocks + own + own_lines)
    if fim.path_in_prefix:
        return Rendered(opening + blocks + fim.file, own[len(fim.file) :])
    return Rendered(before=opening + blocks + own)


def _without_layout(text: bytes) -> bytes:
    """A snippet is dedented, and has no blank lines."""
    return b" ".join(text.split())

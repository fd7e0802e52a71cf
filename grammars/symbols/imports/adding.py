"""This module adds the imports that a piece of new code needs, and checks the result."""

from dataclasses import replace
from itertools import islice

from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.imports.languages import STATEMENTS, read_source
from ghostfill.grammars.symbols.imports.model import Project, SourceFile
from ghostfill.grammars.symbols.imports.names import is_bound, uses_in
from ghostfill.grammars.symbols.imports.origins import choose_import
from ghostfill.grammars.symbols.imports.type_only import runtime_edits
from ghostfill.grammars.symbols.imports.unfinished import parse_finished
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.utf8 import line_start

_MOST_USES = 60


def add_imports(
    path: str, language: Language, source: bytes, start: int, end: int, files: Project
) -> bytes | None:
    """Return the text above the line of `start`, with the imports that `start:end` needs."""
    parsed = parse_finished(language, source, end) if language.family in STATEMENTS else None
    if parsed is None:
        return None
    first = here = replace(read_source(path, parsed), is_module=files.is_module(path))
    limit, shift, tried = line_start(source, start), 0, set[tuple[str, str]]()
    for use in list(islice(uses_in(here, start, end), _MOST_USES)):
        if (use.name, use.node.type) in tried:
            continue
        tried.add((use.name, use.node.type))
        # An earlier import has moved the name into a new tree.
        moved = (use.node.start_byte + shift, use.node.end_byte + shift)
        use = use._replace(node=here.root.descendant_for_byte_range(*moved) or use.node)
        if is_bound(here, use):
            edited = _edited(here, runtime_edits(here, use, files), limit + shift)
            # An import that moves out of a type-only block may stay there too.
            if edited and set(_names(edited)) == {use.name, *_names(here)}:
                here = edited
        elif new := choose_import(here, use, files):
            edits = STATEMENTS[language.family].write(here, new, use, limit + shift, files)
            edited = _edited(here, edits, limit + shift)
            if edited and _names(edited) == sorted([use.name, *_names(here)]):
                here = edited
        shift = len(here.text) - len(parsed.source)
    if here is first:
        return None
    head = here.text[: limit + shift]
    before = parse(language, source, parsed)
    after = parse(language, head + source[limit:], here.parsed)
    return head if before and after and len(after.errors()) <= len(before.errors()) else None


def _edited(here: SourceFile, edits: list[Edit[bytes]], limit: int) -> SourceFile | None:
    """Apply the edits, if they are above `limit` and add no syntax error."""
    text = here.text
    for edit in sorted(edits, key=lambda each: (each.start, each.new), reverse=True):
        text = edit.apply(text)
    is_above = bool(edits) and all(each.end <= limit for each in edits)
    parsed = parse(here.parsed.language, text, here.parsed) if is_above else None
    if parsed is None or len(parsed.errors()) > len(here.parsed.errors()):
        return None
    return replace(read_source(here.path, parsed), is_module=here.is_module)


def _names(file: SourceFile) -> list[str]:
    return sorted(each.name for each in file.imports)

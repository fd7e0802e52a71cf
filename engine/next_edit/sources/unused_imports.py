"""Taking out an import once the user has removed the last use of its name."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.list_items import removal_of
from ghostfill.engine.next_edit.sources.removed_names import LATEST_HUNKS, removed_words
from ghostfill.grammars.symbols.imports.languages import STATEMENTS, read_source
from ghostfill.grammars.symbols.roles import Role
from ghostfill.grammars.symbols.scopes import Occurrence
from ghostfill.grammars.text.edit import Hunk

_IMPORT_LISTS = ("import_from_statement", "import_statement", "named_imports", "use_list")
# Where Rust allows a trait's name.
_TRAIT_PLACES = re.compile(
    r"abstract_type|dynamic_type|trait_bounds|bounded_type|impl_item|token_tree"
)
_CALLS_METHOD = re.compile(r"\.\w+(?:\(|::<)|\w!\(|::[a-z_]\w*\(")
# JSX is compiled to calls of these.
_JSX_FACTORIES = ("React", "h", "jsx", "Fragment")


def unused_imports(file: EditedFile) -> Iterator[Candidate]:
    # What a package imports there is also what it exports.
    if (
        not file.parsed
        or file.language.family not in STATEMENTS
        or file.key.endswith("__init__.py")
    ):
        return
    for hunk in file.hunks[:LATEST_HUNKS]:
        for name in removed_words(hunk):
            found = [e for e in file.scopes.occurrences(name) if e.role is not Role.COMMENT]
            # A package's name may stand twice in its import: `var path = require('path')`.
            is_alone = (
                len({e.line for e in found}) == 1 and not hunk.start <= found[0].line < hunk.new_end
            )
            edit = _without_import(file, name, found[0]) if is_alone else None
            if edit and not _may_be_needed(file, hunk, name):
                yield Candidate(edit, EditSource.UNUSED_IMPORT, cause=hunk)


def _may_be_needed(file: EditedFile, cause: Hunk, name: str) -> bool:
    """Some imports work without their name being written."""
    if file.language.family == "javascript":
        return name in _JSX_FACTORIES and re.search(r"</|/>", file.string) is not None
    if file.language.name != "rust" or not name[0].isupper() or name.isupper():
        return False
    before, lines = file.before(cause), range(cause.start, cause.end)
    places = [each for each in before.places(name) if each[0] in lines] if before else []
    is_type = before is not None and any(_is_type(before, *each, name) for each in places)
    return not is_type and _CALLS_METHOD.search(file.string) is not None


def _is_type(file: EditedFile, line: int, column: int, name: str) -> bool:
    """Whether this use shows that it is no trait."""
    rest = file.lines[line][column + len(name) :]
    if re.match(r"\(|::(?:new\b|with_|open\b|create\b|from\(|[A-Z])", rest):
        return True
    node, *around = file.nodes_at(line, column, len(name))[:3]
    parent = around[-1 if around[0].type == "generic_type" else 0] if around else node
    return node.type == "type_identifier" and not _TRAIT_PLACES.fullmatch(parent.type)


def _without_import(file: EditedFile, name: str, place: Occurrence) -> Hunk | None:
    assert file.parsed is not None
    byte = file.byte_at(place.line, place.column)
    for statement in read_source("", file.parsed).statements:
        node = statement.node
        if node.start_byte <= byte < node.end_byte and name in (e.name for e in statement.imports):
            path = file.nodes_at(place.line, place.column)
            if len(statement.imports) == 1:
                whole = node
            elif spec := next((each for each in path if each.type == "import_spec"), None):
                whole = spec
            else:
                pairs = pairwise(path)
                lists = (e for e in pairs if e[1].type in (*_IMPORT_LISTS, "object_pattern"))
                return next((removal_of(file, parent, item) for item, parent in lists), None)
            (first, left), (last, right) = map(file.place_of_byte, whole.byte_range)
            is_alone = not (file.lines[first][:left] + file.lines[last][right:]).strip()
            # A public import is there for other files.
            is_private = not file.lines[first].lstrip().startswith("pub")
            return file.hunk(first, last + 1) if is_alone and is_private else None
    return None

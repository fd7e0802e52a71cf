"""Finding every place that refers to the same thing as one name, a file at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node

from ghostfill.grammars.language import Language, all_languages, detect_language
from ghostfill.grammars.parsing.trees import is_keyword, parse
from ghostfill.grammars.symbols.bindings.go.names import GoNames
from ghostfill.grammars.symbols.bindings.javascript.names import JavaScriptNames
from ghostfill.grammars.symbols.bindings.others.generic import GenericNames, JavaNames
from ghostfill.grammars.symbols.bindings.others.lexical import variable_places
from ghostfill.grammars.symbols.bindings.others.rust import RustNames
from ghostfill.grammars.symbols.bindings.others.scripts import (
    BashNames,
    LuaNames,
    PhpNames,
    RubyNames,
)
from ghostfill.grammars.symbols.bindings.python.names import PythonNames
from ghostfill.grammars.symbols.bindings.resolver import (
    Codebase,
    Meaning,
    Program,
    Resolver,
    starts_of,
)
from ghostfill.grammars.symbols.imports.languages import STATEMENTS
from ghostfill.grammars.symbols.imports.tables import table_of
from ghostfill.grammars.symbols.nodes import above, part, slot_of
from ghostfill.grammars.symbols.roles import CONSTANTS, IMPORT_STATEMENT
from ghostfill.grammars.symbols.scopes import is_function

_RESOLVERS: dict[str, type[Resolver]] = {
    "bash": BashNames,
    "go": GoNames,
    "java": JavaNames,
    "javascript": JavaScriptNames,
    "lua": LuaNames,
    "php": PhpNames,
    "python": PythonNames,
    "ruby": RubyNames,
    "rust": RustNames,
}


class Start(Enum):
    """What the name is at the place where the search starts."""

    DECLARATION = auto()
    # Of something that the same file declares.
    USE = auto()


class Reference(NamedTuple):
    # In characters.
    offset: int
    # What must stand around a new name: `{ total }` becomes `{ total: amount }`.
    before: str = ""
    after: str = ""


class NameQuery(NamedTuple):
    path: str
    language_name: str
    # As it was before the name changed.
    text: str
    offset: int
    old: str
    new: str
    # Where the editor's own language server has found references: a path, a line and a column.
    hints: frozenset[tuple[str, int, int]] = frozenset()


@dataclass
class References:
    # None if the change is no rename: the name is unknown, or its scope has the new one already.
    start: Start | None = None
    is_member: bool = False
    # Each file's text, with its references.
    files: dict[str, tuple[str, list[Reference]]] = field(default_factory=dict)
    # Whether some were left out: past a limit, or where the new name would mean something else.
    is_partial: bool = False
    is_finished: bool = False
    files_left: int = 0


def search(query: NameQuery, files: Codebase, found: References) -> Iterator[None]:
    """Adds to `found`, and pauses after each file. The query's own file comes first."""
    source, start = query.text.encode(), len(query.text[: query.offset].encode())
    language = all_languages()[query.language_name]

    def load(program: Program, path: str) -> Resolver | None:
        own = language if path == query.path else detect_language(None, path)
        text = source if path == query.path else files.source(path)
        parsed = parse(own, text) if text else None
        return _RESOLVERS.get(own.family, GenericNames)(program, path, parsed) if parsed else None

    program = Program(files, load)
    if here := program.resolver(query.path):
        yield from _ReferenceFinder(query, here, start, found).run()
    elif places := variable_places(language, source, start, query.old):
        found.start = Start.DECLARATION
        found.files[query.path] = query.text, [Reference(len(source[:e].decode())) for e in places]
    found.is_finished = True


def search_alone(query: NameQuery) -> References:
    """In a file that belongs to no workspace."""
    found = References()
    for _ in search(query, Codebase(query.path), found):
        pass
    return found


def letters_of(language: Language) -> str:
    return _RESOLVERS.get(language.family, GenericNames).letters


class _ReferenceFinder:
    def __init__(self, query: NameQuery, here: Resolver, start: int, found: References) -> None:
        self._query, self._here, self._start, self._found = query, here, start, found
        self._node = here.node_at(start, query.old)
        is_name = here.is_spelled(self._node, query.old)
        meanings = here.meanings(self._node, query.old) if is_name else []
        # Of a shorthand, the variable.
        self._own = meanings[-1] if meanings else Meaning(frozenset())
        self._meaning = here.renamed_with(self._node, self._own) if meanings else self._own
        self._keeps_export = False
        self._taken = self._new_meaning(here, start, self._meaning).symbols

    def run(self) -> Iterator[None]:
        query, here, found = self._query, self._here, self._found
        own = [here.node_at(at, query.old) for path, at in self._own.symbols if path == here.path]
        found.start, found.is_member = self._kind(own), self._meaning.is_member
        if found.start is None:
            return
        found.is_partial = not (self._meaning.symbols or query.hints)
        self._add(here)
        if own and all(map(here.is_local, own)):
            return
        yield
        reach, family = here.reach(), here.parsed.language.family
        near = (each for each in here.program.files.containing(query.old) if each.startswith(reach))
        listed = dict.fromkeys([*near, *sorted({path for path, _, _ in query.hints})])
        paths = [e for e in listed if e != here.path and detect_language(None, e).family == family]
        for done, path in enumerate(paths, 1):
            found.files_left = len(paths) - done
            # Parsing is what takes time, so the text is searched first.
            is_there = starts_of(query.old, here.program.files.source(path) or b"")
            if is_there and (file := here.program.resolver(path)):
                self._add(file)
            yield

    def _kind(self, own: list[Node]) -> Start | None:
        """`own` has the declarations in this file."""
        query, here, node = self._query, self._here, self._node
        scope = here.bound_in(node) if self._own.symbols else None
        is_taken = (
            bool(self._taken) if self._meaning.is_member else scope in here.declared(query.new)
        )
        # Whoever changes an imported name wants another thing, unless that name is only an alias.
        is_imported = any(map(_is_imported, own))
        if (is_taken and query.new != query.old) or (node in own and _is_imported(node)):
            return None
        is_first = all(
            e.start_byte >= node.start_byte for e in own if scope and here.bound_in(e) == scope
        )
        is_defined = part(node.parent, "name") == node and bool(self._own.symbols)
        is_method = is_defined and is_function(node.parent or node)
        is_confirmed = bool(query.hints) and here.is_spelled(node, query.old)
        if (node in own and (is_first or is_defined)) or is_method or is_confirmed:
            return Start.DECLARATION
        is_fresh = not (starts_of(query.new, here.parsed.written) or _is_built_in(here, query.new))
        return Start.USE if is_fresh and own and not is_imported else None

    def _add(self, file: Resolver) -> None:
        query, source, references = self._query, file.parsed.written, []
        hints = {(line, column) for path, line, column in query.hints if path == file.path}
        for at in starts_of(query.old, source, file.letters):
            meanings = file.meanings_at(at, query.old)
            chosen = next((e for e in meanings if e.symbols & self._meaning.symbols), None)
            if not chosen and hints and not hints.isdisjoint(_positions(source, at)):
                chosen = self._confirmed(meanings)
            if chosen and self._clashes(file, at, chosen):
                self._found.is_partial = True
            elif chosen:
                self._keeps_export |= chosen.after.startswith(" as ")
                references.append(Reference(len(source[:at].decode()), chosen.before, chosen.after))
        if references:
            self._found.files[file.path] = source.decode(), references

    def _confirmed(self, meanings: list[Meaning]) -> Meaning | None:
        """At a place that the editor's server lists. It lists more than a rename should change."""
        own = self._meaning
        alike = [each for each in meanings if each.is_member == own.is_member] or meanings
        # gopls adds the methods of related types, and TypeScript whatever imports an alias.
        is_trusted = not own.symbols or (own.is_member and not isinstance(self._here, GoNames))
        return next((e for e in alike if is_trusted or not (e.symbols or self._keeps_export)), None)

    def _clashes(self, file: Resolver, at: int, meaning: Meaning) -> bool:
        is_renamed = self._query.new != self._query.old and not meaning.is_member
        return is_renamed and bool(self._new_meaning(file, at, meaning).symbols - self._taken)

    def _new_meaning(self, file: Resolver, at: int, like: Meaning) -> Meaning:
        """What the new name would refer to there."""
        node = file.node_at(at, self._query.old)
        meanings = (
            file.meanings(node, self._query.new) if file.is_spelled(node, self._query.old) else []
        )
        own = (file.path, at)
        alike = (
            each
            for each in meanings
            if each.is_member == like.is_member and own not in each.symbols
        )
        return next(alike, Meaning(frozenset()))


def _is_imported(name: Node) -> bool:
    is_alias = slot_of(name).endswith((".alias", "import_clause.", "namespace_import."))
    statements = (each.type for each in above(name))
    return not is_alias and any(
        IMPORT_STATEMENT.fullmatch(e) or "extern_crate" in e for e in statements
    )


def _is_built_in(file: Resolver, name: str) -> bool:
    language = file.parsed.language
    builtins = table_of(language.family).builtins if language.family in STATEMENTS else ()
    return name in builtins or name.lower() in CONSTANTS or is_keyword(language, name)


def _positions(source: bytes, at: int) -> set[tuple[int, int]]:
    """Servers count columns in UTF-8 or in UTF-16."""
    line, lead = source.count(b"\n", 0, at), source[source.rfind(b"\n", 0, at) + 1 : at]
    return {(line, len(lead)), (line, len(lead.decode().encode("utf-16-le")) // 2)}

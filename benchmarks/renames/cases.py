"""Random declarations of a repository, each with what the language's tools make of its rename."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from itertools import cycle
from pathlib import Path

from tree_sitter import Query, QueryCursor

from benchmarks.author.cases import git
from benchmarks.language_servers import LANGUAGES, read, running
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.parsing.trees import parse

KINDS = ("local", "parameter", "field", "function", "type")
# The tool that judges, and the server that an editor would have.
TOOLS = {".py": ("jedi", "pyright"), ".go": ("gopls", "gopls"), ".ts": ("tsc", "tsc")}
_DECLARATIONS = {
    ".py": """
        (function_definition (block (expression_statement (assignment left: (identifier) @local))))
        (for_statement left: (identifier) @local)
        (parameters (identifier) @parameter) (typed_parameter (identifier) @parameter)
        (default_parameter name: (_) @parameter) (typed_default_parameter name: (_) @parameter)
        (class_definition (block (expression_statement (assignment left: (identifier) @field))))
        ((function_definition name: (_) @_name (block (expression_statement
          (assignment left: (attribute object: (identifier) attribute: (_) @field)))))
          (#eq? @_name "__init__"))
        (function_definition name: (_) @function) (class_definition name: (_) @type)""",
    ".go": """
        (short_var_declaration left: (_ (identifier) @local))
        (range_clause left: (_ (identifier) @local)) (parameter_declaration name: (_) @parameter)
        (field_declaration name: (_) @field) (type_spec name: (_) @type)
        (function_declaration name: (_) @function) (method_declaration name: (_) @function)
        (method_elem name: (_) @function)""",
    ".ts": """
        (statement_block (_ (variable_declarator name: (identifier) @local)))
        (required_parameter pattern: (identifier) @parameter)
        (optional_parameter pattern: (identifier) @parameter)
        (property_signature name: (property_identifier) @field)
        (public_field_definition name: (_) @field)
        (function_declaration name: (_) @function) (method_definition name: (_) @function)
        (export_statement (_ (variable_declarator name: (_) @function value: (arrow_function))))
        (interface_declaration name: (_) @type) (type_alias_declaration name: (_) @type)
        (class_declaration name: (_) @type)""",
}
_RESERVED = re.compile(r"_|__\w+__|self|cls|constructor|main|init|\W.*")
_CACHE = Path.home() / ".cache/ghostfill/renames"


@dataclass(frozen=True)
class Case:
    kind: str
    path: str
    line: int
    column: int
    old: str
    new: str
    # The files after the judge's rename, and in Python also after rope's.
    expected: dict[str, str]
    second_opinion: dict[str, str]
    references: list[tuple[str, int, int]]


def sources_of(root: Path) -> tuple[str, list[str]]:
    """The commonest suffix that has a tool, and the files with it."""
    paths = [e for e in git(root, "ls-files").decode().split("\n") if Path(e).suffix in LANGUAGES]
    suffix = Counter(Path(each).suffix for each in paths).most_common(1)[0][0]
    return suffix, [each for each in paths if each.endswith(suffix)]


def draw(root: Path, count: int, seed: int) -> list[Case]:
    """As many of each kind. Left out are those that the judge refuses, or finds no use of."""
    commit = git(root, "rev-parse", "HEAD").decode().strip()
    if not (kept := _CACHE / f"{commit}-{count}-{seed}.json").exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps([asdict(each) for each in _drawn(root, count, seed)]))
    return [Case(**each) for each in json.loads(kept.read_text())]


def _drawn(root: Path, count: int, seed: int) -> Iterator[Case]:
    suffix, paths = sources_of(root)
    places, rng = declarations(root, suffix, paths), random.Random(seed)
    with ExitStack() as stack:
        servers = {each: stack.enter_context(running(each, root)) for each in set(TOOLS[suffix])}
        judge, server = map(servers.get, TOOLS[suffix])
        for _, kind in zip(range(count), cycle(KINDS)):
            while places[kind]:
                *place, old = places[kind].pop(rng.randrange(len(places[kind])))
                new = old + ("_zq" if suffix == ".py" else "Zq")
                expected = judge.renamed(*place, new)
                if sum(each.count(new) for each in expected.values()) > 1:
                    second = _by_rope(root, *place, new) if suffix == ".py" else {}
                    yield Case(kind, *place, old, new, expected, second, server.references(*place))
                    break


def _by_rope(root: Path, path: str, line: int, column: int, new: str) -> dict[str, str]:
    """jedi reads only 30 files for a name, and follows neither overrides nor keyword arguments."""
    from rope.base.project import Project
    from rope.refactor.rename import Rename

    project = Project(str(root), ropefolder=None, ignore_syntax_errors=True)
    offset = sum(len(each) + 1 for each in read(root / path).split("\n")[:line]) + column
    with suppress(Exception):
        rename = Rename(project, project.get_file(path), offset)
        found = rename.get_changes(new, in_hierarchy=rename.is_method()).changes
        return {each.resource.path: each.new_contents for each in found}
    return {}


def declarations(root: Path, suffix: str, paths: list[str]) -> dict[str, list]:
    places, query = defaultdict(list), None
    for path in paths:
        text = read(root / path)
        lines, tree = text.split("\n"), parse(detect_language(None, path), text.encode()).tree
        query = query or Query(tree.language, _DECLARATIONS[suffix])
        for kind, nodes in QueryCursor(query).captures(tree.root_node).items():
            for (line, start), (_, end) in sorted({(e.start_point, e.end_point) for e in nodes}):
                if lines[line].isascii() and not _RESERVED.fullmatch(
                    name := lines[line][start:end]
                ):
                    places[kind].append((path, line, start, name))
    return places

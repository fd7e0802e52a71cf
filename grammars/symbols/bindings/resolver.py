"""What the resolvers of all languages share. One works lazily, on the names that it is asked."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from typing import Any, NamedTuple, Self, TypeVar, cast

from tree_sitter import Node

from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.symbols.nodes import text_of

# A name's node, with the resolver of its file.
Declaration = tuple[Any, Node]

# A declaration, as its file and the byte at which its name starts.
Symbol = tuple[str, int]

_Method = TypeVar("_Method", bound=Callable[..., Any])
_Found = TypeVar("_Found", bound=Hashable)
# Inference gives up on a longer chain of questions, well before Python's own limit.
_DEEPEST = 60


class Meaning(NamedTuple):
    """What a name refers to. A shorthand such as `{ total }` has two, a field and a variable."""

    # The declaration, with those that it overrides or imports. Empty if that is unknown.
    symbols: frozenset[Symbol]
    is_member: bool = False
    # What must stand around a new name, so that the other meaning is kept.
    before: str = ""
    after: str = ""


class Codebase:
    """The files that a name may lead to. By default there is only the one at `path`.

    Paths have forward slashes, and folders end in one.
    """

    def __init__(self, path: str) -> None:
        self.path = path

    def source(self, path: str) -> bytes | None:
        return None

    def exists(self, path: str) -> bool:
        return path == self.path

    def containing(self, word: str) -> list[str]:
        """At least the files that have the word."""
        return []

    def defining(self, name: str) -> list[str]:
        """At least the files that define the name."""
        return [self.path]

    def is_python_project(self, folder: str) -> bool:
        return False

    def go_module(self, folder: str) -> str | None:
        return None


class Program:
    """The resolvers of a codebase's files, and what they have worked out so far."""

    def __init__(self, files: Codebase, load: Callable[["Program", str], "Resolver | None"]):
        self.files = files
        self.known: dict[Hashable, Any] = {}
        self.depth = 0
        self._load = load
        self._resolvers: dict[str, Resolver | None] = {}

    def resolver(self, path: str) -> "Resolver | None":
        if path not in self._resolvers:
            self._resolvers[path] = self._load(self, path)
        return self._resolvers[path]


def memoised(method: _Method) -> _Method:
    """For a method that returns a tuple. A question that depends on itself gets an empty one."""

    @wraps(method)
    def answer(self: "Resolver", *arguments: Hashable) -> Any:
        program, key = self.program, (method, self, arguments)
        if key not in program.known and program.depth < _DEEPEST:
            program.known[key] = ()
            program.depth += 1
            program.known[key] = method(self, *arguments)
            program.depth -= 1
        return program.known.get(key, ())

    return cast(_Method, answer)


def joined(groups: Iterable[Iterable[_Found]]) -> tuple[_Found, ...]:
    return tuple(dict.fromkeys(each for group in groups for each in group))


class Resolver(ABC):
    # What a name is made of, as the inside of a character class.
    letters = r"\w"

    def __init__(self, program: Program, path: str, parsed: Parsed) -> None:
        self.program = program
        self.path = path
        self.parsed = parsed
        self.root = parsed.tree.root_node
        self._declared: dict[str, dict[Node, list[Node]]] = {}

    @abstractmethod
    def bound_in(self, name: Node) -> Node | None:
        """The scope in which this occurrence declares its name, if it does."""

    @abstractmethod
    def meanings(self, node: Node, name: str) -> list[Meaning]:
        """What `name` refers to, or would, at an identifier."""

    @abstractmethod
    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        """The same for a word of a comment or a string, such as a documented parameter."""

    @abstractmethod
    def is_local(self, declaration: Node) -> bool:
        """Whether no other file can refer to it."""

    def renamed_with(self, node: Node, meaning: Meaning) -> Meaning:
        """What a rename that starts at this name is about."""
        return meaning

    def reach(self) -> str:
        """The folder outside which no file can refer to this one."""
        return ""

    def is_name(self, node: Node) -> bool:
        return "identifier" in node.type

    def text(self, node: Node | None) -> str:
        return text_of(node, self.parsed.written)

    def sides(self, start: int, name: str) -> tuple[str, str]:
        """The text of a word's line, on each side of it."""
        source, end = self.parsed.written, start + len(name.encode())
        lead = source[source.rfind(b"\n", 0, start) + 1 : start]
        return lead.decode(), source[end : end + 400].partition(b"\n")[0].decode(errors="ignore")

    def other(self, path: str) -> Self | None:
        found = self.program.resolver(path)
        return found if isinstance(found, type(self)) else None

    def symbols(self, declarations: Iterable[tuple["Resolver", Node]]) -> frozenset[Symbol]:
        return frozenset((file.path, node.start_byte) for file, node in declarations)

    def node_at(self, start: int, name: str) -> Node:
        end = start + len(name.encode())
        return self.root.descendant_for_byte_range(start, end) or self.root

    def is_spelled(self, node: Node, name: str) -> bool:
        return node.end_byte - node.start_byte == len(name.encode()) and self.is_name(node)

    def meanings_at(self, start: int, name: str) -> list[Meaning]:
        if self.is_spelled(node := self.node_at(start, name), name):
            return self.meanings(node, name)
        return [found] if (found := self.mentioned(node, start, name)) else []

    @memoised
    def occurrences(self, name: str) -> tuple[Node, ...]:
        nodes = (
            self.node_at(at, name) for at in starts_of(name, self.parsed.written, self.letters)
        )
        return tuple(each for each in nodes if self.is_spelled(each, name))

    def declared(self, name: str) -> dict[Node, list[Node]]:
        """The name's declarations in each scope, in order."""
        if name not in self._declared:
            scopes = self._declared[name] = {}
            for node in self.occurrences(name):
                if scope := self.bound_in(node):
                    scopes.setdefault(scope, []).append(node)
        return self._declared[name]


def starts_of(word: str, source: bytes, letters: str = r"\w") -> list[int]:
    """The byte at which each whole occurrence starts."""
    spelled, letter = re.escape(word.encode()), rb"[%b\x80-\xff]" % letters.encode()
    # A pattern that starts with a literal is searched for many times faster.
    pattern = rb"%b(?<!%b%b)(?!%b)" % (spelled, letter, spelled, letter)
    return [each.start() for each in re.finditer(pattern, source)] if word else []

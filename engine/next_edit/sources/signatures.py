"""Bringing the calls of a function in line with a parameter that was added, removed or moved."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.sources.list_items import insertion_into, removal_of
from ghostfill.grammars.symbols.nodes import items_of
from ghostfill.grammars.symbols.roles import Role
from ghostfill.grammars.symbols.scopes import is_function, name_of
from ghostfill.grammars.text.edit import Hunk

_MOST_CALLS = 4
_RECEIVERS = ("self", "cls", "this")
_CONSTRUCTORS = ("__init__", "constructor", "__construct")
_IS_OPTIONAL = re.compile(r"=(?!>)|\?:|\.\.\.|^\*|^params ")
_IS_SPREAD = re.compile(r"^(?:\*|\.\.\.)|\.\.\.$")
_KEYWORD = re.compile(r"(\w+)\s*(?:=(?![=>])|:(?!:))")
_PARAMETER_LIST = re.compile(r"(?!type_).*parameter(?:s|_list)")
_ARGUMENT_LIST = re.compile(r"(?!type_).*argument(?:s|_list)")


@dataclass(frozen=True)
class _Signature:
    name: str
    parameters: tuple[str, ...]
    optional: frozenset[str]

    def takes(self, positional: int, keywords: set[str]) -> bool:
        required = set(self.parameters[positional:]) - self.optional
        is_known = keywords <= set(self.parameters[positional:])
        return positional <= len(self.parameters) and required <= keywords and is_known


def changed_signatures(file: EditedFile) -> Iterator[Candidate]:
    for hunk in file.hunks:
        new = _signature_at(file, hunk.start)
        before = file.before(hunk) if new else None
        old = _signature_at(before, hunk.start) if before else None
        if old and new and old.name == new.name and old.parameters != new.parameters:
            yield from _calls(file, hunk, old, new)


def _signature_at(file: EditedFile, line: int) -> _Signature | None:
    """The signature of the function whose parameters are on that line."""
    text = file.line(line)
    for column in (text.find("("), text.rfind("("), len(text) - len(text.lstrip())) if text else ():
        path = file.nodes_at(line, max(column, 0))
        lists = [each for each in path[:3] if _PARAMETER_LIST.fullmatch(each.type)]
        function = next(filter(is_function, path), None)
        if lists and function and not function.has_error:
            # A Go method's receiver is a list of parameters too.
            parameters = function.child_by_field_name("parameters") or lists[0]
            # An arrow function has its variable's name, and a constructor is called by its class's.
            names = filter(None, map(name_of, path[path.index(function) :][:4]))
            name = next((each for each in names if file.text_of(each) not in _CONSTRUCTORS), None)
            return _read(file, name, parameters) if name else None
    return None


def _read(file: EditedFile, name: Node, parameters: Node) -> _Signature:
    names, optional = list[str](), set[str]()
    for item in items_of(parameters):
        text = file.text_of(item)
        # Go declares several parameters with one type.
        own = [file.text_of(each) for each in item.children_by_field_name("name")]
        inner = item.child_by_field_name("pattern") or name_of(item) or item
        own = own or re.findall(r"\$?\w+", file.text_of(inner).removeprefix("mut "))[:1]
        if item.type != "self_parameter" and not (own[:1] and own[0] in _RECEIVERS and not names):
            names += own
            optional.update(own if _IS_OPTIONAL.search(text) else ())
    return _Signature(re.split(r"\W", file.text_of(name))[-1], tuple(names), frozenset(optional))


def _calls(file: EditedFile, cause: Hunk, old: _Signature, new: _Signature) -> Iterator[Candidate]:
    uses = [e for e in file.scopes.occurrences(new.name) if e.role in (Role.USE, Role.MEMBER)]
    nearest = file.nearest((each.line for each in uses), len(uses))
    found = 0
    for use in sorted((e for e in uses if e.line in nearest), key=lambda e: nearest.index(e.line)):
        at = file.byte_at(use.line, use.column + len(new.name))
        arguments = file.nodes_at(use.line, use.column + len(new.name))[:2][-1]
        if (
            found < _MOST_CALLS
            and _ARGUMENT_LIST.fullmatch(arguments.type)
            and arguments.start_byte == at
        ):
            # Reordered arguments look as they did, so only the history tells which are done.
            is_done = file.is_edited(use.line)
            for kind, edit, name in () if is_done else _adjusted(file, arguments, old, new):
                evidence = {
                    kind: 1.0,
                    "argument_is_in_scope": bool(name and file.scopes.declaration(name, use)),
                }
                found += 1
                yield Candidate(edit, EditSource.SIGNATURE, evidence, cause)


def _adjusted(
    file: EditedFile, arguments: Node, old: _Signature, new: _Signature
) -> Iterator[tuple[str, Hunk, str | None]]:
    """The kind of change, the edit, and the name that it puts in."""
    items = items_of(arguments)
    texts = [file.text_of(each) for each in items]
    labels = [found[1] if (found := _KEYWORD.match(each)) else None for each in texts]
    keywords, positional = set(filter(None, labels)), labels.count(None)
    if any(map(_IS_SPREAD.search, texts)) or not old.takes(positional, keywords):
        return
    added = [each for each in new.parameters if each not in old.parameters]
    removed = [each for each in old.parameters if each not in new.parameters]
    if len(added) == 1 and not removed:
        index = new.parameters.index(name := added[0])
        if index < positional or (index == positional and name not in new.optional):
            yield "argument_added", insertion_into(file, arguments, index, name), name
        elif name not in new.optional and file.language.name == "python":
            yield (
                "argument_added",
                insertion_into(file, arguments, len(items), f"{name}={name}"),
                name,
            )
    elif len(removed) == 1 and not added:
        index = (
            labels.index(name) if (name := removed[0]) in keywords else old.parameters.index(name)
        )
        if name in keywords or index < positional:
            yield "argument_removed", removal_of(file, arguments, items[index]), None
    elif not added and not removed and positional == len(old.parameters):
        moved = ", ".join(texts[old.parameters.index(each)] for each in new.parameters)
        yield (
            "arguments_moved",
            file.replacing(items[0].start_byte, items[-1].end_byte, moved),
            None,
        )

"""Reading a function's parameters before and after an edit."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.engine.documents.refactorings import Signature
from ghostfill.engine.next_edit.edited_file import EditedFile
from ghostfill.grammars.symbols.nodes import items_of
from ghostfill.grammars.symbols.scopes import is_function, name_of

RECEIVERS = ("self", "cls", "this")
_LATEST_HUNKS = 3
_CONSTRUCTORS = ("__init__", "constructor", "__construct")
_IS_OPTIONAL = re.compile(r"=(?!>)|\?:|\.\.\.|^\*|^params ")
_PARAMETER_LIST = re.compile(r"(?!type_).*parameter(?:s|_list)")


def changed_signatures(file: EditedFile) -> Iterator[tuple[int, Signature, Signature]]:
    """Those that some call may no longer fit: the name's offset, the old and the new."""
    for hunk in file.hunks[:_LATEST_HUNKS]:
        line = hunk.start - (not hunk.new)
        now = _signature_at(file, hunk.start) or _signature_at(file, line)
        before = file.before(hunk) if now else None
        was = before and (
            _signature_at(before, hunk.start) or _signature_at(before, hunk.start - 1)
        )
        if was and now and (old := was[1]).name == (new := now[1]).name:
            added = new.parameters[len(old.parameters) :]
            if old.parameters + added != new.parameters or not new.optional.issuperset(added):
                yield now[0], old, new


def signature_named_at(file: EditedFile, offset: int) -> Signature | None:
    """For a constructor, the offset is at its class's name, so the lines below are tried too."""
    line = file.place(offset)[0]
    starts = (at for word in _CONSTRUCTORS for at, _ in file.places(word) if at > line)
    found = (_signature_at(file, at) for at in (line, *sorted(starts)))
    return next((each[1] for each in found if each and each[0] == offset), None)


def _signature_at(file: EditedFile, line: int) -> tuple[int, Signature] | None:
    """The function whose parameters are on that line, after the offset of its name."""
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
            if name is None:
                return None
            signature = _read(file, name, parameters)
            end = file.offset(*file.place_of_byte(name.end_byte))
            return end - len(signature.name), signature
    return None


def _read(file: EditedFile, name: Node, parameters: Node) -> Signature:
    names, optional = list[str](), set[str]()
    for item in items_of(parameters):
        text = file.text_of(item)
        # Go declares several parameters with one type.
        own = [file.text_of(each) for each in item.children_by_field_name("name")]
        inner = item.child_by_field_name("pattern") or name_of(item) or item
        own = own or re.findall(r"\$?\w+", file.text_of(inner).removeprefix("mut "))[:1]
        if item.type != "self_parameter" and not (own[:1] and own[0] in RECEIVERS and not names):
            names += own
            optional.update(own if _IS_OPTIONAL.search(text) else ())
    return Signature(re.split(r"\W", file.text_of(name))[-1], tuple(names), frozenset(optional))

"""Bringing the calls of a function in line with a parameter that was added, removed or moved."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.engine.documents.refactorings import Argument, Refactoring, Signature
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.list_items import insertion_into, removal_of
from ghostfill.engine.next_edit.refactoring.signatures import RECEIVERS
from ghostfill.grammars.symbols.nodes import items_of
from ghostfill.grammars.symbols.roles import Role

_IS_SPREAD = re.compile(r"^(?:\*|\.\.\.)|\.\.\.$")
_KEYWORD = re.compile(r"(\w+)\s*(?:=(?![=>])|:(?!:))")
_ARGUMENT_LIST = re.compile(r"(?!type_).*argument(?:s|_list)")


def adjusted_calls(change: Refactoring, key: str, file: EditedFile) -> list[Candidate]:
    """A call whose arguments have changed since is the user's, and shows what to pass."""
    if not (change.signatures and key in change.files):
        return []
    (old, new), first_seen = change.signatures, change.files[key].arguments
    due, edited = list[Node](), list[Node]()
    for index, arguments in _calls(change, key, file):
        text = file.text_of(arguments)
        is_untouched = first_seen.setdefault(index, text) == text
        (due if is_untouched and not file.is_edited(arguments.start_point.row) else edited).append(
            arguments
        )
    for hunk in file.hunks[:1]:
        for each in (e for e in edited if e.start_point.row <= hunk.start <= e.end_point.row):
            if _added(old, new) and re.search(r"[(,=]\s*,|[,=] \)\Z", file.text_of(each)):
                # The place for the new argument has been opened, and is still empty.
                return []
            change.argument = _argument_in(file, each, old, new) or change.argument
    return [found for each in due if (found := _adjusted(file, each, old, new, change.argument))]


def _calls(change: Refactoring, key: str, file: EditedFile) -> Iterator[tuple[int, Node]]:
    name = change.query.old
    for index, at in enumerate(change.files[key].places.offsets):
        if at is not None and file.string.startswith(f"{name}(", at):
            line, column = file.place(at + len(name))
            arguments = file.nodes_at(line, column)[:2][-1:]
            is_call = arguments and _ARGUMENT_LIST.fullmatch(arguments[0].type)
            if is_call and arguments[0].start_byte == file.byte_at(line, column):
                yield index, arguments[0]


def _added(old: Signature, new: Signature) -> str | None:
    added = [each for each in new.parameters if each not in old.parameters]
    return added[0] if len(added) == 1 == len(new.parameters) - len(old.parameters) else None


def _labels(file: EditedFile, arguments: Node) -> list[str | None]:
    texts = map(file.text_of, items_of(arguments))
    return [found[1] if (found := _KEYWORD.match(each)) else None for each in texts]


def _argument_in(
    file: EditedFile, arguments: Node, old: Signature, new: Signature
) -> Argument | None:
    name, labels, items = _added(old, new), _labels(file, arguments), items_of(arguments)
    if not name or not new.takes(labels.count(None), set(filter(None, labels))):
        return None
    index = labels.index(name) if name in labels else new.parameters.index(name)
    if name not in labels and index >= labels.count(None):
        return None
    value = items[index].named_children[-1] if name in labels else items[index]
    text, start = file.text_of(value), file.offset(*file.place_of_byte(value.start_byte))
    words = (
        (e[0], file.scopes.at(*file.place(start + e.start()), len(e[0])))
        for e in re.finditer(r"\w+", text)
    )
    needs = {
        word for word, use in words if use.role is Role.USE and file.scopes.declaration(word, use)
    }
    return Argument(text, frozenset(needs)) if "\n" not in text else None


def _adjusted(
    file: EditedFile, arguments: Node, old: Signature, new: Signature, earlier: Argument | None
) -> Candidate | None:
    items, labels = items_of(arguments), _labels(file, arguments)
    texts = [file.text_of(each) for each in items]
    keywords, positional = set(filter(None, labels)), labels.count(None)
    # In `Base.method(self, a)` the positions are shifted.
    is_unbound = (
        file.language.name == "python"
        and texts[:1] == [RECEIVERS[0]]
        and _is_accessed(file, arguments, new)
    )
    if any(map(_IS_SPREAD.search, texts)) or is_unbound or not old.takes(positional, keywords):
        return None
    removed = [each for each in old.parameters if each not in new.parameters]
    if name := _added(old, new):
        index, value = new.parameters.index(name), _value(file, arguments, name, earlier)
        if index < positional or (index == positional and name not in new.optional):
            edit = insertion_into(file, arguments, index, value or name)
        elif name not in new.optional and file.language.name == "python":
            edit = insertion_into(file, arguments, len(items), f"{name}={value or name}")
        else:
            return None
        return Candidate(edit, EditSource.SIGNATURE, stand_in="" if value else name)
    if len(removed) == 1 == len(old.parameters) - len(new.parameters):
        index = (
            labels.index(name) if (name := removed[0]) in keywords else old.parameters.index(name)
        )
        is_given = name in keywords or index < positional
        return (
            Candidate(removal_of(file, arguments, items[index]), EditSource.SIGNATURE)
            if is_given
            else None
        )
    if sorted(old.parameters) == sorted(new.parameters) and positional == len(old.parameters):
        moved = ", ".join(texts[old.parameters.index(each)] for each in new.parameters)
        edit = file.replacing(items[0].start_byte, items[-1].end_byte, moved)
        return Candidate(edit, EditSource.SIGNATURE) if edit.old != edit.new else None
    return None


def _is_accessed(file: EditedFile, arguments: Node, signature: Signature) -> bool:
    line, column = file.place_of_byte(arguments.start_byte)
    return re.search(rf"\b[A-Z]\w*\.{signature.name}\Z", file.lines[line][:column]) is not None


def _value(file: EditedFile, arguments: Node, name: str, earlier: Argument | None) -> str | None:
    """What the user passed last time, or else the parameter's name, if that is known here."""
    here = file.scopes.at(*file.place_of_byte(arguments.start_byte))

    def is_known(word: str) -> bool:
        found = file.scopes.declaration(word.lstrip("$"), here)
        return found is not None and (found.line <= here.line or found.scopes == (None,))

    if earlier and all(map(is_known, earlier.needs)):
        return earlier.text
    return name if is_known(name) else None

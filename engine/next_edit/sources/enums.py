"""A new member of an enum gets an arm in each `match` or `switch` over the other members."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from ghostfill.engine.next_edit.cases import parts_of, renamed
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.grammars.symbols.nodes import items_of
from ghostfill.grammars.text.edit import Edit, Hunk
from ghostfill.grammars.text.tokens import words_in

# What holds the members. Python's are in a class, and Go's in a group of constants.
_MEMBER_LIST = re.compile(r"enum\w*_(?:list|body)|enumerator_list|const_declaration")
_PYTHON_ENUM = re.compile(r"class \w+\([\w., ]*(?:Enum|Flag)\)")
_ARM = re.compile(
    r"match_arm|case_clause|switch_(?:case|section|rule|expression_arm|block_statement_group)"
    r"|expression_case|case_statement|when_entry|match_conditional_expression"
)
_NAME = re.compile(r"(?:case )?(\w+)")
_MOST_MEMBERS, _LONGEST_ARM = 60, 6


def missing_arms(file: EditedFile) -> Iterator[Candidate]:
    for hunk in file.hunks:
        for name in dict.fromkeys(words_in(hunk.new)):
            is_new = name not in words_in(hunk.old)
            if is_new and name in (members := _members_around(file, hunk, name)):
                yield from _arms_for(file, hunk, name, members)


def _members_around(file: EditedFile, hunk: Hunk, name: str) -> list[str]:
    place = next((each for each in file.places(name) if hunk.start <= each[0] < hunk.new_end), None)
    for node in file.nodes_at(*place)[:5] if place else ():
        is_python = node.type == "class_definition" and _PYTHON_ENUM.match(file.text_of(node))
        body = node.child_by_field_name("body") if is_python else node
        if body and (is_python or _MEMBER_LIST.fullmatch(node.type)):
            found = (_NAME.match(file.text_of(each)) for each in items_of(body)[:_MOST_MEMBERS])
            return [each[1] for each in found if each]
    return []


def _arms_for(file: EditedFile, cause: Hunk, name: str, members: list[str]) -> Iterator[Candidate]:
    switches = defaultdict[Node, dict[str, Node]](dict)
    for member in members:
        for line, column in file.places(member)[:_MOST_MEMBERS]:
            at = file.byte_at(line, column)
            for arm, switch in pairwise(file.nodes_at(line, column)[:8]):
                if _ARM.fullmatch(arm.type) and _is_in_label(file, arm, at):
                    switches[switch].setdefault(member, arm)
                    break
    for arms in switches.values():
        # A switch that picks out a few members is not meant to cover them all.
        if name not in arms and len(arms) >= len(members) - 1 - len(members) // 4:
            earlier = [each for each in members[: members.index(name)] if each in arms]
            model = earlier[-1] if earlier else next(iter(arms))
            if edit := _copied(file, arms[model], model, name, is_after=bool(earlier)):
                yield Candidate(edit, EditSource.ENUM, cause=cause)


def _is_in_label(file: EditedFile, arm: Node, at: int) -> bool:
    assert file.parsed is not None
    return not re.search(rb"=>|->|(?<!:):(?!:)", file.parsed.written[arm.start_byte : at])


def _copied(file: EditedFile, arm: Node, model: str, name: str, *, is_after: bool) -> Hunk | None:
    """A neighbour's arm, with the new member's name wherever that has its own."""
    first, column = file.place_of_byte(arm.start_byte)
    end = first + len(file.text_of(arm).rstrip().split("\n"))
    if file.lines[first][:column].strip() or end - first > _LONGEST_ARM:
        return None

    def adapted(word: re.Match[str]) -> str:
        return name if word[0] == model else renamed(word[0], parts_of(model), parts_of(name))

    lines = tuple(re.sub(r"\w+", adapted, each) for each in file.lines[first:end])
    return Edit(end if is_after else first, (), lines)

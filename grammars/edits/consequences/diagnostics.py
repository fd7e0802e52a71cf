"""Correcting a name that the editor marks as an error."""

import difflib
import re
from collections.abc import Iterator

from ghostfill.grammars.edits.model import Candidate, EditedFile, LineEdit, Source

# As rustc, tsc, clang, mypy and Python put it.
_ADVICE = re.compile(
    r"""(?i)(?:did you mean|similar name|maybe)\W{0,2}(?:exists: )?[`'"](\w+)[`'"]"""
)
_MOST_DIAGNOSTICS = 4
_LEAST_LIKENESS = 0.8


def misspelt_names(file: EditedFile) -> Iterator[Candidate]:
    lines = file.nearest((each.line for each in file.diagnostics), _MOST_DIAGNOSTICS)
    for each in (e for e in file.diagnostics if e.line in lines):
        line = file.lines[each.line]
        name = line[each.start : each.end]
        if not (name.isidentifier() and name in each.message):
            continue
        if advice := _ADVICE.search(each.message):
            right = [advice[1]]
        elif re.search(
            r"(?i)undefined|not defined|cannot find|unresolved|undeclared", each.message
        ):
            known = set(re.findall(r"[^\W\d]\w+", file.text)) - {name}
            right = difflib.get_close_matches(name, sorted(known), 1, _LEAST_LIKENESS)
        else:
            continue
        for other in right:
            new = line[: each.start] + other + line[each.end :]
            yield Candidate(LineEdit(each.line, each.line + 1, (new,)), Source.DIAGNOSTIC)

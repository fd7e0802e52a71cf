"""Correcting a name that the editor marks as an error."""

import difflib
import re
from collections.abc import Iterator

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.lines import hunk_of

# As rustc, tsc, clang, mypy and Python put it.
_ADVICE = re.compile(
    r"""(?i)(?:did you mean|similar name|maybe)\W{0,2}(?:exists: )?[`'"](\w+)[`'"]"""
)
_MOST_DIAGNOSTICS = 4
_LEAST_LIKENESS = 0.8


def misspelt_names(file: EditedFile) -> Iterator[Candidate]:
    places = {each: file.place(each.start) for each in file.diagnostics}
    lines = file.nearest((line for line, _ in places.values()), _MOST_DIAGNOSTICS)
    for each in (e for e in places if places[e][0] in lines):
        name = file.string[each.start : each.end]
        if not (name.isidentifier() and name in each.message):
            continue
        if advice := _ADVICE.search(each.message):
            right = [advice[1]]
        elif re.search(
            r"(?i)undefined|not defined|cannot find|unresolved|undeclared", each.message
        ):
            known = set(re.findall(r"[^\W\d]\w+", file.string)) - {name}
            right = difflib.get_close_matches(name, sorted(known), 1, _LEAST_LIKENESS)
        else:
            continue
        for other in right:
            yield Candidate(
                hunk_of(file.string, Edit(each.start, name, other)), EditSource.DIAGNOSTIC
            )

"""Next edits from marked-up source: double guillemets hold a user's edit, single a proposal."""

import asyncio
import re

from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.engine.core.next_edit import NextEditRequest, OtherFiles
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.next_edit.predictor import predict
from ghostfill.grammars.language import all_languages
from ghostfill.grammars.text.edit import Edit

_MADE = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)
_WANTED = re.compile(r"‹(.*?)→(.*?)›", re.DOTALL)
_MOST_PROPOSALS = 40


def edited(marked):
    """The document once the user has typed each edit, from the top down."""
    marked = _WANTED.sub(r"\1", marked)
    document = Document(_MADE.sub(r"\1", marked))
    for made in _MADE.finditer(marked):
        at = len(_MADE.sub(r"\2", marked[: made.start()]))
        document.apply(Edit(at, made[1], ""))
        for typed, key in enumerate(made[2]):
            document.apply(Edit(at + typed, "", key))
    return document


def finished(marked):
    return _WANTED.sub(r"\2", _MADE.sub(r"\2", marked))


class OneFile(OtherFiles):
    def __init__(self, language, text):
        self._file = "main", language, text

    async def imports(self, start, end):
        return import_edits(None, *self._file, start, end)


def request_for(language, document, **fields):
    snapshot = document.snapshot()
    cursor = snapshot.edits[-1].new_end if snapshot.edits else 0
    file, around = (
        FileIdentity(all_languages()[language], language, "main"),
        OneFile(language, snapshot.text),
    )
    return NextEditRequest("", file, snapshot, cursor, others=around, **fields)


def propose(language, document, **fields):
    return asyncio.run(predict(request_for(language, document, **fields)))


def accept_all(language, marked, **fields):
    """The file after accepting each proposal in turn, and their sources."""
    document, sources = edited(marked), []
    for _ in range(_MOST_PROPOSALS):
        found = propose(language, document, **fields)
        if not isinstance(found, Proposal):
            break
        document.apply(found.edit)
        sources.append(found.source)
    return document.text, sources

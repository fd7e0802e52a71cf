"""This module reads a cursor's imports, enclosing type and receiver from its own file."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from ghostfill.daemon.workspace.index import WORD, IndexedFile
from ghostfill.grammars.language import all_languages
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.imports.languages import read_source
from ghostfill.grammars.symbols.imports.model import Statement
from ghostfill.grammars.text.utf8 import indent_of, is_word_byte, line_at, line_start

_NEAR_BYTES = 1500
_IMPORTS_BYTES = 8000
_TYPE_HEADER = re.compile(rb"\b(?:class|impl|struct|trait|interface|object|module)\b[ <]")
_RECEIVER = re.compile(rb"(\w+)(?:\?\.|\.|::|->|:)\w*\Z")
# A NUL stands for the variable.
_DECLARATION = re.compile(
    rb"\0(?: ?:?= ?(?:new |await |&)?|\??: ?| )[&*]?(?:mut )?(?:[a-z]\w*\.)?(?:New)?([A-Z]\w+)"
    rb"|\b([A-Z]\w+)(?:<[^<>\n]{0,60}>)?[ *&]+\$?\0|\0 = require\(.*?([\w-]+)\W*\)"
)
_WHOLE_WORD = re.compile(rb"\w+")
_MOST_MENTIONS = 40
_SELF = (b"self", b"this", b"cls", b"super", b"Self")
_FUNCTION_HEADER = re.compile(
    rb"\b(?:def|fn|func?|function)\b|=>"
    rb"|^(?!\s*(?:if|else|for|foreach|while|switch|catch|with|class)\b)[^=]*\w\(.*[{(,)]\s*$"
)
_STARTS_STATEMENT = re.compile(rb"[ \t]*[A-Za-z_$]")


class Surroundings:
    def __init__(
        self, path: str, language: str, prefix: str, suffix: str, caller: str = ""
    ) -> None:
        self.path = path
        # An editor and an HTTP client may work in the same file, and send different parts of it.
        self.key = caller, path
        self.language = all_languages()[language]
        self.prefix, self.suffix = prefix.encode(), suffix.encode()
        start = line_start(self.prefix, len(self.prefix))
        self.above, self.line = self.prefix[:start], self.prefix[start:][-200:]

    def is_usable(self, file: IndexedFile) -> bool:
        """Return whether `file` is another file in the same language family, such as C and C++."""
        return file.path != self.path and file.language.family == self.language.family

    @cached_property
    def lines_above(self) -> list[bytes]:
        """These are the non-blank lines just above the cursor, nearest first."""
        return [each for each in reversed(self.above[-_NEAR_BYTES:].split(b"\n")) if each.strip()]

    @cached_property
    def _all_lines_above(self) -> list[bytes]:
        return self.above.split(b"\n")[::-1]

    @cached_property
    def _statements(self) -> list[Statement]:
        parsed = parse(self.language, self.above[:_IMPORTS_BYTES])
        return read_source(self.path, parsed).statements if parsed else []

    @cached_property
    def imports(self) -> list[bytes]:
        return [self.above[slice(*each.node.byte_range)] for each in self._statements]

    @cached_property
    def imported_words(self) -> list[str]:
        return list(dict.fromkeys(each.decode() for each in WORD.findall(b"\n".join(self.imports))))

    @cached_property
    def unused_imports(self) -> list[str]:
        spans = [each.node.byte_range for each in self._statements]
        edges = [0, *(edge for span in spans for edge in span), len(self.prefix)]
        between = (
            self.prefix[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)
        )
        text = b" ".join((*between, self.suffix))
        names = (each.name.encode() for e in self._statements for each in e.imports)
        words = filter(WORD.fullmatch, dict.fromkeys(names))
        return [each.decode() for each in words if not any(_lines_with(text, each))]

    @cached_property
    def row(self) -> int:
        return len(self._all_lines_above) - 1

    @cached_property
    def headers(self) -> dict[int, bytes]:
        """The first lines of the blocks around the cursor, by their rows, innermost first."""
        own = (self.line + self.suffix[:200]).partition(b"\n")[0]
        # An empty line is as deep as the code on either side of it.
        beside = (*self.lines_above[:1], *filter(bytes.strip, self.suffix[:200].split(b"\n")))
        depth, found = max(map(indent_of, (own,) if own else beside[:2]), default=0), {}
        for distance, line in enumerate(self._all_lines_above):
            if not depth:
                break
            if not line[:depth].isspace() and _STARTS_STATEMENT.match(line):
                depth, found[self.row - distance] = indent_of(line), line[:200]
        return found

    @property
    def type_header(self) -> bytes:
        """That of the innermost class or similar type."""
        return next(filter(_TYPE_HEADER.search, self.headers.values()), b"")

    @property
    def function(self) -> bytes:
        """The header of the outermost function around the cursor."""
        return next(filter(_FUNCTION_HEADER.search, reversed(self.headers.values())), b"")

    @property
    def receiver(self) -> bytes | None:
        """The name before the dot, if the cursor is in `receiver.member`."""
        return found[1] if (found := _RECEIVER.search(self.line)) else None

    def types_of(self, name: bytes) -> list[str]:
        """Guess the names of a variable's type, or of the module that it stands for."""
        if name in _SELF:
            return [each.decode() for each in WORD.findall(self.type_header)[1:]]
        lines = islice(_lines_with(self.above, name), _MOST_MENTIONS)
        marked = (_WHOLE_WORD.sub(lambda e: b"\0" if e[0] == name else e[0], e) for e in lines)
        latest = next(filter(None, map(_DECLARATION.search, marked)), None)
        return [each.decode() for each in (*filter(None, latest.groups() if latest else ()), name)]


def _lines_with(text: bytes, word: bytes) -> Iterator[bytes]:
    """The start of each line that has the whole word, from the last line up."""
    at = len(text)
    while (at := text.rfind(word, 0, at)) >= 0:
        if not (is_word_byte(text, at - 1) or is_word_byte(text, at + len(word))):
            yield line_at(text, at)[:300]
            at = line_start(text, at)

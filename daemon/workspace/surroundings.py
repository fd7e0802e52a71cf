"""This module reads a cursor's imports, enclosing type and receiver from its own file."""

import re
from collections import Counter
from functools import cached_property

from ghostfill.daemon.workspace.index import WORD, IndexedFile
from ghostfill.grammars.language import all_languages
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.imports.languages import read_source
from ghostfill.grammars.symbols.imports.model import Statement
from ghostfill.grammars.text.utf8 import indent_of, line_start

PathAndText = tuple[str, str]

# Roughly how much text around the cursor the prompt already includes.
WINDOW_BYTES_ABOVE, WINDOW_BYTES_BELOW = 1500, 500
_IMPORTS_BYTES = 8000
_TYPE_HEADER = re.compile(rb"\b(?:class|impl|struct|trait|interface|object|module)\b[ <]")
_RECEIVER = re.compile(rb"(\w+)(?:\?\.|\.|::|->|:)\w*\Z")
_SELF = (b"self", b"this", b"cls", b"super", b"Self")
_MOST_IMPORT_LINES = 12


class Surroundings:
    def __init__(self, path: str, language: str, prefix: str, suffix: str) -> None:
        self.path = path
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
        return [
            each for each in reversed(self.above[-WINDOW_BYTES_ABOVE:].split(b"\n")) if each.strip()
        ]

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
        uses = Counter(WORD.findall(self.prefix + b" " + self.suffix))
        uses -= Counter(WORD.findall(b" ".join(self.imports)))
        names = (each.name.encode() for e in self._statements for each in e.imports)
        return [e.decode() for e in dict.fromkeys(names) if WORD.fullmatch(e) and e not in uses]

    @cached_property
    def type_header(self) -> bytes:
        """This is the header line of the innermost class or similar type around the cursor."""
        depth = indent_of(self.line)
        for line in self._all_lines_above:
            if indent_of(line) < depth and line.lstrip()[:1].isalpha():
                if _TYPE_HEADER.search(line[:200]):
                    return line[:200]
                depth = indent_of(line)
        return b""

    @property
    def receiver(self) -> bytes | None:
        """The name before the dot, if the cursor is in `receiver.member`."""
        return found[1] if (found := _RECEIVER.search(self.line)) else None

    def types_of(self, name: bytes) -> list[str]:
        """Guess the names of a variable's type, or of the module that it stands for."""
        if name in _SELF:
            return [each.decode() for each in WORD.findall(self.type_header)[1:]]
        declared = re.compile(
            rb"\b%b\b(?: ?:?= ?(?:new |await |&)?|\??: ?| )[&*]?(?:mut )?"
            rb"(?:[a-z]\w*\.)?(?:New)?([A-Z]\w+)"
            rb"|\b([A-Z]\w+)(?:<[^<>\n]{0,60}>)?[ *&]+\$?%b\b|\b%b = require\(.*?([\w-]+)\W*\)"
            % (name, name, name)
        )
        lines = (each for each in self._all_lines_above if name in each)
        latest = next(filter(None, (declared.search(each[:300]) for each in lines)), None)
        return [each.decode() for each in (*filter(None, latest.groups() if latest else ()), name)]

    def headers_above_window(self) -> list[PathAndText]:
        """Return the imports and the type header that lie above the prompt's window."""
        window = self.above[-WINDOW_BYTES_ABOVE:]
        lines = b"\n".join(each for each in self.imports if each not in window).split(b"\n")
        header = [self.type_header] if self.type_header not in window else []
        text = b"\n".join([*lines[-_MOST_IMPORT_LINES:], *header]).strip()
        return [(self.path, text.decode(errors="ignore"))] if text else []

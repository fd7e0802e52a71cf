"""A file's text with its syntax tree, and where its words stand."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from tree_sitter import Node

from ghostfill.grammars.automaton import Frame, scan
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed, parse
from ghostfill.grammars.symbols.nodes import text_of
from ghostfill.grammars.text.edit import Lines
from ghostfill.grammars.text.lines import Text
from ghostfill.grammars.text.tokens import Tokens, tokenize

# Comparing lines takes quadratic time, and a longer one is data or minified code.
LONGEST_LINE = 400


class ParsedText(Text):
    def __init__(
        self, language: Language, lines: Lines, earlier: Parsed | None = None, focus: int = 0
    ) -> None:
        """Any `earlier` parse makes this one incremental. Searches start at the line `focus`."""
        super().__init__(lines)
        self.language = language
        self._earlier = earlier
        self._focus = focus
        self._places: dict[str, list[tuple[int, int]]] = {}

    @cached_property
    def parsed(self) -> Parsed | None:
        return parse(self.language, self.string.encode(), self._earlier)

    def nodes_at(self, line: int, column: int, length: int = 1) -> list[Node]:
        """The smallest node that holds so many characters, and then each node around it."""
        start = self.byte_at(line, column)
        end = max(self.byte_at(line, column + length), start + 1)
        return self.parsed.nodes_around(start, end)[::-1] if self.parsed else []

    def text_of(self, node: Node) -> str:
        return text_of(node, self.parsed.written) if self.parsed else ""

    def tokenize(self, text: str) -> Tokens:
        """A string or a comment is one token, so that a bracket or a comma in it does not count."""
        source, closed, tokens, at = text.encode(), list[tuple[Frame, int]](), list[str](), 0
        scan(self.language, (), source + b"\n", closed)
        for frame, end in sorted(closed, key=lambda each: each[0].at):
            if frame.at >= at and not (frame.region.holds_code or frame.region.markup):
                tokens += (
                    *tokenize(source[at : frame.at].decode()),
                    source[frame.at : end].decode(),
                )
                at = end
        return (*tokens, *tokenize(source[at:].decode()))

    def matches(self, pattern: str) -> Iterator[tuple[int, int]]:
        """The line and the column of each match."""
        return (self.place(each.start()) for each in re.finditer(pattern, self.string))

    def places(self, word: str) -> list[tuple[int, int]]:
        """The line and the column of each occurrence of a whole word."""
        if word not in self._places:
            # A pattern that starts with a literal is searched for many times faster.
            spelled = re.escape(word)
            self._places[word] = list(self.matches(rf"{spelled}(?<!\w{spelled})(?!\w)"))
        return self._places[word]

    def nearest(self, lines: Iterable[int], count: int) -> list[int]:
        """The `count` lines that are nearest to the focus, leaving out overlong ones."""
        short = {each for each in lines if len(self.lines[each]) <= LONGEST_LINE}
        return sorted(short, key=lambda each: (abs(each - self._focus), -each))[:count]

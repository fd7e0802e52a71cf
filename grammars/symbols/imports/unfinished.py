"""This module completes a half-written line, so that tree-sitter can parse the names in it."""

import re

from ghostfill.grammars.automaton import Stack, scan_lines
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed, parse
from ghostfill.grammars.text.utf8 import line_end, line_start

_WANTS_OPERAND = re.compile(rb"(?:[-.=+*/%&|<:]|=>|->|\b(?:and|or|not|in|if|else|new))\s*\Z")
_BRACE_ENDINGS = (b"", b";", b",", b" {}", b" => {}", b" />", b">", b"> {}")
_COLON_ENDINGS = (b"", b": _")
_PLAIN_CLOSER = re.compile(rb"(?:\\?[)\]}\"'`])+")


def parse_finished(language: Language, source: bytes, cursor: int) -> Parsed | None:
    """Parse `source` with whichever addition after `cursor` leaves the least text in error."""
    best = parse(language, source)
    if best is None or not best.errors():
        return best
    end = line_end(source, cursor)
    above, _ = scan_lines(language, (), source[: line_start(source, cursor)])
    stack, _ = scan_lines(language, above, source[line_start(source, cursor) : end])
    closers = _closers(stack[len(above) :])
    operands = [b"", b"_"] if _WANTS_OPERAND.search(source[:cursor][-80:]) else [b""]
    for ending in _BRACE_ENDINGS if language.has_braces else _COLON_ENDINGS:
        for operand in operands:
            text = source[:cursor] + operand + source[cursor:end] + closers + ending + source[end:]
            text += b"\n" + _closers(scan_lines(language, (), text)[0])
            parsed = parse(language, text, best)
            if parsed and _error_size(parsed) < _error_size(best):
                best = parsed
            if not best.errors():
                return best
    return best


def _closers(stack: Stack) -> bytes:
    patterns = (each.close or b"" for each in reversed(stack))
    return b"".join(filter(_PLAIN_CLOSER.fullmatch, patterns)).replace(b"\\", b"")


def _error_size(parsed: Parsed) -> int:
    return sum(end - start + 1 for start, end in parsed.errors())

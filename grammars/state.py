"""The automaton's state in a text that arrives in pieces. A piece costs the same, however late."""

from dataclasses import dataclass

from ghostfill.grammars.automaton import LOOKBEHIND_BYTES, Scan, Stack, scan
from ghostfill.grammars.language import Language
from ghostfill.grammars.text.utf8 import line_start

# How a delimiter reads may depend on this much of the line after it.
_LOOKAHEAD_BYTES = 200
_LONGEST_PENDING = _LOOKAHEAD_BYTES + 50


@dataclass(frozen=True)
class ScanState:
    language: Language
    # All the text so far. Its offsets count from the start of the text.
    scan: Scan
    # The part that no later byte can change. The rest is read again, from `start` in `recent`.
    settled: Scan
    recent: bytes = b""
    start: int = 0
    # The offset of `recent` in the text.
    origin: int = 0


def at_line_start(language: Language, stack: Stack) -> ScanState:
    return ScanState(language, empty := Scan(stack, (), ()), empty)


def advance(state: ScanState, data: bytes) -> ScanState:
    language, settled, start, origin = state.language, state.settled, state.start, state.origin
    text = state.recent + data

    def read(part: bytes, limit: int) -> Scan:
        return _joined(
            settled, scan(language, settled.stack, part, span=(start, limit), origin=origin)
        )

    if (line := line_start(text, len(text))) > start:
        settled = read(text[:line], line)
        text, start, origin = text[line:], 0, origin + line
    if len(text) - start > _LONGEST_PENDING:
        found = read(text, len(text) - _LOOKAHEAD_BYTES)
        # A delimiter that reaches the end may still grow.
        if found.end < len(text):
            dropped = max(found.end - LOOKBEHIND_BYTES, 0)
            settled, text, start, origin = (
                found,
                text[dropped:],
                found.end - dropped,
                origin + dropped,
            )
    return ScanState(language, read(text, len(text) + 1), settled, text, start, origin)


def _joined(first: Scan, then: Scan) -> Scan:
    if not first.faults:
        return then
    faults = first.abandoned + then.abandoned, first.strays + then.strays, first.free + then.free
    return Scan(then.stack, *faults, then.end)

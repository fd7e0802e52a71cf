"""What the typist does at each key, and the tally of it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.typist.balance import unbalances
from benchmarks.typist.editor import Line
from benchmarks.typist.passages import Passage

PAUSE_MS = 150
_WORD = re.compile(r"\s*(?:\w+|\S)")

# From a prefix and a suffix to the suggestion and the milliseconds that it took.
Ask = Callable[[str, str], tuple[str, float]]


@dataclass(frozen=True)
class Request:
    waited_ms: float
    is_shown: bool
    starts_wrongly: bool
    unbalances: bool


@dataclass
class Tally:
    """Of one passage."""

    requests: list[Request] = field(default_factory=list)
    # The waits and pauses until text first shows. If none ever does, all of them.
    first_text_ms: float = 0
    keys: int = 0
    # The length of each accepted text.
    accepts: list[int] = field(default_factory=list)

    @property
    def keys_unaided(self) -> int:
        return self.keys + sum(self.accepts) - len(self.accepts)

    def spend(self, ms: float) -> None:
        if not any(each.is_shown for each in self.requests):
            self.first_text_ms += ms


def to_accept(suggestion: str, wanted: str) -> str:
    """What one key takes: the first line if all of it is right, or else a right first word."""
    line = suggestion.partition("\n")[0]
    words, true = _WORD.findall(line), _WORD.findall(wanted)
    if words and words == true[: len(words)]:
        return line if wanted.startswith(line) else line.rstrip()
    return words[0] if words and words[:1] == true[:1] else ""


def retype(passage: Passage, ask: Ask, sleep: Callable[[float], None]) -> Tally:
    """The typist waits for each answer, and then pauses before the next key."""
    tally, above = Tally(), passage.above

    def next_key() -> None:
        sleep(PAUSE_MS / 1000)
        tally.spend(PAUSE_MS)
        tally.keys += 1

    for number, text in enumerate(passage.lines):
        if number:
            next_key()  # Enter, which also indents.
        line, ghost = Line(passage.language, text), ""
        while not line.is_done:
            if not ghost.strip():
                ghost, waited_ms = ask(above + line.left, line.right + passage.below)
                tally.spend(waited_ms)
                tally.requests.append(_judged(passage.language, line, ghost, waited_ms))
            next_key()
            if taken := to_accept(ghost, line.wanted):
                line.insert(taken)
                tally.accepts.append(len(taken))
            else:
                taken = line.press()
            # Typing along a suggestion keeps the rest of it in sight.
            ghost = ghost[len(taken) :] if ghost.startswith(taken) else ""
        above += f"{text}\n"
    return tally


def _judged(language: str, line: Line, text: str, waited_ms: float) -> Request:
    is_shown = bool(text.strip())
    return Request(
        waited_ms,
        is_shown,
        starts_wrongly=is_shown and not to_accept(text, line.wanted),
        unbalances=is_shown and unbalances(language, line.left, text, line.right),
    )

"""The default gate. It shows the length that saves the most keys, less the attention that it costs.

A suggestion that is all right costs one key. Any other costs a key for each right line, and then
for each right word. So it can pay to stop before a doubtful word, and offer the rest next.
"""

import re
from dataclasses import dataclass

from ghostfill.engine.core.calibration import Calibration
from ghostfill.engine.core.gate import Decision
from ghostfill.engine.core.suggestion import Signals, Word, WordKind

# The costs are in keys. Each accept takes a press, and reading up to where the text is right.
_ACCEPTING = 2.5
# Reading a wrong first word, any other wrong word, and a made-up member that looks real.
_DISTRACTION, _WRONG_WORD, _MISLEADING = 0.7, 0.05, 4.0
# Typing the start of a hidden word, until the model is sure of it.
_SETTLING = 2.5
# What it is worth to see that nothing is missing from the gap, or from the line. These let a
# sure text of one character show, or of two.
_FINISHING, _FINISHING_LINE = 1.7, 0.8
_INDENTATION = re.compile(rb"(?<=\n)[ \t]+")


@dataclass(frozen=True)
class _Step:
    """One word, as the user would take it."""

    word: Word
    # That the text is right up to its end.
    chance: float
    keys_to_type: int
    ends_line: bool


@dataclass(frozen=True)
class ExpectedGainGate:
    calibration: Calibration = Calibration()  # noqa: RUF009 - it is frozen

    def judge(self, text: bytes, signals: Signals) -> Decision:
        if not text.strip():
            return Decision(True, 1.0)
        steps = self._steps(text, signals.words)
        # From the end backwards: what the rest is worth, once the words before it are taken.
        worth, last = [0.0] * (len(steps) + 1), None
        for first in reversed(range(len(steps))):
            given, step = steps[first - 1].chance if first else 1.0, steps[first]
            gain, last = _best_end(steps[first:], given, worth[first + 1 :])
            # A doubtful word is not lost by hiding it: its first letter usually settles the doubt.
            settled = _best_end(steps[first:], step.chance, worth[first + 1 :])[0] - _SETTLING
            if_hidden = step.chance / given * max(settled, worth[first + 1])
            worth[first], last = (gain, last) if gain > if_hidden else (if_hidden, None)
        acceptance = steps[0].chance if steps else None
        if last is None:
            can_end = not steps or any(each.word.kind & WordKind.CAN_END for each in steps)
            return Decision(False, acceptance or 0.0, 0, "unsure" if can_end else None, acceptance)
        end, chance = steps[last].word.end, steps[last].chance
        if any(each.word.kind & WordKind.CAN_END for each in steps[last + 1 :]):
            return Decision(True, chance, end, "unsure", acceptance)
        return Decision(True, chance, end if text[end:].strip() else None, None, acceptance)

    def _steps(self, text: bytes, words: tuple[Word, ...]) -> list[_Step]:
        steps, start = [], 0
        for word, chance in zip(words, self.calibration.chances(text, words), strict=True):
            typed = _INDENTATION.sub(b"", text[start : word.end])
            steps.append(
                _Step(word, max(chance, 1e-30), len(typed), text.startswith(b"\n", word.end))
            )
            start = word.end
        return steps


def _best_end(steps: list[_Step], given: float, worth: list[float]) -> tuple[float, int | None]:
    """The expected gain and last word of the best suggestion, where `given` counts as certain."""
    best: tuple[float, int | None] = 0.0, None
    # The expected gain from the cases in which a word so far is wrong.
    otherwise = -_DISTRACTION * (1 - steps[0].chance / given)
    before, typed, lines, words = 1.0, 0, 0, 0
    for at, step in enumerate(steps):
        chance, kind = step.chance / given, step.word.kind
        otherwise += (before - chance) * (typed - _ACCEPTING * (lines + words))
        otherwise -= (1 - chance) * (_MISLEADING if kind & WordKind.UNKNOWN_MEMBER else _WRONG_WORD)
        before, typed = chance, typed + step.keys_to_type
        lines, words = (lines + 1, 0) if step.ends_line else (lines, words + 1)
        if kind & WordKind.CAN_END:
            accepts = lines + words if kind & WordKind.CLOSED else 1
            finish = _FINISHING if kind & WordKind.FINISHES else _FINISHING_LINE * step.ends_line
            rest = worth[at] + finish
            gain = otherwise + chance * (typed - _ACCEPTING * accepts + rest)
            best = (gain, at) if gain >= best[0] else best
    return best

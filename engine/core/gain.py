"""The default gate. It shows the length that saves the most keys, less the attention that it costs.

A suggestion that is all right takes one accept. Any other takes one for each right line, and then
for each right word. So it can pay to stop before a doubtful word, and offer the rest next.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ghostfill.engine.core.calibration import Calibration
from ghostfill.engine.core.gate import Decision
from ghostfill.engine.core.suggestion import Signals, Word, WordKind

# The costs are in keys. Each accept takes a press, and reading up to where the text is right.
_ACCEPTING = 1.6
# The cost of reading a wrong first word, and of a made-up member that looks real.
_DISTRACTION, _MISLEADING = 1.75, 2.0
# The cost of typing the start of a hidden word, until the model is sure of it.
_SETTLING = 3.5
# Not every editor can accept one line, so each further line must be this likely after the last.
_LEAST_FURTHER_LINE = 0.2
# A very short text saves little. It is still shown if it is this sure, and leaves nothing missing.
_SURE = 0.85
# An offer of at most so many keys that only opens something, as `print()` does, is a stub.
_STUB_KEYS = 8
# A later suggestion is planned only this far, which keeps the work linear.
_HORIZON_WORDS = 48
_INDENTATION = re.compile(rb"(?<=\n)[ \t]+")


class _WordStep(NamedTuple):
    """One word, as the user would take it."""

    word: Word
    # The chance that the text is right up to this word's end.
    chance: float
    keys_to_type: int
    ends_line: bool

    @property
    def can_end(self) -> bool:
        return bool(self.word.kind & WordKind.CAN_END)


@dataclass(frozen=True)
class ExpectedGainGate:
    calibration: Calibration = field(default_factory=Calibration)
    # It plans with each chance raised to this power. Over 1, its text is shorter and surer.
    caution: float = 1.0
    # It shows no text that is less likely than this to be all right.
    least_chance: float = 0.0
    # If set, what is shown goes on for as long as it is this likely, whatever that saves.
    reach: float | None = None

    def judge(self, text: bytes, signals: Signals) -> Decision:
        if not text.strip():
            return Decision(True, 1.0)
        steps = self._steps(text, signals.words)
        acceptance = steps[0].chance if steps else None
        likely = (each for each in steps if each.chance >= self.least_chance)
        planned = [each._replace(chance=each.chance**self.caution) for each in likely]
        last = _best_first_end(planned)
        if (last := _sure_end(text, planned) if last is None else last) is None:
            is_unsure = not steps or any(each.can_end for each in steps)
            reason = "unsure" if is_unsure else None
            return Decision(False, acceptance or 0.0, 0, reason, acceptance)
        last = last if self.reach is None else max(last, _last_end(steps, self.reach))
        end, chance = steps[last].word.end, steps[last].chance
        if any(each.can_end for each in steps[last + 1 :]):
            return Decision(True, chance, end, "unsure", acceptance)
        return Decision(True, chance, end if text[end:].strip() else None, None, acceptance)

    def _steps(self, text: bytes, words: tuple[Word, ...]) -> list[_WordStep]:
        steps, start = [], 0
        for word, chance in zip(words, self.calibration.chances(text, words), strict=True):
            keys = len(_INDENTATION.sub(b"", text[start : word.end]))
            steps.append(
                _WordStep(word, max(chance, 1e-30), keys, text.startswith(b"\n", word.end))
            )
            start = word.end
        return steps


def _best_first_end(steps: list[_WordStep]) -> int | None:
    """Plans the suggestions that would cover the text, and returns the first one's last word."""
    # What the rest of the text is worth, once the words before it are taken.
    worth, last = [0.0] * (len(steps) + 1), None
    for first, step in reversed([*enumerate(steps)]):
        given = steps[first - 1].chance if first else 1.0
        end = first + _HORIZON_WORDS if first else len(steps)
        ahead, after = steps[first:end], worth[first + 1 : end + 1]
        gain, last = _best_end(ahead, given, after)
        # A doubtful word is not lost by hiding it: its first letter usually settles the doubt.
        settled = _best_end(ahead, step.chance, after)[0] - _SETTLING
        if_hidden = step.chance / given * max(settled, worth[first + 1])
        worth[first], last = (gain, last) if gain > if_hidden else (if_hidden, None)
    return last


def _best_end(steps: list[_WordStep], given: float, worth: list[float]) -> tuple[float, int | None]:
    """The expected gain and last word of the best suggestion, where `given` counts as certain."""
    best: tuple[float, int | None] = 0.0, None
    # The expected gain from the cases in which a word so far is wrong.
    otherwise = -_DISTRACTION * (1 - steps[0].chance / given)
    before, least, typed, lines, words, is_stub = 1.0, 0.0, 0, 0, 0, False
    for at, step in enumerate(steps):
        chance, kind = step.chance / given, step.word.kind
        if chance < least:
            break
        # This is negative where the right words are so short that taking them is no help.
        otherwise += (before - chance) * (typed - _ACCEPTING * (lines + words))
        otherwise -= (1 - chance) * _MISLEADING * bool(kind & WordKind.UNKNOWN_MEMBER)
        before, typed, words = chance, typed + step.keys_to_type, words + 1
        if step.ends_line:
            least, lines, words = chance * _LEAST_FURTHER_LINE, lines + 1, 0
        if kind & WordKind.CAN_END:
            accepts = lines + words if kind & WordKind.CLOSED else 1
            gain = otherwise + chance * (typed - _ACCEPTING * accepts + worth[at])
            if gain >= best[0]:
                best, is_stub = (gain, at), bool(kind & WordKind.OPENS) and typed <= _STUB_KEYS
    # A stub is hidden, and not cut shorter: that would make it no more whole.
    return (0.0, None) if is_stub else best


def _last_end(steps: list[_WordStep], least: float) -> int:
    ends = (at for at, each in enumerate(steps) if each.can_end and each.chance >= least)
    return max((at for at in ends if not steps[at].word.kind & WordKind.OPENS), default=0)


def _sure_end(text: bytes, steps: list[_WordStep]) -> int | None:
    """The first word that finishes the gap, or the line with more than a lone punctuation mark."""
    for at, step in enumerate(steps):
        is_mark = step.word.end == 1 and not text[:1].isalnum()
        is_last = step.word.kind & WordKind.FINISHES or (step.ends_line and not is_mark)
        if is_last and step.can_end and step.chance >= _SURE:
            return at
    return None

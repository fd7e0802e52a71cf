"""The self-check's trivial prompts, which any working model can complete."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ghostfill.engine.model.backend import Backend, Logits, Span, Tokens
from ghostfill.engine.model.fim import FimFormat

_CODE = b'def area(w, h):\n\treturn w * h  # "m2", [1.5]\n'
# Any model, of code or not, can continue these.
_PATTERNS = (
    (b"1, 2, 3, 4, 5, 6,", b" 7, 8"),
    (b"alpha beta gamma alpha beta gamma alpha", b" beta gamma"),
)
# The lines above, the start of the cursor's line, the gap, and the suffix.
_GAPS = (
    (b"import os\n", b"days = [1, 2,", b" 3", b", 4, 5]\nprint(days)\n"),
    (b"import sys\n", b"import", b" math", b"\n\nprint(math.sqrt(2))\n"),
    (b"def add(a, b):\n", b"    return a", b" +", b" b\n\nprint(add(1, 2))\n"),
)
# Mean log-probabilities. A healthy small model is above -1, and noise is near -11.
LEAST_SENSE = -4.0
# Between a GPU and the CPU, rounding moves less than a tenth of the probability.
_MOST_DISAGREEMENT = 0.4


@dataclass(frozen=True)
class ProbeResult:
    """The log-probabilities before each token of a text, and their mean for those tokens."""

    rows: list[Logits]
    mean: float

    @property
    def is_finite(self) -> bool:
        return not np.isnan(self.mean)

    @property
    def makes_sense(self) -> bool:
        return self.mean > LEAST_SENSE

    def agrees_with(self, other: "ProbeResult") -> bool:
        moved = np.abs(np.exp(self.rows) - np.exp(other.rows)).sum(axis=1) / 2
        return bool(moved.mean() < _MOST_DISAGREEMENT)


def round_trips(backend: Backend) -> bool:
    return backend.vocabulary.round_trips(_CODE)


def read_patterns(backend: Backend, start: Tokens) -> ProbeResult:
    encode = backend.vocabulary.encode
    return _read(backend, (((*start, *encode(a)), tuple(encode(b))) for a, b in _PATTERNS))


def read_gaps(backend: Backend, fim: FimFormat, *, is_anchored: bool) -> ProbeResult:
    """Score the right text for each gap, followed by the end token."""

    def encode(text: bytes) -> Tokens:
        return tuple(backend.vocabulary.encode(text))

    def prompt(above: bytes, typed: bytes, suffix: bytes) -> Tokens:
        head = encode(above if is_anchored else above + typed)
        return fim.frame(head, encode(suffix)) + encode(typed if is_anchored else b"")

    cases = ((prompt(above, typed, suffix), encode(gap)) for above, typed, gap, suffix in _GAPS)
    return _read(backend, cases, must_end=True)


def with_markers_moved(fim: FimFormat, order: tuple[int, int, int]) -> FimFormat:
    prefix, suffix, middle = ((fim.prefix, fim.suffix, fim.middle)[at] for at in order)
    return replace(fim, prefix=prefix, suffix=suffix, middle=middle)


def _read(
    backend: Backend, cases: Iterable[tuple[Tokens, Tokens]], *, must_end: bool = False
) -> ProbeResult:
    rows, scores = [], []
    for prompt, text in cases:
        tokens = prompt + (text if must_end else text[:-1])
        span = Span(0, 0, tokens, outputs=len(tokens) - len(prompt) + 1)
        logits = backend.evaluate([span], may_interrupt=False) or []
        backend.truncate(0, 0)
        with np.errstate(invalid="ignore"):
            found = [each - np.logaddexp.reduce(each) for each in logits]
        scores += [row[token] for row, token in zip(found, text, strict=False)]
        scores += [found[-1][backend.vocabulary.end_tokens].max()] * must_end
        rows += found
    return ProbeResult(rows, float(np.mean(scores)))

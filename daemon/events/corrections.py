"""Each user's correction to the gate's predictions, learnt from the outcomes in the log."""

import contextlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.events.files import log_files
from ghostfill.daemon.events.reader import UNREADABLE, decoder_of, read_lines
from ghostfill.daemon.events.schema import Record
from ghostfill.engine.core.calibration import logit, sigmoid

# About a day's typing. Neighbouring keystrokes tell much the same, so the prior is strong.
_REMEMBERED = 4000
_PRIOR_PRECISION = 40.0
_LARGEST_OFFSET = 1.0
# The offset is part of the suggestion cache's key, so it changes seldom and in steps.
_REFIT_EVERY = 100
_FILES_READ = 2
_USERS_AND_MODELS = 256

# A user, a model, the chance of a first word before any correction, and whether it was right.
Label = tuple[str | None, str, float, bool]


@dataclass
class _History:
    samples: deque[tuple[float, bool]] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    unfitted: int = 0
    offset: float = 0.0


class Corrections:
    def __init__(self) -> None:
        self._histories = LRUCache[tuple[str | None, str], _History](_USERS_AND_MODELS)

    def note(self, user: str | None, model: str, chance: float, was_right: bool) -> None:
        history = self._histories.setdefault((user, model), _History())
        history.samples.append((logit(chance), was_right))
        history.unfitted += 1

    def offset(self, user: str | None, model: str) -> float:
        """What to add to the log-odds that this user wants a first word from this model."""
        history = self._histories.get((user, model)) or _History()
        if history.unfitted >= _REFIT_EVERY:
            history.offset, history.unfitted = _fit(history.samples), 0
        return history.offset


def logged_labels(folder: Path) -> Iterator[Label]:
    """From the latest files. An unreadable log only costs the correction."""
    decode = decoder_of(Record)
    with contextlib.suppress(UserError):
        for path in log_files(folder)[-_FILES_READ:]:
            for line in (each for _, each in read_lines(path) if b'"right_words"' in each):
                with contextlib.suppress(*UNREADABLE):
                    record = decode(line)
                    outcome = record.event.outcome
                    if outcome and outcome.uncorrected is not None:
                        yield (
                            record.user,
                            outcome.model,
                            outcome.uncorrected,
                            outcome.right_words > 0,
                        )


def _fit(samples: deque[tuple[float, bool]]) -> float:
    """Newton's method, with a Gaussian prior that pulls towards no correction."""
    offset = 0.0
    for _ in range(3):
        slope, curvature = -_PRIOR_PRECISION * offset, _PRIOR_PRECISION
        for log_odds, was_right in samples:
            chance = sigmoid(log_odds + offset)
            slope, curvature = slope + was_right - chance, curvature + chance * (1 - chance)
        offset = min(max(offset + slope / curvature, -_LARGEST_OFFSET), _LARGEST_OFFSET)
    return round(offset, 1)

"""Searching a row's id, path, cursor line and suggestion, in any letter case."""

import re
import time

import numpy as np

from ghostfill.daemon.dashboard.index import LogIndex
from ghostfill.daemon.dashboard.texts import text_of
from ghostfill.daemon.events.columns import Numbers
from ghostfill.daemon.events.schema import ABANDONED

_BLOCK_ROWS = 2000
# A shorter text is in many ids by chance.
_LEAST_OF_ID = 8
_UNKNOWN, _MATCH, _OTHER = range(3)


class UnfinishedError(Exception):
    def __init__(self, progress: float) -> None:
        super().__init__()
        self.progress = progress


class Search:
    """It remembers each row's verdict, so it can go on where time ran out."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.wanted = text.strip().lower()
        # JSON escapes no part of a word, so most records need no decoding.
        self._word = max(re.findall(rb"\w+", self.wanted.encode()), key=len, default=b"")
        self._verdicts = np.zeros(0, np.uint8)
        self._follow_ups = 0

    def first_matches(self, index: LogIndex, rows: Numbers, most: int, deadline: float) -> Numbers:
        if not self.wanted:
            return rows[:most]
        verdicts = np.pad(self._verdicts, (0, len(index.rows) - len(self._verdicts)))
        # Their text may have grown since.
        verdicts[index.follow_ups["row"][self._follow_ups :]] = _UNKNOWN
        self._verdicts, self._follow_ups = verdicts, len(index.follow_ups)
        found, start = 0, 0
        while start < len(rows) and found < most:
            block, start = rows[start : start + _BLOCK_ROWS], start + _BLOCK_ROWS
            if len(unknown := block[verdicts[block] == _UNKNOWN]):
                if time.monotonic() > deadline:
                    raise UnfinishedError(start / (len(rows) + _BLOCK_ROWS))
                verdicts[unknown] = self._judge(index, unknown)
            found += int((verdicts[block] == _MATCH).sum())
        return np.compress(verdicts[rows[:start]] == _MATCH, rows[:start])[:most]

    def _judge(self, index: LogIndex, numbers: Numbers) -> list[int]:
        rows = index.rows[numbers]
        each_row = zip(numbers.tolist(), rows["grown"].tolist(), index.lines_at(rows), strict=True)
        return [
            _MATCH
            if (grown >= 0 or self._word in line.lower()) and self._matches(index, number, line)
            else _OTHER
            for number, grown, line in each_row
        ]

    def _matches(self, index: LogIndex, number: int, line: bytes) -> bool:
        found = text_of(index, number, line)
        answered, own_id = found.answered, found.answered.completion_id.lower()
        if self.wanted == own_id or (len(self.wanted) >= _LEAST_OF_ID and self.wanted in own_id):
            return True
        path = (answered.segments and answered.segments.filepath) or ""
        # Each key leaves such a request, so they would bury the ones that were answered.
        is_seen = answered.silence not in ABANDONED
        return is_seen and self.wanted in f"{path}\n{found.line}{found.text}".lower()

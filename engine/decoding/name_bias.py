"""Steering every name towards those that the file or related files have. It forbids nothing."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from ghostfill.engine.decoding.processors import LogitsProcessor
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary

# Added to the log-probability of a token that starts an unknown name, and of one that makes the
# name before it unknown.
_STARTS_UNKNOWN, _TURNS_UNKNOWN = -0.6, -1.0
# Less likely tokens are not worth looking up.
_LEAST_LOGPROB = -5.0
_LOOKBEHIND_TOKENS, _RECENT_BYTES = 48, 3000
_NAME = re.compile(rb"[A-Za-z_]\w*")
_MORE = re.compile(rb"\w*")
_WORD_BYTES = bytes(each for each in range(128) if _MORE.fullmatch(bytes([each])))


class NameBias(LogitsProcessor):
    def __init__(self, names: Sequence[bytes], prefix: bytes, vocabulary: Vocabulary) -> None:
        """`names` are sorted. They may be older than the end of `prefix`."""
        self._names = names
        self._recent = prefix[-_RECENT_BYTES:].rstrip(_WORD_BYTES)
        self._vocabulary = vocabulary

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        tail = self._vocabulary.decode(tokens.last(_LOOKBEHIND_TOKENS))
        before = tail.rstrip(_WORD_BYTES)
        typed, recent = tail[len(before) :], self._recent + before
        likely = scores.likely[scores.likely_scores > _LEAST_LOGPROB].tolist()
        if len(likely) < 2 or typed[:1].isdigit() or not self._is_known(typed, False, recent):
            return scores
        bias = {
            e: b for e in likely if (b := self._bias(typed, self._vocabulary.pieces[e], recent))
        }
        if not bias:
            return scores
        found, added = np.fromiter(bias, np.intp), np.fromiter(bias.values(), np.float32)
        plain = scores.of(found)
        total = math.log1p(np.exp(plain) @ np.expm1(added))
        return scores.changed(found, plain + added - total, -total)

    def _bias(self, typed: bytes, piece: bytes, recent: bytes) -> float:
        if typed:
            rest = piece.lstrip(_WORD_BYTES)
            name = typed + piece[: len(piece) - len(rest)]
            if not self._is_known(name, bool(rest) or not piece, recent):
                return _TURNS_UNKNOWN
            piece = rest
        new = _NAME.search(piece)
        is_known = not new or self._is_known(new[0], new.end() < len(piece), recent)
        return 0.0 if is_known else _STARTS_UNKNOWN

    def _is_known(self, name: bytes, is_whole: bool, recent: bytes) -> bool:
        """Whether it is a name, or else the start of one."""
        at = bisect_left(self._names, name)
        nearest = self._names[at] if at < len(self._names) else b""
        if nearest == name if is_whole else nearest.startswith(name):
            return True
        return name in recent and (not is_whole or name in _NAME.findall(recent))

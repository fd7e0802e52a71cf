"""Steering the name after a dot towards members that exist. It biases, and forbids nothing.

Probability only moves between member names, so a dot becomes neither likelier nor less likely.
"""

import math
import re

import numpy as np

from ghostfill.engine.core.members import Members
from ghostfill.engine.decoding.processors import LogitsProcessor
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text.utf8 import is_word_byte

# Added to the log-probability of a token that leads to a member in the editor's list, to one in
# the index's list for the receiver, and to no name that is known at all.
_LISTED_BY_EDITOR = math.log(1000)
_LISTED_BY_INDEX = math.log(3)
_UNKNOWN = math.log(0.25)
# Less likely tokens are not worth looking up.
_LEAST_LOGPROB = -7.0
_LOOKBEHIND_TOKENS = 12
_ACCESS = re.compile(rb"(?:\b([A-Za-z_]\w*)|[)\]])(?:\??\.(\w*))?\Z")
_NAME = re.compile(rb"\w*")


class MemberBias(LogitsProcessor):
    def __init__(self, members: Members, gap: Gap, vocabulary: Vocabulary) -> None:
        self._members = members
        self._gap = gap
        self._vocabulary = vocabulary
        self._up_to_dot = gap.line[: gap.line.rfind(b".")] if members.at_cursor else None

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        tail = self._vocabulary.decode(tokens.last(_LOOKBEHIND_TOKENS))
        line = tail.rpartition(b"\n")[2]
        bias: dict[int, float] = {}
        if (access := _ACCESS.search(line)) and access[2] is not None:
            before = line[: access.start(2) - 1]
            bias |= self._bias(access[1], before, b"", access[2], scores)
        # Most tokenizers put a dot and the start of the name after it in one token.
        if receiver := _ACCESS.search(line.rpartition(b".")[2]):
            bias = self._bias(receiver[1], line, b".", b"", scores) | bias
        if not any(bias.values()):
            return scores
        found, added = np.fromiter(bias, np.intp), np.fromiter(bias.values(), np.float32)
        biased = (plain := scores.of(found)) + added
        shift = np.logaddexp.reduce(plain) - np.logaddexp.reduce(biased)
        return scores.changed(found, biased + shift)

    def _bias(
        self, receiver: bytes | None, before: bytes, dot: bytes, typed: bytes, scores: Scores
    ) -> dict[int, float]:
        """For the tokens that write `dot`, and go on with a name that starts with `typed`."""
        members, vocabulary = self._members, self._vocabulary
        bias = {}
        for token in scores.likely[scores.likely_scores > _LEAST_LOGPROB].tolist():
            piece = vocabulary.pieces[token]
            if not dot or (piece.startswith(dot) and is_word_byte(piece, len(dot))):
                bias[token] = 0.0 if self._is_known(typed, piece[len(dot) :]) else _UNKNOWN
        if self._is_at_cursor(before):
            names, gain = members.at_cursor, _LISTED_BY_EDITOR
        else:
            names, gain = members.by_receiver.get(receiver or b"", ()), _LISTED_BY_INDEX
        if typed in names:
            bias |= {each: gain for each in bias if not is_word_byte(vocabulary.pieces[each], 0)}
        for name in (each for each in names if each.startswith(typed)):
            starts = vocabulary.starts_of(dot + name[len(typed) :])
            bias |= {each: gain for each in starts if vocabulary.pieces[each] != dot}
        return bias

    def _is_at_cursor(self, before: bytes) -> bool:
        known = self._up_to_dot
        return known is not None and (known.endswith(before) or before.endswith(known))

    def _is_known(self, typed: bytes, piece: bytes) -> bool:
        more = found[0] if (found := _NAME.match(piece)) else b""
        if not (self._members.workspace and typed + more):
            return True
        return self._members.knows(typed + more, self._gap, is_whole=more != piece or not piece)

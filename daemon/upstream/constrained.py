"""Constrained decoding over an upstream's token stream.

The upstream cannot be masked. When the constraint rejects a token, the stream is closed, the best
allowed alternative replaces the token, and a new stream continues from there.
"""

import contextlib
import math
import re
from functools import partial
from typing import Any

from ghostfill.daemon.upstream import bodies
from ghostfill.daemon.upstream.chunks import Chunk
from ghostfill.daemon.upstream.client import Stream
from ghostfill.daemon.upstream.discovery import Engine, Upstream
from ghostfill.engine.core.completion import FinishReason, TokenScore
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.model.fim import is_marker
from ghostfill.engine.scheduling.steps import run_inline
from ghostfill.grammars.text.utf8 import is_word_byte

_TOP_LOGPROBS = 10
_MAX_STREAMS = 5
# Matches from a safe token boundary: the last word, run of punctuation, or whitespace.
_LAST_PIECE = re.compile(
    rb"(?:(?: ?[!-/:-@\[-`{-~]{1,3}|[ \t])?[A-Za-z]{1,24}| ?[!-/:-@\[-`{-~]{1,4}|[ \t]{1,64})\Z"
)


def typed_piece(upstream: Upstream, line: bytes) -> bytes:
    """Return the end of the line to regenerate, for token healing."""
    found = _LAST_PIECE.search(line[-80:]) if upstream.engine is not Engine.OTHER else None
    return found.group() if found else b""


class ConstrainedStream:
    def __init__(
        self,
        stream: Stream,
        upstream: Upstream,
        fields: dict[str, Any],
        decoder: ConstrainedDecoder,
    ) -> None:
        self.scores: list[TokenScore] = []
        self._stream = stream
        self._upstream = upstream
        self._fields = fields
        self._decoder = decoder
        self._written = b""
        # The typed text that token healing has yet to regenerate.
        self._unhealed = b""

    async def run(self, prompt: str, typed: bytes, max_tokens: int) -> None:
        self._unhealed = typed
        for _ in range(_MAX_STREAMS):
            if (room := max_tokens - len(self.scores)) <= 0:
                self._decoder.finish_reason = FinishReason.TOKEN_LIMIT
                return
            body = self._fields | bodies.starting_with(self._upstream, self._unhealed)
            body |= {"max_tokens": room + len(self._unhealed), "logprobs": _TOP_LOGPROBS}
            await self._read_stream(body | {"prompt": prompt + self._written.decode()}, max_tokens)
            if not self._decoder.is_running:
                return
        self._decoder.finish_reason = FinishReason.BLOCKED

    async def _read_stream(self, body: dict[str, Any], max_tokens: int) -> None:
        """Read until generation ends, or a token is replaced and a new stream is needed."""
        decoder, ending = self._decoder, Chunk()
        async with contextlib.aclosing(self._stream("/completions", body)) as stream:
            async for chunk in stream:
                if chunk.text and not (self._take(chunk) and decoder.is_running):
                    return
                # The end token has no text, and may arrive before the event with the finish reason.
                ending = Chunk() if chunk.text else chunk if chunk.top_logprobs else ending
                if chunk.finish == "length" or len(self.scores) >= max_tokens:
                    decoder.finish_reason = FinishReason.TOKEN_LIMIT
                    return
                if chunk.finish:
                    self._take(ending)
                    return

    def _take(self, chunk: Chunk) -> bool:
        """Feed one token to the decoder. Return False unless it was accepted as generated."""
        own = (_unmarked(chunk.text), chunk.logprob)
        top_logprobs = [(_unmarked(p), s) for p, s in chunk.top_logprobs if p != chunk.text]
        if self._unhealed:
            return self._heal(own, top_logprobs)
        ranked = [own, *(each for each in top_logprobs if each[0] != own[0])]
        end_score = max((score for piece, score in ranked if not piece), default=-math.inf)
        self._decoder.note_end_score(end_score)
        rank = run_inline(self._decoder.take_first(ranked, partial(_mass, ranked)))
        if rank is not None and ranked[rank][0]:
            self._note(*ranked[rank], chunk)
        return rank == 0

    def _heal(self, own: tuple[bytes, float], top_logprobs: list[tuple[bytes, float]]) -> bool:
        unhealed = self._unhealed
        if own[0] and unhealed.startswith(own[0]) and own[0] != unhealed:
            self._written, self._unhealed = self._written + own[0], unhealed[len(own[0]) :]
            return True
        covering = [each for each in (own, *top_logprobs) if each[0].startswith(unhealed)]
        # Renormalise: the logprobs predate the forced prefix, so matching tokens may be rare.
        total = math.log(sum(math.exp(score) for _, score in covering) or 1.0)
        allowed = (each for each in covering if self._decoder.allows(each[0][len(unhealed) :]))
        piece, score = next(allowed, (unhealed, total))
        self._written, self._unhealed = self._written + unhealed, b""
        if overhang := piece[len(unhealed) :]:
            rests = {each[len(unhealed) :]: logprob - total for each, logprob in covering}
            mass = partial(_mass, list(rests.items()))
            run_inline(self._decoder.append(overhang, score - total, mass))
            self._note(overhang, score - total, Chunk())
        return piece == own[0]

    def _note(self, piece: bytes, score: float, chunk: Chunk) -> None:
        self._written += piece
        self.scores.append(TokenScore(piece, score, chunk.top_logprobs))


def _mass(ranked: list[tuple[bytes, float]], start: bytes) -> float:
    """The probability of the tokens with this start or, given none, of those that end a word."""
    fitting = (s for p, s in ranked if (p.startswith(start) if start else not is_word_byte(p, 0)))
    return sum(map(math.exp, fitting))


def _unmarked(piece: bytes) -> bytes:
    return b"" if is_marker(piece.decode()) else piece

"""Holding an upstream's stream to the constraint.

A refused token has been generated already. So the stream is dropped, the best allowed rival takes
that token's place, and a new stream goes on from there.
"""

import contextlib
import math
import re
from typing import Any

from ghostfill.daemon.upstream import bodies
from ghostfill.daemon.upstream.client import Chunk, UpstreamClient
from ghostfill.daemon.upstream.discovery import Engine, Upstream
from ghostfill.engine.core.completion import FinishReason, TokenScore
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.model.fim import is_marker
from ghostfill.engine.scheduling.steps import run_inline

_TOP_LOGPROBS = 10
_STREAMS = 5
# Where a tokenizer is sure to have cut: before the last word, run of punctuation, or indentation.
_LAST_PIECE = re.compile(
    rb"(?:(?: ?[!-/:-@\[-`{-~]{1,3}|[ \t])?[A-Za-z]{1,24}| ?[!-/:-@\[-`{-~]{1,4}|[ \t]{1,64})\Z"
)


def typed_piece(upstream: Upstream, line: bytes) -> bytes:
    """The end of the line, for the model to write again in its own tokens."""
    found = _LAST_PIECE.search(line[-80:]) if upstream.engine is not Engine.OTHER else None
    return found.group() if found else b""


class Filling:
    def __init__(
        self,
        client: UpstreamClient,
        upstream: Upstream,
        fields: dict[str, Any],
        decoder: ConstrainedDecoder,
    ) -> None:
        self.scores: list[TokenScore] = []
        self._client = client
        self._upstream = upstream
        self._fields = fields
        self._decoder = decoder
        self._written = b""
        # What the model has yet to write again of the typed text.
        self._owed = b""

    async def run(self, prompt: str, typed: bytes, max_tokens: int) -> None:
        self._owed = typed
        for _ in range(_STREAMS):
            if (room := max_tokens - len(self.scores)) <= 0:
                self._decoder.finish_reason = FinishReason.TOKEN_LIMIT
                return
            body = self._fields | bodies.starting_with(self._upstream, self._owed)
            body |= {"max_tokens": room + len(self._owed), "logprobs": _TOP_LOGPROBS}
            await self._follow(body | {"prompt": prompt + self._written.decode()}, max_tokens)
            if not self._decoder.is_running:
                return
        self._decoder.finish_reason = FinishReason.BLOCKED

    async def _follow(self, body: dict[str, Any], max_tokens: int) -> None:
        """Until the text is over, or has left the stream's path."""
        decoder, ending = self._decoder, Chunk()
        async with contextlib.aclosing(self._client.stream("/completions", body)) as stream:
            async for chunk in stream:
                if chunk.text and not (self._take(chunk) and decoder.is_running):
                    return
                # The end token has no text, and may come ahead of the event that says so.
                ending = Chunk() if chunk.text else chunk if chunk.top_logprobs else ending
                if chunk.finish == "length" or len(self.scores) >= max_tokens:
                    decoder.finish_reason = FinishReason.TOKEN_LIMIT
                    return
                if chunk.finish:
                    self._take(ending)
                    return

    def _take(self, chunk: Chunk) -> bool:
        """False if a rival took its place."""
        own = (_unmarked(chunk.text), chunk.logprob)
        top_logprobs = [
            (_unmarked(piece), score) for piece, score in chunk.top_logprobs if piece != chunk.text
        ]
        if self._owed:
            return self._heal(own, top_logprobs)
        ranked = [own, *(each for each in top_logprobs if each[0] != own[0])]
        self._decoder.note_end_score(
            max((s for piece, s in ranked if not piece), default=-math.inf)
        )
        rank = run_inline(self._decoder.take_first(ranked))
        if rank is not None and ranked[rank][0]:
            self._note(*ranked[rank], chunk)
        return rank == 0

    def _heal(self, own: tuple[bytes, float], top_logprobs: list[tuple[bytes, float]]) -> bool:
        owed = self._owed
        if own[0] and owed.startswith(own[0]) and own[0] != owed:
            self._written, self._owed = self._written + own[0], owed[len(own[0]) :]
            return True
        covering = [each for each in (own, *top_logprobs) if each[0].startswith(owed)]
        # Log-probabilities come from before the forcing, which hides the rivals of a rare token.
        total = math.log(sum(math.exp(score) for _, score in covering) or 1.0)
        allowed = (each for each in covering if self._decoder.allows(each[0][len(owed) :]))
        piece, score = next(allowed, (owed, total))
        self._written, self._owed = self._written + owed, b""
        if overhang := piece[len(owed) :]:
            run_inline(self._decoder.append(overhang, score - total))
            self._note(overhang, score - total, Chunk())
        return piece == own[0]

    def _note(self, piece: bytes, score: float, chunk: Chunk) -> None:
        self._written += piece
        self.scores.append(TokenScore(piece, score, chunk.top_logprobs))


def _unmarked(piece: bytes) -> bytes:
    return b"" if is_marker(piece.decode()) else piece

"""Bookkeeping for the model's KV state, so that no token is evaluated twice without need."""

from dataclasses import dataclass

from ghostfill.engine.decoding.sampling import log_probabilities
from ghostfill.engine.model.backend import Backend, Logits, Tokens
from ghostfill.engine.recent import Recent

# Healing and the next key go back over recent steps. An entry takes about half a megabyte.
_REMEMBERED_LOGITS = 32


@dataclass(frozen=True)
class Progress:
    reused: int
    evaluated: int
    # None while more chunks are to come.
    logits: Logits | None


class KvState:
    def __init__(self, backend: Backend, chunk_tokens: int) -> None:
        self._backend = backend
        self._chunk_tokens = chunk_tokens
        self._owner: str | None = None
        self._tokens: Tokens = ()
        self._logits = Recent[tuple[str, Tokens], Logits](_REMEMBERED_LOGITS)

    def advance(self, caller: str, wanted: Tokens) -> Progress:
        """Evaluate at most one chunk towards the logits that follow `wanted`."""
        if (known := self._logits.get((caller, wanted))) is not None:
            return Progress(len(wanted), 0, known)
        held = self._tokens if caller == self._owner else ()
        # The last token is always evaluated, since its logits are not kept.
        reused = _shared_tokens(held, wanted[:-1])
        # After a failure the backend's state is unknown, and none of it is trusted.
        self._owner = None
        if reused < len(held) or not held:
            reused = self._backend.truncate(reused)
        end = min(reused + self._chunk_tokens, len(wanted))
        logits = self._backend.evaluate(wanted[reused:end], reused, want_logits=end == len(wanted))
        self._owner, self._tokens = caller, wanted[:end]
        if logits is not None:
            logits = log_probabilities(logits)
            self._logits.put((caller, wanted), logits)
        return Progress(reused, end - reused, logits)


def _shared_tokens(held: Tokens, wanted: Tokens) -> int:
    pairs = enumerate(zip(held, wanted, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(len(held), len(wanted)))

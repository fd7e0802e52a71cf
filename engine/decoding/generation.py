"""One completion being written: it says which tokens it wants evaluated, and takes the logits."""

import heapq
import math
import re
from dataclasses import dataclass

from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.healing import heal
from ghostfill.engine.decoding.prompt import Prompt
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.decoding.steps import Need, Steps
from ghostfill.engine.model.backend import Logits
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.request import Doubt, Halt
from ghostfill.grammars.constraint import END, Constraint

# In place of a refused token, anything less likely than this is noise.
_LEAST_SUBSTITUTE = math.log(1e-4)
_DOUBTS = 3
_ONE_WORD = re.compile(rb"\s*(?:\w*|\W)")
# A wrong first word makes the whole suggestion useless. Later ones are held to less.
_LATER_WORDS = 0.5
_LEAST_RIVAL = 0.005


@dataclass(frozen=True)
class Limits:
    max_tokens: int
    # Stop when the probability of all the text falls below this. Zero never stops.
    min_confidence: float


class Generation:
    def __init__(
        self,
        prompt: Prompt,
        vocabulary: Vocabulary,
        constraint: Constraint,
        sampler: Sampler,
        limits: Limits,
        drafter: Drafter | None,
    ) -> None:
        self.prompt = prompt
        self.halt: Halt | None = None
        self.trusted: int | None = None
        self.generated_tokens = 0
        self.rejected: list[bytes] = []
        self.end_scores: dict[int, float] = {}
        self._vocabulary = vocabulary
        self._constraint = constraint
        self._sampler = sampler
        self._limits = limits
        self._drafter = drafter
        self._confidence = 1.0
        self._doubts: list[Doubt] = []

    def doubts(self) -> tuple[Doubt, ...]:
        return tuple(heapq.nlargest(_DOUBTS, self._doubts, key=lambda doubt: doubt.chance))

    def steps(self) -> Steps[None]:
        tokens = self.prompt.tokens
        if self.prompt.healed and self._limits.max_tokens > 0:
            healed = yield from heal(self.prompt, self._vocabulary, self._sampler, self._allows)
            tokens += healed.tokens
            self._append(healed.overhang, healed.score)
        while self.halt is None and self._constraint.stop is None:
            if (room := self._limits.max_tokens - self.generated_tokens) <= 0:
                self.halt = Halt.TOKEN_LIMIT
                return
            guess = self._drafter and self._drafter.guess(tokens, room - 1)
            scores = yield Need(tokens, guess.draft if guess else ())
            ending = float(scores[self._vocabulary.end_tokens].max(initial=-math.inf))
            self.end_scores[len(self._constraint.text)] = ending
            token, score = self._choose(scores)
            if token is None:
                self.halt = Halt.BLOCKED
            elif piece := self._vocabulary.pieces[token]:
                tokens += (token,)
                self.generated_tokens += 1
                self._append(piece, score)
            else:
                self._doubt(END, score)
                self.halt = Halt.END_TOKEN
            if guess and self._drafter:
                goes_on = self.halt is None and self._constraint.stop is None
                self._drafter.learn(guess, is_hit=token == guess.first and goes_on)

    def _choose(self, scores: Logits) -> tuple[int | None, float]:
        """The token, and its log-probability among those that were not refused."""
        left = 1.0
        for rank, token in enumerate(self._sampler.order(scores)):
            if rank > 0 and scores[token] < _LEAST_SUBSTITUTE:
                break
            piece, chance = self._vocabulary.pieces[token], math.exp(scores[token])
            if self._constraint.allows(piece) if piece else self._constraint.allows_end():
                return token, float(scores[token]) - math.log(max(left, chance, 1e-9))
            self.rejected.append(piece)
            left -= chance
        return None, 0.0

    def _allows(self, piece: bytes) -> bool:
        is_allowed = self._constraint.allows(piece)
        if not is_allowed:
            self.rejected.append(piece)
        return is_allowed

    def _doubt(self, piece: bytes, score: float) -> None:
        if (chance := self._confidence * (1 - math.exp(score))) > _LEAST_RIVAL:
            self._doubts.append(Doubt(self._constraint.text + piece, chance))

    def _append(self, piece: bytes, score: float) -> None:
        if piece:
            self._doubt(piece, score)
        self._confidence *= math.exp(score)
        is_first_word = _ONE_WORD.fullmatch(self._constraint.text + piece[:1])
        if self._confidence < self._limits.min_confidence * (1 if is_first_word else _LATER_WORDS):
            self.halt, self.trusted = Halt.UNSURE, len(self._constraint.text)
        # Even an unsure piece tells whether the word before it is whole.
        self._constraint.append(piece)

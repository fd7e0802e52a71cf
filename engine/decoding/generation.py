"""The decoding loop for a gap in code: token healing, then one constrained token at a time."""

import math
from collections.abc import Iterator

import numpy as np

from ghostfill.engine.core.completion import FinishReason, TokenScore
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.healing import heal
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.model.backend import GarbageError, Tokens
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

# No code holds one token so many times in a row, so the model must be broken.
_MOST_REPEATS = 32
# Qwen has a token for each digit, and a null SHA-512 has 128 zeros.
_MOST_DIGITS = 129


class Generation:
    def __init__(
        self,
        prompt: Prompt,
        vocabulary: Vocabulary,
        decoder: ConstrainedDecoder,
        sampler: Sampler,
        drafter: Drafter,
    ) -> None:
        self.prompt = prompt
        self.generated_tokens = 0
        self.scores: list[TokenScore] = []
        self._vocabulary = vocabulary
        self._decoder = decoder
        self._sampler = sampler
        self._drafter = drafter

    def steps(self, max_tokens: int) -> Steps[None]:
        decoder, vocabulary, sampler = self._decoder, self._vocabulary, self._sampler
        tokens = self.prompt.string
        if max_tokens > 0:
            tokens += yield from self._heal()
        while decoder.is_running:
            if (room := max_tokens - self.generated_tokens) <= 0:
                decoder.finish_reason = FinishReason.TOKEN_LIMIT
                return
            logprobs = yield LogitsRequest(tokens, self._drafter.propose(tokens, room - 1))
            scores = sampler.process(tokens, logprobs)
            decoder.note_end_score(float(scores.of(vocabulary.end_tokens).max(initial=-math.inf)))
            token = yield from self._take_token(scores)
            if token is not None and vocabulary.pieces[token]:
                tokens += (token,)
                self.generated_tokens += 1
                self._refuse_repeats(tokens)
                sampler.accept(token)
                self.scores += sampler.report(logprobs, token, vocabulary)
            self._drafter.learn(token if decoder.is_running else None)

    def _heal(self) -> Steps[Tokens]:
        # Healing restricts the first token, which would override a positive `logit_bias`.
        if self._sampler.favours_tokens or not self.prompt.healed:
            return self.prompt.healed
        healed = yield from heal(self.prompt, self._vocabulary, self._sampler, self._decoder.allows)
        if healed.overhang and self._sampler.reports_scores:
            self.scores.append(TokenScore(healed.overhang, min(healed.score, 0.0)))
        yield from self._decoder.append(healed.overhang, healed.score)
        return healed.tokens

    def _take_token(self, scores: Scores) -> Steps[int | None]:
        offered: list[int] = []

        def ranked() -> Iterator[tuple[bytes, float]]:
            for token in self._sampler.tokens_in_order(scores):
                offered.append(token)
                yield self._vocabulary.pieces[token], scores[token]

        def mass(start: bytes) -> float:
            vocabulary, likely = self._vocabulary, scores.likely
            counts = (
                vocabulary.start_with(likely, start) if start else vocabulary.breaks_word[likely]
            )
            return float(np.exp(scores.likely_scores) @ counts)

        rank = yield from self._decoder.take_first(ranked(), mass)
        return None if rank is None else offered[rank]

    def _refuse_repeats(self, tokens: TokenString) -> None:
        is_digit = self._vocabulary.decode(tokens.last(1)).isdigit()
        most = _MOST_DIGITS if is_digit else _MOST_REPEATS
        is_stuck = self.generated_tokens >= most and len(set(tokens.last(most))) == 1
        if is_stuck and not self._sampler.favours_tokens:
            raise GarbageError("The model repeats one token without end. Run `ghostfill doctor`.")

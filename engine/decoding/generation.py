"""One completion being written: it says which tokens it wants evaluated, and takes the logits."""

import math
from collections.abc import Iterator

from ghostfill.engine.core.request import FinishReason, TokenScore
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.healing import heal
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.model.backend import GarbageError, Logits, Tokens
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

# No code holds one token so many times in a row.
_STUTTER = 32


class Generation:
    def __init__(
        self,
        prompt: Prompt,
        vocabulary: Vocabulary,
        decoder: ConstrainedDecoder,
        sampler: Sampler,
        drafter: Drafter | None,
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
        tokens = self.prompt.tokens
        if max_tokens > 0:
            tokens += yield from self._heal()
        while decoder.goes_on:
            if (room := max_tokens - self.generated_tokens) <= 0:
                decoder.finish_reason = FinishReason.TOKEN_LIMIT
                return
            guess = self._drafter and self._drafter.guess(tokens, room - 1)
            scores = yield LogitsRequest(tokens, guess.draft if guess else ())
            decoder.note_end_score(float(scores[vocabulary.end_tokens].max(initial=-math.inf)))
            token = self._write(sampler.adjust(scores))
            if token is not None and vocabulary.pieces[token]:
                tokens += (token,)
                self.generated_tokens += 1
                self._refuse_stutter(tokens)
                sampler.note(token)
                self.scores += sampler.report(scores, token, vocabulary)
            if guess and self._drafter:
                self._drafter.learn(guess, is_hit=token == guess.first and decoder.goes_on)

    def _heal(self) -> Steps[Tokens]:
        # Healing would keep a favoured token from coming first.
        if self._sampler.favours_tokens or not self.prompt.healed:
            return self.prompt.healed
        healed = yield from heal(self.prompt, self._vocabulary, self._sampler, self._decoder.allows)
        if healed.overhang and self._sampler.reports_scores:
            self.scores.append(TokenScore(healed.overhang, min(healed.score, 0.0)))
        self._decoder.append(healed.overhang, healed.score)
        return healed.tokens

    def _write(self, scores: Logits) -> int | None:
        offered: list[int] = []

        def ranked() -> Iterator[tuple[bytes, float]]:
            for token in self._sampler.order(scores):
                offered.append(token)
                yield self._vocabulary.pieces[token], float(scores[token])

        rank = self._decoder.take_first(ranked())
        return None if rank is None else offered[rank]

    def _refuse_stutter(self, tokens: Tokens) -> None:
        is_stutter = self.generated_tokens >= _STUTTER and len(set(tokens[-_STUTTER:])) == 1
        if is_stutter and not self._sampler.favours_tokens:
            raise GarbageError("The model repeats one token without end. Run `ghostfill doctor`.")

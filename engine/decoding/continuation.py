"""The decoding loop for plain text and chat, which only an output grammar constrains."""

import math

from ghostfill.engine.core.completion import FinishReason, TokenScore
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.output_grammar import GrammarMask
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

_SCORED_AT_ONCE = 15


class PlainGeneration:
    def __init__(
        self, prompt: Tokens, vocabulary: Vocabulary, sampler: Sampler, drafter: Drafter
    ) -> None:
        self.prompt = prompt
        self.finish_reason: FinishReason | None = None
        self.generated_tokens = 0
        self.scores: list[TokenScore] = []
        self.prompt_scores: list[TokenScore] = []
        self._vocabulary = vocabulary
        self._sampler = sampler
        self._drafter = drafter

    def score_prompt(self) -> Steps[None]:
        prompt, vocabulary = self.prompt, self._vocabulary
        self.prompt_scores.append(TokenScore(vocabulary.pieces[prompt[0]], None))
        before = TokenString.of(())
        for at in range(1, len(prompt)):
            before += (prompt[at - 1],)
            scores = yield LogitsRequest(before, prompt[at : at + _SCORED_AT_ONCE])
            self.prompt_scores += self._sampler.report(scores, prompt[at], vocabulary)

    def steps(
        self, output: StopTextBuffer, max_tokens: int, grammar: GrammarMask | None, expected: Tokens
    ) -> Steps[None]:
        tokens, sampler = TokenString.of(self.prompt), self._sampler
        while not output.has_stopped:
            if grammar and grammar.is_done:
                self.finish_reason = FinishReason.END_TOKEN
                return
            if (room := max_tokens - self.generated_tokens) <= 0:
                self.finish_reason = FinishReason.TOKEN_LIMIT
                return
            if expected:
                draft = self._drafter.follow(expected, tokens.generated, room - 1)
            else:
                draft = self._drafter.propose(tokens, room - 1)
            logprobs = yield LogitsRequest(tokens, draft)
            scores = sampler.process(tokens, logprobs)
            token = next(sampler.tokens_in_order(scores))
            piece = self._vocabulary.pieces[token]
            if not piece or scores[token] == -math.inf:
                self.finish_reason = FinishReason.BLOCKED if piece else FinishReason.END_TOKEN
                return
            tokens += (token,)
            self.generated_tokens += 1
            self.scores += sampler.report(logprobs, token, self._vocabulary)
            sampler.accept(token)
            self._drafter.learn(token)
            output.append(piece)

"""Structured output: which tokens keep the text within a schema or grammar, by llguidance."""

import json
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ghostfill.engine.core.request import GrammarKind, InvalidRequestError, OutputGrammar
from ghostfill.engine.decoding.processors import LogitsProcessor
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

# If any white space is allowed, a small model pads JSON with blank lines until its tokens run out.
_JSON_SPACE = r"[ \n]?[ ]{0,8}"
_LONGEST_REASON = 200


class GrammarMask(LogitsProcessor):
    def __init__(self, matcher: "LLMatcher") -> None:
        self._matcher = matcher

    @property
    def is_done(self) -> bool:
        return self._matcher.is_stopped()

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        row = scores.whole_row()
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(row)]
        self.check()
        return Scores.of_row(np.where(allowed > 0, row, np.float32(-np.inf)))

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self.check()

    def check(self) -> None:
        if self._matcher.is_error():
            raise _refusal(self._matcher.get_error())


class GrammarCompiler:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def compile(self, grammar: OutputGrammar) -> GrammarMask:
        from llguidance import LLMatcher

        try:
            compiled = _grammar(grammar)
        except Exception as error:  # the GBNF reader raises plain exceptions
            raise _refusal(str(error)) from None
        mask = GrammarMask(LLMatcher(self._tokenizer, compiled, log_level=0))
        mask.check()
        return mask

    @cached_property
    def _tokenizer(self) -> "LLTokenizer":
        """Built on first use, since it costs a second and some memory."""
        from llguidance import LLTokenizer, TokenizerWrapper

        adapter = _Adapter(self._vocabulary)
        return LLTokenizer(TokenizerWrapper(adapter), eos_token=adapter.special_token_ids)


class _Adapter:
    """A vocabulary as llguidance reads one. Every marker ends the text."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.special_token_ids = [int(each) for each in vocabulary.end_tokens]
        self.eos_token_id, self.bos_token_id = self.special_token_ids[0], None
        self.tokens = [piece or b"<%d>" % at for at, piece in enumerate(vocabulary.pieces)]
        self._encode = vocabulary.encode

    def __call__(self, text: bytes) -> list[int]:
        return self._encode(text)


def _grammar(grammar: OutputGrammar) -> str:
    from llguidance import LLMatcher
    from llguidance.gbnf_to_lark import gbnf_to_lark

    if grammar.kind is GrammarKind.JSON_SCHEMA:
        return LLMatcher.grammar_from_json_schema(
            grammar.source, {"whitespace_pattern": _JSON_SPACE}
        )
    if grammar.kind is GrammarKind.GBNF:
        return LLMatcher.grammar_from_lark(gbnf_to_lark(grammar.source))
    choices = (json.dumps(each, ensure_ascii=False) for each in json.loads(grammar.source))
    return LLMatcher.grammar_from_lark("start: " + " | ".join(choices))


def _refusal(reason: str) -> InvalidRequestError:
    """Only llguidance's first line is passed on: the rest quote the user's text."""
    first = reason.strip().partition("\n")[0][:_LONGEST_REASON]
    return InvalidRequestError(f"The schema or grammar cannot be used: {first}")

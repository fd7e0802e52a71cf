"""The request fields that several protocols share."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from ghostfill.daemon.config import limits
from ghostfill.daemon.http.replies import RequestError
from ghostfill.engine.core.request import GrammarKind, OutputGrammar, Sampling

Name = Annotated[str, Field(max_length=limits.NAME_LENGTH)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
# Less than zero means no limit.
OpenCount = Annotated[int, Field(ge=-2, lt=2**31)]
TokenId = Annotated[str, StringConstraints(pattern=r"^-?[0-9]{1,18}$")]
_Stop = Annotated[str, Field(max_length=limits.STOP_LENGTH)]
_Share = Annotated[float, Field(ge=0, le=1)]
_Penalty = Annotated[float, Field(ge=-2, le=2)]
_Grammar = Annotated[str, Field(max_length=limits.GRAMMAR_LENGTH)]
_Choices = Annotated[list[str], Field(min_length=1)]
# Treat lower temperatures as zero: clients send tiny ones because some servers reject zero.
_NEARLY_GREEDY = 0.05


class SamplingFields(BaseModel):
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: _Share | None = None
    top_k: OpenCount | None = None
    min_p: _Share | None = None
    seed: int | None = Field(default=None, ge=-(2**63), le=2**64 - 1)
    presence_penalty: _Penalty | None = None
    frequency_penalty: _Penalty | None = None
    stop: _Stop | Annotated[list[_Stop], Field(max_length=limits.STOP_TEXTS)] | None = None

    def sampling(self, default_temperature: float = 0.0) -> Sampling:
        temperature = default_temperature if self.temperature is None else self.temperature
        return Sampling(
            temperature=temperature if temperature > _NEARLY_GREEDY else 0.0,
            # In llama.cpp and Ollama, -1 asks for a random seed.
            seed=None if self.seed in (None, -1) else (self.seed or 0) % 2**64,
            top_p=1.0 if self.top_p is None else self.top_p,
            top_k=max(self.top_k or 0, 0),
            min_p=self.min_p or 0.0,
            presence_penalty=self.presence_penalty or 0.0,
            frequency_penalty=self.frequency_penalty or 0.0,
        )

    def stop_texts(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.stop] if isinstance(self.stop, str) else self.stop or ()))


class _NamedSchema(BaseModel):
    content: dict[str, Any] | None = Field(default=None, alias="schema")


class _ResponseFormat(_NamedSchema):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _NamedSchema | None = None


class OutputGrammarFields(BaseModel):
    choices: _Choices | None = Field(default=None, description="The text is one of these.")
    guided_choice: _Choices | None = Field(default=None, description="vLLM's name for `choices`.")
    grammar: _Grammar | None = Field(default=None, description="GBNF, with a rule `root`.")
    json_schema: dict[str, Any] | None = None
    response_format: _ResponseFormat | None = None

    def output_grammar(self) -> OutputGrammar | None:
        lists = (self.choices, self.guided_choice)
        grammars = [json_grammar(GrammarKind.CHOICE, each) for each in lists if each]
        schemas = [each for each in (self.json_schema, self._format_schema()) if each is not None]
        grammars += [json_grammar(GrammarKind.JSON_SCHEMA, each) for each in schemas]
        grammars += [OutputGrammar(GrammarKind.GBNF, self.grammar)] if self.grammar else []
        if len(grammars) > 1:
            raise RequestError(400, "Send only one of choices, grammar and a JSON schema.")
        return grammars[0] if grammars else None

    def _format_schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        schema = (wanted.json_schema or wanted).content
        if schema is None and wanted.type == "json_schema":
            raise RequestError(400, "response_format.json_schema.schema is required.")
        return {"type": "object"} if schema is None else schema


def json_grammar(kind: GrammarKind, value: object) -> OutputGrammar:
    source = json.dumps(value, ensure_ascii=False)
    if len(source) > limits.GRAMMAR_LENGTH:
        raise RequestError(400, f"The {kind} is over {limits.GRAMMAR_LENGTH:,} characters long.")
    return OutputGrammar(kind, source)

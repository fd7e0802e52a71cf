"""The bodies and replies of OpenAI's two completion routes."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ghostfill.daemon.config import limits
from ghostfill.daemon.http.replies import RequestError
from ghostfill.daemon.protocols.exchange import Exchange
from ghostfill.daemon.protocols.fields import (
    Count,
    Name,
    OpenCount,
    OutputGrammarFields,
    SamplingFields,
    TokenId,
)
from ghostfill.daemon.protocols.prompts import RequestOptions
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import Sampling

# Clients send these to every server, and they are safe to ignore. Other extras get a 400.
_IGNORED_FIELDS = {
    "keep_alive",
    "metadata",
    "options",
    "parallel_tool_calls",
    "prompt_cache_key",
    "raw",
    "repeat_penalty",
    "repetition_penalty",
    "safety_identifier",
    "service_tier",
    "store",
    # Hints to llama-server.
    "cache_prompt",
    "id_slot",
    "n_cache_reuse",
    "n_indent",
    "n_keep",
    "response_fields",
    "return_progress",
    "samplers",
    "t_max_predict_ms",
    "t_max_prompt_ms",
    "timings_per_token",
}
_Tokens = Annotated[list[Count], Field(min_length=1)]
_FEW = Field(min_length=1, max_length=limits.CHOICES)
_TopLogprobs = Annotated[int, Field(ge=0, le=limits.LOGPROBS)]
_Bias = Annotated[float, Field(ge=-100, le=100)]
_Biases = Annotated[dict[TokenId, _Bias], Field(max_length=limits.BIASED_TOKENS)]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Parameters(SamplingFields):
    max_new_tokens: Count | None = None
    max_tokens: Count | None = None


class Body(SamplingFields, OutputGrammarFields):
    model_config = ConfigDict(extra="allow")

    model: Name | None = Field(default=None, description="Any name: the loaded model answers.")
    user: Name | None = None
    max_tokens: Count | None = None
    n_predict: OpenCount | None = Field(default=None, description="llama-server's `max_tokens`.")
    parameters: _Parameters | None = Field(default=None, description="Hugging Face's options.")
    n: int | None = Field(default=None, ge=1, le=limits.CHOICES)
    logit_bias: _Biases | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    def options(self, exchange: Exchange, logprobs: int | None) -> RequestOptions:
        caller = exchange.caller(self.user)
        for name, value in (self.model_extra or {}).items():
            if name not in _IGNORED_FIELDS and value not in (None, [], {}):
                raise RequestError(400, f"{name[:40]}: this field is not supported.")
        bias = tuple((int(token), value) for token, value in (self.logit_bias or {}).items())
        given = self.parameters or _Parameters()
        own = self.model_dump(include=set(SamplingFields.model_fields), exclude_none=True)
        merged = given.model_copy(update=own)
        token_limits = (self.max_tokens, self.n_predict, given.max_new_tokens, given.max_tokens)

        def sampling(default_temperature: float) -> Sampling:
            return replace(merged.sampling(default_temperature), logit_bias=bias, logprobs=logprobs)

        return RequestOptions(
            caller,
            exchange,
            for_code=sampling(0.0),
            for_text=sampling(1.0),
            max_tokens=next((each for each in token_limits if each is not None), None),
            stop=merged.stop_texts(),
            output_grammar=self.output_grammar(),
        )


class CompletionBody(Body):
    prompt: str | _Tokens | Annotated[list[str], _FEW] | Annotated[list[_Tokens], _FEW]
    suffix: str | None = None
    logprobs: _TopLogprobs | None = None
    echo: bool | None = None
    best_of: Count | None = Field(default=None, description="Only if it equals `n`.")
    language: Name | None = Field(default=None, description="`plaintext` means not code.")
    trigger: Trigger | None = None


class _TextPart(BaseModel):
    type: Literal["text"]
    text: str


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_TextPart]


class ChatBody(Body):
    messages: list[Message] = Field(min_length=1, max_length=limits.MESSAGES)
    max_completion_tokens: Count | None = None
    logprobs: bool | None = None
    top_logprobs: _TopLogprobs | None = None
    tool_choice: Literal["none", "auto"] | None = None


class TokenUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[Literal["cached_tokens"], int]

    @classmethod
    def of(cls, completions: list[Completion], choices_per_prompt: int) -> "TokenUsage":
        prompts = [each.usage for each in completions[::choices_per_prompt]]
        prompt = sum(each.prompt_tokens for each in prompts)
        written = sum(each.usage.generated_tokens for each in completions)
        return cls(
            prompt_tokens=prompt,
            completion_tokens=written,
            total_tokens=prompt + written,
            prompt_tokens_details={"cached_tokens": sum(each.reused_tokens for each in prompts)},
        )


class TextLogprobs(BaseModel):
    tokens: list[str]
    token_logprobs: list[float | None]
    top_logprobs: list[dict[str, float] | None]
    text_offset: list[int]


class TextChoice(BaseModel):
    index: int
    text: str
    finish_reason: str | None = None
    logprobs: TextLogprobs | None = None


class ChatLogprob(BaseModel):
    token: str
    logprob: float
    bytes: list[int]


class ChosenLogprob(ChatLogprob):
    top_logprobs: list[ChatLogprob]


class ChatChoice(BaseModel):
    index: int
    finish_reason: str | None = None
    logprobs: dict[Literal["content"], list[ChosenLogprob]] | None = None


class WholeChatChoice(ChatChoice):
    message: dict[Literal["role", "content"], str]


class PartChatChoice(ChatChoice):
    delta: dict[Literal["role", "content"], str]


class Envelope(BaseModel):
    id: str
    object: str
    created: int
    model: str
    choices: list[Any]
    usage: TokenUsage | None = None


class TextReply(Envelope):
    choices: list[TextChoice]


class ChatReply(Envelope):
    choices: list[WholeChatChoice]


class ModelCard(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "ghostfill"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[ModelCard]

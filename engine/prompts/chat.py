"""A conversation as tokens, by the model's Jinja template."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ghostfill.engine.core.request import Chat, ChatMessage, InvalidRequestError
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.vocabulary import CHAT_TEMPLATE, Vocabulary
from ghostfill.engine.prompts.jinja import RenderError, render

# Put inside a marker's spelling in a message, to keep it text. It is random, so no message has it.
_SEPARATOR = "".join(chr(0xF0000 + each) for each in secrets.token_bytes(8))


@dataclass(frozen=True)
class Template:
    source: str
    # Variables such as `bos_token`, if the template's own file defines them.
    tokens: Mapping[str, str]


class ChatFormat:
    def __init__(self, vocabulary: Vocabulary, given: Template | None) -> None:
        self._vocabulary = vocabulary
        self._source = given.source if given else vocabulary.metadata.get(CHAT_TEMPLATE)
        own = {"bos_token": vocabulary.bos, "eos_token": vocabulary.eos}
        spelled = {name: vocabulary.spell([] if at is None else [at]) for name, at in own.items()}
        self._tokens = spelled | dict(given.tokens if given else {})

    def encode(self, chat: Chat) -> Tokens:
        """Only the template writes markers: their spelling inside a message stays text."""
        vocabulary, tokens = self._vocabulary, []
        if chat.may_be_plain and not self._source:
            return tuple(vocabulary.encode("\n\n".join(e.content for e in chat.messages).encode()))
        escaped = [
            ChatMessage(each.role, self._markers.sub(_escape, each.content))
            for each in chat.messages
        ]
        for at, part in enumerate(self._markers.split(self._render(escaped, asks_reply=True))):
            is_marker = at % 2
            text = part.replace(_SEPARATOR, "").encode()
            tokens += [vocabulary.specials[part]] if is_marker else vocabulary.encode(text)
        if vocabulary.adds_bos and vocabulary.bos is not None and tokens[:1] != [vocabulary.bos]:
            tokens.insert(0, vocabulary.bos)
        return tuple(tokens)

    @cached_property
    def end_of_turn(self) -> str | None:
        """The text that ends a reply, if it is not a control token, which would end it anyway."""
        turns = [ChatMessage("user", "?"), ChatMessage("assistant", _SEPARATOR)]
        try:
            after = self._render(turns, asks_reply=False).partition(_SEPARATOR)[2]
        except InvalidRequestError:
            return None
        return self._markers.split(after)[0].strip().partition("\n")[0] or None

    @cached_property
    def _markers(self) -> re.Pattern[str]:
        spellings = sorted((e for e in self._vocabulary.specials if e[1:]), key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, spellings)) or '(?!)'})")

    def _render(self, messages: list[ChatMessage], *, asks_reply: bool) -> str:
        if not self._source:
            raise InvalidRequestError(
                "This model has no chat template. Start the daemon with --chat-template FILE, "
                "load an instruct model, or use /v1/completions."
            )
        turns = [{"role": each.role, "content": each.content} for each in messages]
        variables = {"messages": turns, "add_generation_prompt": asks_reply}
        try:
            return render(self._source, self._tokens | variables)
        except RenderError as error:
            raise InvalidRequestError(str(error)) from error


def _escape(marker: re.Match[str]) -> str:
    return _SEPARATOR.join(marker.group())

"""The prompt for plain text or a chat. One that does not fit is refused, never truncated."""

from itertools import groupby

from ghostfill.engine.core.request import Chat, Continuation, InvalidRequestError, Marked, Marker
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.fim import FimFormat
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.chat import ChatFormat

# More than this cannot fit, and is refused before it is tokenized.
_MOST_BYTES_PER_TOKEN = 32


def plain_prompt(
    request: Continuation, vocabulary: Vocabulary, fim: FimFormat, chat: ChatFormat, context: int
) -> Tokens:
    if _size(request) <= context * _MOST_BYTES_PER_TOKEN:
        tokens = _encode(request, vocabulary, fim, chat) or tuple(vocabulary.encode(b"\n"))
        if len(tokens) < context:
            return tokens
    raise InvalidRequestError(
        f"The prompt leaves no room in the context of {context} tokens. Shorten it, or raise the "
        f"context_tokens setting."
    )


def _size(request: Continuation) -> int:
    prompt = request.prompt
    if isinstance(prompt, Chat):
        return sum(len(each.content) + 1 for each in prompt.messages)
    if isinstance(prompt, Marked):
        return sum(map(len, prompt.parts))
    return len(prompt) + len(request.suffix or "")


def _encode(
    request: Continuation, vocabulary: Vocabulary, fim: FimFormat, chat: ChatFormat
) -> Tokens:
    prompt = request.prompt
    if isinstance(prompt, Chat):
        return chat.encode(prompt)
    if isinstance(prompt, Marked):
        return fim.start + _encode_marked(prompt, vocabulary)
    if isinstance(prompt, tuple):
        if not all(0 <= token < len(vocabulary) for token in prompt):
            raise InvalidRequestError(
                f"prompt: this model's token ids run from 0 to {len(vocabulary) - 1}."
            )
        return prompt
    text = tuple(vocabulary.encode(b" " * vocabulary.adds_space + prompt.encode()))
    if request.suffix is None:
        return fim.start + text
    return fim.frame(text, tuple(vocabulary.encode(request.suffix.encode())))


def _encode_marked(prompt: Marked, vocabulary: Vocabulary) -> Tokens:
    tokens: list[int] = []
    for is_token, run in groupby(
        prompt.parts, key=lambda each: isinstance(each, Marker) and each in vocabulary.specials
    ):
        if is_token:
            tokens += (vocabulary.specials[each] for each in run)
        else:
            tokens += vocabulary.encode("".join(run).encode())
    return tuple(tokens)

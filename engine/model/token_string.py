"""A prompt and the tokens generated after it, in a form that is cheap at every decode step."""

from array import array
from dataclasses import dataclass

from ghostfill.engine.model.backend import Tokens


@dataclass(frozen=True, slots=True)
class TokenString:
    """One character for each token: Python copies, hashes and searches text faster than tuples."""

    text: str
    # The next request is likely to branch off here.
    prompt_length: int

    @classmethod
    def of(cls, prompt: Tokens) -> "TokenString":
        packed = array("I", (0xFEFF, *prompt)).tobytes()  # after a byte order mark
        return cls(packed.decode("utf-32", "surrogatepass"), len(prompt))

    def __add__(self, more: Tokens) -> "TokenString":
        return TokenString(self.text + pack(more), self.prompt_length)

    def __len__(self) -> int:
        return len(self.text)

    def last(self, count: int) -> Tokens:
        return unpack(self.text[-count:])

    @property
    def generated(self) -> Tokens:
        return unpack(self.text[self.prompt_length :])


def pack(tokens: Tokens) -> str:
    return "".join(map(chr, tokens))


def unpack(text: str) -> Tokens:
    return tuple(map(ord, text))

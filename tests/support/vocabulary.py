"""A vocabulary small enough to check by hand, with real ones' awkward tokens; and real ones."""

from functools import cache
from pathlib import Path

import pytest

from ghostfill.engine.model.gguf_file import load_model, read_vocabulary
from ghostfill.engine.model.native import llama_cpp
from ghostfill.engine.model.vocabulary import Vocabulary

QWEN_MARKERS = (
    "<|fim_prefix|>",
    "<|fim_suffix|>",
    "<|fim_middle|>",
    "<|endoftext|>",
    "<|fim_pad|>",
    "<|file_sep|>",
)
_WORDS = (
    "]]|]] |))|);|),|()|('|')|(\"|\")|):|):\n|);\n|)\n|{\n|\n\n|\n}|  |   |    |        |\t\t"
    "| =| +| >"
    "| a| b| print| return| re|return|print|def|arr| arr|total| total|_price|if| if|const|sum| sum"
)
_PIECES = [
    *(bytes([byte]) for byte in range(256)),
    *(word.encode() for word in _WORDS.split("|")),
    "🦉".encode()[:2],
    "🦉".encode()[2:] + b"'",
    b" " + "東".encode()[:1],
    "é".encode(),
]


def small_vocabulary(markers=QWEN_MARKERS, **options):
    tokens = {piece: token for token, piece in enumerate(_PIECES)}

    def tokenize(text):
        found = []
        while text:
            piece = next(text[:size] for size in range(8, 0, -1) if text[:size] in tokens)
            found.append(tokens[piece])
            text = text[len(piece) :]
        return found

    specials = {marker: len(_PIECES) + number for number, marker in enumerate(markers)}
    return Vocabulary([*_PIECES, *(b"" for _ in markers)], specials, tokenize, **options)


def load_vocabulary(path):
    parameters = llama_cpp.llama_model_default_params()
    parameters.vocab_only = True
    return read_vocabulary(load_model(path, parameters))


@cache
def real_vocabulary(name):
    """Their files are not part of the repository."""
    path = Path(__file__).parents[3] / f"shared/data/vocab/ggml-vocab-{name}.gguf"
    return load_vocabulary(path) if path.exists() else pytest.skip(f"there is no {path}")

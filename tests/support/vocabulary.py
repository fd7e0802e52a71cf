"""A vocabulary small enough to check by hand, with real ones' awkward tokens."""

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

"""Which fill-in-the-middle format a model was trained on, from its vocabulary and metadata."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.vocabulary import Vocabulary

_PIPED = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
_PLAIN = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
_MELLUM_VOCABULARY = 98304


@dataclass(frozen=True)
class FimFormat:
    """The tokens that go before each part of a prompt. Without markers there is only a prefix."""

    family: str
    start: Tokens = ()
    prefix: Tokens = ()
    suffix: Tokens = ()
    middle: Tokens = ()
    suffix_first: bool = False
    # Whether the prefix keeps SentencePiece's leading space.
    spaced_prefix: bool = False
    # The markers before a repository's name and each file, if the model was trained with them.
    repository: Tokens = ()
    file: Tokens = ()
    # Whether the current file's path follows the prefix marker, rather than leading up to it.
    path_in_prefix: bool = False

    @property
    def sees_suffix(self) -> bool:
        return bool(self.suffix)

    def frame(self, head: Tokens, tail: Tokens, lead: Tokens = ()) -> Tokens:
        parts = (self.prefix + head, self.suffix + tail if self.sees_suffix else ())
        first, second = reversed(parts) if self.suffix_first else parts
        return self.start + lead + first + second + self.middle


@dataclass(frozen=True)
class Family:
    name: str
    markers: tuple[str, ...]
    # Tells apart the families that spell their markers alike.
    test: Callable[[Vocabulary], bool] = lambda _: True
    needs_bos: bool = False
    suffix_first: bool = False
    repository: str = ""
    file: str = ""
    path_in_prefix: bool = False


def _is_mellum(vocabulary: Vocabulary) -> bool:
    keys = ("general.architecture", "general.name", "general.basename")
    is_named = any("mellum" in vocabulary.metadata.get(key, "").lower() for key in keys)
    return is_named or len(vocabulary) == _MELLUM_VOCABULARY


def _is_granite(vocabulary: Vocabulary) -> bool:
    keys = ("general.architecture", "general.name")
    return any("granite" in vocabulary.metadata.get(key, "").lower() for key in keys)


FAMILIES = (
    Family("codegemma", _PIPED, lambda v: "<|file_separator|>" in v.specials, needs_bos=True),
    Family("granite-4", _PIPED, _is_granite),
    Family("qwen", _PIPED, repository="<|repo_name|>", file="<|file_sep|>"),
    Family("mellum", _PLAIN, _is_mellum, suffix_first=True, file="<filename>"),
    Family("granite-code", _PLAIN, _is_granite),
    Family("starcoder", _PLAIN, repository="<repo_name>", file="<file_sep>", path_in_prefix=True),
    Family("santacoder", ("<fim-prefix>", "<fim-suffix>", "<fim-middle>")),
    Family("codellama", ("▁<PRE>", "▁<SUF>", "▁<MID>"), needs_bos=True),
    Family("deepseek", ("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"), needs_bos=True),
    Family("seed-coder", ("<[fim-prefix]>", "<[fim-suffix]>", "<[fim-middle]>"), suffix_first=True),
    Family("codestral", ("[PREFIX]", "[SUFFIX]"), needs_bos=True, suffix_first=True),
)

_SPELLINGS = {"▁<EOT>", *(each for family in FAMILIES for each in family.markers)}
_OTHER_MARKERS = re.compile(
    r"<[|｜]\w.*[|｜]>|\[PAD\d+\]|<(?:fim.pad|file_sep|repo_?name|filename)>"
)


def is_marker(spelling: str) -> bool:
    """Whether a token is a marker, whatever its flags say: many files flag markers as text."""
    return spelling in _SPELLINGS or _OTHER_MARKERS.fullmatch(spelling) is not None


def detect_fim(vocabulary: Vocabulary, families: Sequence[Family] = FAMILIES) -> FimFormat:
    bos = () if vocabulary.bos is None else (vocabulary.bos,)
    usual_start = bos if vocabulary.adds_bos else ()

    def token_of(marker: str) -> Tokens:
        return (vocabulary.specials[marker],) if marker in vocabulary.specials else ()

    for family in families:
        if all(each in vocabulary.specials for each in family.markers) and family.test(vocabulary):
            prefix, suffix, *middle = (vocabulary.specials[each] for each in family.markers)
            return FimFormat(
                family.name,
                start=bos if family.needs_bos else usual_start,
                prefix=(prefix,),
                suffix=(suffix,),
                middle=tuple(middle),
                suffix_first=family.suffix_first,
                spaced_prefix=vocabulary.adds_space,
                repository=token_of(family.repository),
                file=token_of(family.file),
                path_in_prefix=family.path_in_prefix,
            )
    if vocabulary.declared_fim:
        prefix, suffix, declared_middle = vocabulary.declared_fim
        return FimFormat("declared", usual_start, (prefix,), (suffix,), (declared_middle,))
    return FimFormat("none", usual_start)

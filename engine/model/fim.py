"""Which fill-in-the-middle format a model was trained on, from its vocabulary and metadata."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ghostfill.engine.model.vocabulary import Vocabulary

_PIPED = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
_PLAIN = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
_MELLUM_VOCABULARY = 98304


@dataclass(frozen=True)
class FimFormat:
    """The tokens that go before each part of a prompt. Without markers there is only a prefix."""

    family: str
    start: tuple[int, ...] = ()
    prefix: tuple[int, ...] = ()
    suffix: tuple[int, ...] = ()
    middle: tuple[int, ...] = ()
    suffix_first: bool = False
    # Whether the prefix keeps SentencePiece's leading space.
    spaced_prefix: bool = False

    @property
    def sees_suffix(self) -> bool:
        return bool(self.suffix)


@dataclass(frozen=True)
class _Family:
    name: str
    markers: tuple[str, ...]
    # Tells apart the families that spell their markers alike.
    test: Callable[[Vocabulary], bool] = lambda _: True
    needs_bos: bool = False
    suffix_first: bool = False


def _is_mellum(vocabulary: Vocabulary) -> bool:
    keys = ("general.architecture", "general.name", "general.basename")
    is_named = any("mellum" in vocabulary.metadata.get(key, "").lower() for key in keys)
    return is_named or len(vocabulary) == _MELLUM_VOCABULARY


def _is_granite(vocabulary: Vocabulary) -> bool:
    keys = ("general.architecture", "general.name")
    return any("granite" in vocabulary.metadata.get(key, "").lower() for key in keys)


_FAMILIES = (
    _Family("codegemma", _PIPED, lambda v: "<|file_separator|>" in v.specials, needs_bos=True),
    _Family("granite-4", _PIPED, _is_granite),
    _Family("qwen", _PIPED),
    _Family("mellum", _PLAIN, _is_mellum, suffix_first=True),
    _Family("granite-code", _PLAIN, _is_granite),
    _Family("starcoder", _PLAIN),
    _Family("santacoder", ("<fim-prefix>", "<fim-suffix>", "<fim-middle>")),
    _Family("codellama", ("▁<PRE>", "▁<SUF>", "▁<MID>"), needs_bos=True),
    _Family("deepseek", ("<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"), needs_bos=True),
    _Family("codestral", ("[PREFIX]", "[SUFFIX]"), needs_bos=True, suffix_first=True),
)

_SPELLINGS = {"▁<EOT>", *(each for family in _FAMILIES for each in family.markers)}
_OTHER_MARKERS = re.compile(
    r"<[|｜]\w.*[|｜]>|\[PAD\d+\]|<(?:fim.pad|file_sep|repo_?name|filename)>"
)


def is_marker(spelling: str) -> bool:
    """Whether a token is a marker, whatever its flags say: many files flag markers as text."""
    return spelling in _SPELLINGS or _OTHER_MARKERS.fullmatch(spelling) is not None


def detect_fim(vocabulary: Vocabulary) -> FimFormat:
    bos = () if vocabulary.bos is None else (vocabulary.bos,)
    usual_start = bos if vocabulary.adds_bos else ()
    for family in _FAMILIES:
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
            )
    if vocabulary.declared_fim:
        prefix, suffix, declared_middle = vocabulary.declared_fim
        return FimFormat("declared", usual_start, (prefix,), (suffix,), (declared_middle,))
    return FimFormat("none", usual_start)

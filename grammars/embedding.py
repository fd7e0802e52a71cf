"""Finding the script, style or fenced block around the cursor, which is read as a file of its own.

Its start and its end must be written already, on other lines than the cursor's. Any other embedded
code is read by the host language's own regions.
"""

import re
from dataclasses import dataclass, replace
from functools import cache

from ghostfill.grammars.language import Language, detect_language
from ghostfill.grammars.text.utf8 import line_end, line_start

_FENCE = re.compile(rb"(?m)^[ \t]*+(`{3,9}+|~{3,9}+)[ \t{.]*+([\w+#-]*+)[^`\n]*+$")
_TAG = re.compile(rb"<!--(?s:.*?)(?:-->|\Z)|<(/?)(script|style)\b([^<>]*+)>")
_KIND = re.compile(rb"""(?<![\w-])(?:lang|type)=["']?(?:\w+/)?(?:\w+\+)?(\w+)""")
_TEMPLATE = re.compile(rb"\{%|\{\{ ?[\w.|]++ ?\}\}|<[%?]")
_FARTHEST_BYTES = 200_000


@dataclass(frozen=True)
class Embedded:
    language: Language
    # Its start in the prefix, and its end in the suffix.
    top: int
    bottom: int
    # Matches the text that would end it.
    end: re.Pattern[bytes]


def find_embedded(host: Language, prefix: bytes, suffix: bytes) -> Embedded | None:
    if "fence" in host.code:
        return _fenced(prefix, suffix)
    return _element(prefix, suffix) if "script_tag" in host.code else None


def _fenced(prefix: bytes, suffix: bytes) -> Embedded | None:
    opener = None
    for fence in _FENCE.finditer(prefix, 0, line_start(prefix, len(prefix))):
        if opener is None or _closes(fence, opener):
            opener = None if opener else fence
    if opener is None:
        return None
    below = _FENCE.finditer(suffix, line_end(suffix, 0) + 1, _FARTHEST_BYTES)
    fences = [each for each in below if each[1].startswith(opener[1])]
    # If those below pair up among themselves, this block has no end yet.
    if len(fences) % 2 == 0 or not _closes(fences[0], opener):
        return None
    name = opener[2].decode()
    language = detect_language(name, None)
    language = detect_language(None, f"block.{name}") if language.name == "unknown" else language
    end = re.compile(rb"\n[ \t]*+" + re.escape(opener[1]))
    return Embedded(_for_fragments(language), opener.end() + 1, fences[0].start(), end)


def _closes(fence: re.Match[bytes], opener: re.Match[bytes]) -> bool:
    return fence[1].startswith(opener[1]) and fence[0].strip() == fence[1]


@cache
def _for_fragments(language: Language) -> Language:
    """A parser cannot judge an example that leaves much out, nor a template for code."""
    return replace(language, grammar=None)


def _element(prefix: bytes, suffix: bytes) -> Embedded | None:
    *_, opener = None, *(each for each in _TAG.finditer(prefix) if each[2])
    closer = _TAG.search(suffix, 0, _FARTHEST_BYTES)
    if not (opener and closer and not opener[1] and closer[1] and opener[2] == closer[2]):
        return None
    if b"\n" not in prefix[opener.end() :] or b"\n" not in suffix[: closer.start()]:
        return None
    name = kind[1].decode() if (kind := _KIND.search(opener[3])) else ""
    usual = "javascript" if opener[2] == b"script" else "css"
    language = detect_language(usual if name in ("", "module", "babel") else name, None)
    if _TEMPLATE.search(prefix, opener.end()) or _TEMPLATE.search(suffix, 0, closer.start()):
        language = _for_fragments(language)
    end = re.compile(rb"\n?[ \t]*+</" + opener[2])
    return Embedded(language, opener.end(), closer.start(), end)

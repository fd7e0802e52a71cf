"""The header in which twinny names a prompt's language and file, and the files pasted above it."""

import re
from dataclasses import dataclass

from ghostfill.daemon.link.uris import name_of
from ghostfill.engine.documents.windows import Snippet

# Each line is wrapped in the language's comment marks.
_HEADER = re.compile(
    r"\n\S{0,8} Language: [^\n(]{1,40} \((?P<language>[\w+#.-]{1,40})\).{0,20}\n"
    r"\S{0,8} File uri: (?P<uri>\S{1,4096}) \((?P=language)\).{0,20}\n"
)
_PASTED = re.compile(r"// File: (.{1,4096})\n *// Content: \n ?")
_COMMENT_END = re.compile(r"(?:\*/|'''|-->|=end|--\[\[ ?\]\]--)\Z")


@dataclass(frozen=True)
class Header:
    language: str
    path: str
    snippets: tuple[Snippet, ...]
    # Where the user's own text starts.
    end: int


def find_header(text: str) -> Header | None:
    if " File uri: " not in text or not (found := _HEADER.search(text)):
        return None
    _, *pasted = _PASTED.split(_COMMENT_END.sub("", text[: found.start()].rstrip()))
    snippets = tuple(map(Snippet, pasted[::2], pasted[1::2]))
    return Header(found["language"], name_of(found["uri"]), snippets, found.end())

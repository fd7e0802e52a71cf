"""Parsing a prompt that the client has already formatted with fill-in-the-middle markers."""

import re
from dataclasses import dataclass, replace

from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.daemon.protocols.twinny import find_header
from ghostfill.engine.documents.windows import Snippet
from ghostfill.engine.model.fim import FAMILIES
from ghostfill.grammars.language import detect_language

# CodeLlama's markers start with ▁, which clients write as an ordinary space.
_SPELLINGS = tuple(
    dict.fromkeys(tuple(each.removeprefix("▁") for each in family.markers) for family in FAMILIES)
)
_BOS = re.compile(r"\s*(?:<s>|<bos>|<｜begin▁of▁sentence｜>)?")
_FILE = re.compile(r"<\|file_sep(?:arator)?\|>|<file_sep>|<\|?filename\|?>")
_REPOSITORY = re.compile(r"<\|?repo_?name\|?>[^\n<]*\n?")
_COMMENT = r"[ \t]*(?:#|//|--|;+|/\*|\+{5})[ \t]*"
_NOTE = re.compile(rf"{_COMMENT}(language|indentation): ([^\s*]*).*\n", re.IGNORECASE)
# Without `Path:` before it, only an extension tells a file's name from another comment.
_PATH = re.compile(
    rf"(?m)^{_COMMENT}(?:Path: ?)?((?<=Path: )(?:[^\s*]{{1,300}}|[^\n*]{{1,300}}\.\w{{1,10}})"
    r"|[\w./\\:@-]{0,200}\.\w{1,10})[ \t*/]*\r?\n"
)
# Beside those of the languages that we define.
_EXTENSION = re.compile(
    r"(?i)\.(?:astro|bat|cfg|cmake|conf|csv|dart|elm|erl|exs?|fish|fs|gd|glsl|gradle|graphql"
    r"|groovy|hcl|hs|ini|ipynb|jl|less|m|mm|ml|nim|nix|org|pl|properties|proto|ps1|r|rst|sass"
    r"|scala|scss|sol|swift|tex|tf|txt|v|vim|zig|zsh)\Z"
)
_BARE_PATH = re.compile(r"([\w./\\-]{0,200}\.\w{1,10})\n")


@dataclass(frozen=True)
class Parts:
    prefix: str
    suffix: str = ""
    language: str | None = None
    path: str | None = None
    snippets: tuple[Snippet, ...] = ()


def split_marked(prompt: str) -> Parts | None:
    """Return None unless the prompt starts with a marker or ends with the middle marker."""
    start = _BOS.match(prompt)
    body = prompt[start.end() :] if start else prompt
    found = [
        split
        for markers in _SPELLINGS
        if markers[0] in body and (split := _split(body, *markers)) is not None
    ]
    # A repository's files with no gap: the last one is to be continued.
    if not found and _REPOSITORY.match(body) and _FILE.search(body):
        *earlier, (path, text) = _files(body)
        return Parts(text, path=path, snippets=_snippets(earlier))
    if not found:
        return None
    # Use the family whose markers come first. Any others are part of the user's code.
    lead, prefix, suffix = min(found, key=lambda split: len(split[0]))
    if header := find_header(joined := _FILE.sub("", lead) + prefix):
        # twinny puts a space after CodeLlama's suffix marker, where other clients have none.
        suffix = suffix.removeprefix(" ") if body.startswith("<PRE>") else suffix
        return Parts(joined[header.end :], suffix, header.language, header.path, header.snippets)
    *others, (path, rest) = _files(lead)
    if lead.endswith("<file_sep>") and (named := _BARE_PATH.match(prefix)):
        path, prefix = named[1], prefix[named.end() :]
    files = _snippets([*others, (path, rest)])
    parts = read_header(prefix, suffix)
    own = "" if rest.strip() else path
    return replace(parts, path=own or parts.path, snippets=(*parts.snippets, *files))


def read_header(prefix: str, suffix: str) -> Parts:
    """Parse the leading comments in which plug-ins give the language, path and other files."""
    language = None
    while note := _NOTE.match(prefix):
        language = note[2] if note[1].lower() == "language" else language
        prefix = prefix[note.end() :]
    if not ((first := _PATH.match(prefix.lstrip("\n"))) and _names_a_file(first)):
        return Parts(prefix, suffix, language)
    *others, own = filter(_names_a_file, _PATH.finditer(prefix))
    ends = [each.start() for each in (*others, own)][1:]
    snippets = [
        Snippet(each[1], re.sub(r"(?m)^(?:#|//|--) ?", "", prefix[each.end() : end]))
        for each, end in zip(others, ends, strict=True)
    ]
    return Parts(prefix[own.end() :], suffix, language, own[1], tuple(reversed(snippets)))


def _names_a_file(comment: re.Match[str]) -> bool:
    """A path is logged, and a comment such as `# user:password@example.com` is not."""
    name = comment[1]
    is_source = detect_language(None, name).name != "unknown" or _EXTENSION.search(name)
    is_file = is_source or is_secret_file(name, None, frozenset())
    return "Path: " in comment[0] or bool(is_file and not re.search(r"[^/\\]@", name))


def _snippets(files: list[tuple[str, str]]) -> tuple[Snippet, ...]:
    """The last file is the most useful."""
    return tuple(Snippet(*each) for each in reversed(files) if each[1].strip())


def _split(body: str, before: str, after: str, middle: str = "") -> tuple[str, str, str] | None:
    """Return the text before the markers, the prefix and the suffix."""
    first, second = _find(body, before), _find(body, after)
    is_closed = bool(middle) and body.rstrip(" ").endswith(middle)
    is_opened = min(first, second) == 0 or _FILE.match(body) or _REPOSITORY.match(body)
    if min(first, second) < 0 or not (is_closed or is_opened or find_header(body)):
        return None
    end = body.rfind(middle) if middle else len(body)
    if end < max(first + len(before), second + len(after)):
        return None
    if first < second:
        prefix, suffix = body[first + len(before) : second], body[second + len(after) : end]
    else:
        suffix, prefix = body[second + len(after) : first], body[first + len(before) : end]
    if before == "<PRE>":
        prefix, suffix = prefix.removeprefix(" ").removesuffix(" "), suffix.removesuffix(" ")
    return body[: min(first, second)], prefix + body[end + len(middle) :], suffix


def _find(body: str, marker: str) -> int:
    """Prefer an unquoted occurrence: a quoted one is probably a string in the user's code."""
    bare = re.search(rf"(?<![\"'`]){re.escape(marker)}|{re.escape(marker)}(?![\"'`])", body)
    return bare.start() if bare else body.find(marker)


def _files(lead: str) -> list[tuple[str, str]]:
    """Split into (path, text) pairs. A last pair with no text names the current file."""
    untitled, *sections = _FILE.split(_REPOSITORY.sub("", lead, count=1))
    named = (each.partition("\n") for each in sections)
    return [("", untitled), *((path.strip(), text) for path, _, text in named)]

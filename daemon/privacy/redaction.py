"""Replacing text that looks like a secret."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import PureWindowsPath

from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.daemon.privacy.named_values import Span, names_in, value_after

REDACTED = "[REDACTED]"
# Digits in three places, which names of things rarely have.
_RANDOM = r"(?=(?:[A-Za-z]*+\d++(?=[A-Za-z])){2}[A-Za-z]++\d)"
_SHAPES = re.compile(
    "|".join(
        (
            # A lock file's hash is passed over: its group is empty.
            r"\b(?:sha\d{1,3}-|h1:)[A-Za-z0-9+/]{27,88}={1,2}()",
            # The commonest tokens, even if only partly typed. The scanner knows only whole ones.
            r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-|hf_|npm_|"
            r"pypi-|gf_|dop_v1_|shpat_)(?=[\w-]{0,80}[A-Z0-9])[\w-]{6,})",
            r"\b((?:AKIA|ASIA)[A-Z0-9]{6,}|AIza[\w-]{6,}|SG\.[\w.-]{16,})",
            # A random run after any issuer's prefix. Bare hexadecimal is usually a hash.
            rf"(?<=[A-Za-z0-9][_.+~-]){_RANDOM}([A-Za-z0-9]{{24}}[\w-]*)",
            rf"(?<![A-Za-z0-9])(?!(?:0x)?[A-Fa-f0-9]++(?![A-Za-z])){_RANDOM}([A-Za-z0-9]{{32,}})",
            # Base64, such as a line of a key.
            r"(?<![A-Za-z0-9+/])"
            r"((?=[A-Za-z0-9+/]{32})(?=(?:[A-Za-z+/]*+\d++){3})"
            r"(?=[A-Z0-9+/]*+[a-z])(?=(?:[a-z0-9+/]*+[A-Z]){4})[A-Za-z0-9+/]+={0,2})",
            # A password in an address, in Go's address of a database, and on a command line.
            r"://[^\s/:\"'`]{0,80}:(?!\d{1,5}/|\$?\{|\$\w+@|%s@)([^\s\"'`]{1,200})@",
            r"://[\w.%+-]{0,80}:(?!\d{1,5}\b|[A-Z_]*PORT\b)(\w[^\s\"'`@]{0,200}+)(?!@)",
            r"[\"'`](\w{1,40}:(?!//|%s@)[^\s\"'`]{1,200})@(?:tcp|unix)\(",
            r"\b(?:mysql\w{0,8}\b.{0,200}? -p|sshpass -p ?)[\"']?(?!\$)([^\s\"']+)",
            r"\b(?i:identified by) '([^']+)",
            r"\b(?i:bearer|basic) +(?=[\w.+/=~-]{0,80}\d)([\w.+/=~-]{8,})",
        )
    )
)
# The same passwords while they are typed, and so lack the `@` that follows them.
_OPEN_VALUE = re.compile(
    r"://[^\s/:\"'`]{0,80}:(?!\d{1,5}\b)([^\s\"'`@]{1,200})|[\"'`](\w{1,40}:(?!//)[^\s\"'`@]{1,200})"
)
# Language ids and file extensions of the formats in which a value needs no quotes. A commit
# message's prompt holds parts of files of any format.
_CONFIG_FORMAT = re.compile(
    "ya?ml|toml|(?:dos)?ini|cfg|co?nf|(?:git)?config|j?properties|env|docker(?:file|compose)"
    "|make(?:file)?|mk|systemd|service|(?:ba|z|fi)?sh|shell(?:script)?|bat|dosbatch|markdown|md"
    "|http|txt|git-?commit|scminput"
)
_NO_LANGUAGE = ("", "unknown", "plaintext", "text")
_DIFF_HEADER = "diff --git "
_KEY_BLOCK = re.compile(r"(?s)-BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----(.*?)(?=-----END|\Z)")
# Plug-ins paste other files into a prompt as comments, each under its path.
_PASTED_FILE = re.compile(r"(#|//|--) ?Path: ?(.{1,300})\n((?:(?!\1 ?Path:)\1.*\n?)+)")
_PLAIN = re.compile(r"[A-Za-z_. ]*")
_SHORTEST_KNOWN = 6
_NEAR = 300


def is_config_format(language: str | None, path: str | None) -> bool:
    extension = PureWindowsPath(path or "").suffix[1:].lower()
    # Neovim calls a Compose file `yaml.docker-compose`.
    named = (language or "").lower().partition(".")[0]
    is_named = any(map(_CONFIG_FORMAT.fullmatch, (named, extension)))
    return is_named or (named in _NO_LANGUAGE and not extension)


def secret_spans(text: str, known: Collection[str], *, is_config: bool = False) -> list[Span]:
    return [*_spans(text, is_config), *_occurrences(text, known)]


def redact(text: str, known: Collection[str] = (), *, is_config: bool = False) -> str:
    return redact_together([text], known, is_config=is_config)[0][0]


def redact_together(
    parts: Sequence[str],
    known: Collection[str] = (),
    *,
    is_config: bool = False,
    at_cursors: bool = True,
) -> tuple[list[str], set[str]]:
    """Redact consecutive parts of one text, as a secret may span two. Also return the secrets.

    With `at_cursors`, a value may be half typed between two parts. The `known` secrets go wherever
    they stand. In a config file a value needs no quotes.
    """
    text = "".join(parts)
    cursors = accumulate(map(len, parts[:-1])) if at_cursors else ()
    typed = (span for at in cursors for span in _open_values(text, at))
    spans = _merged(sorted([*secret_spans(text, known, is_config=is_config), *typed]))
    # A plain word may well stand for something else in another place.
    found = {text[start:end] for start, end in spans if not _PLAIN.fullmatch(text, start, end)}
    cleaned, offset = [], 0
    for part in parts:
        kept, at = [], 0
        for start, end in spans:
            low, high = max(start - offset, at), min(end - offset, len(part))
            if low < high:
                kept += [part[at:low], REDACTED]
                found |= {part[low:high]} if high - low < end - start else set()
                at = high
        cleaned.append("".join(kept) + part[at:])
        offset += len(part)
    return cleaned, {each for each in found if each not in REDACTED}


def _spans(text: str, is_config: bool) -> Iterator[Span]:
    offset = 0
    for line in text.split("\n"):
        if line.startswith(_DIFF_HEADER):
            is_config = is_config_format(None, line.rstrip('"'))
        shapes, names = _read_line(line)
        yield from ((offset + start, offset + end) for start, end in shapes)
        for start, end in names:
            if value := value_after(text, offset + start, offset + end, is_config):
                yield value
        offset += len(line) + 1
    if "PRIVATE KEY" in text:
        yield from (block.span(1) for block in _KEY_BLOCK.finditer(text))
    for pasted in _PASTED_FILE.finditer(text) if "Path:" in text else ():
        if is_secret_file(pasted[2].strip(), None, frozenset()):
            yield pasted.start(3) + len(pasted[1]), pasted.start(3) + len(pasted[3].rstrip())


def _open_values(text: str, cursor: int) -> Iterator[Span]:
    for found in _OPEN_VALUE.finditer(text, max(cursor - _NEAR, 0), cursor + _NEAR):
        start, end = found.span(found.lastindex or 0)
        if start < cursor <= end:
            yield start, end


@lru_cache(maxsize=2048)
def _read_line(line: str) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Cached by line, since a keystroke usually changes only one."""
    return tuple(each.span(each.lastindex or 0) for each in _SHAPES.finditer(line)), names_in(line)


def _occurrences(text: str, known: Collection[str]) -> Iterator[Span]:
    for secret in known:
        at = 0
        while len(secret) >= _SHORTEST_KNOWN and (at := text.find(secret, at)) >= 0:
            yield at, (at := at + len(secret))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged

"""Detecting secret files, and redacting text that looks like a secret."""

import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

REDACTED = "[REDACTED]"
# Each matches the end of a path, in any letter case.
_SECRET_FILES = (
    ".env .env.* .env-* *.env .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore "
    "*.kdbx *.gpg *.asc id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc .pypirc .pgpass "
    ".my.cnf .htpasswd .git-credentials .vault-token *.tfvars *.tfvars.json *.tfstate* credentials "
    "credentials.json credentials.toml credentials.y*ml credentials.xml secret.y*ml secrets.y*ml "
    "secrets.json secrets.toml .secrets service*account*.json client_secret*.json kubeconfig "
    ".ssh/* .gnupg/* .aws/* .kube/config .docker/config.json gh/hosts.yml /etc/shadow "
    "/run/secrets/* .password-store/* ghostfill/config.toml"
)
_SECRET_LANGUAGES = ("dotenv", "env")
_SECRET = re.compile(
    "|".join(
        (
            # API tokens with a well-known prefix, even if only partly typed.
            r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-|hf_|npm_|"
            r"pypi-|gf_|dop_v1_|shpat_)(?=[\w-]*[A-Z0-9])[\w-]{6,})",
            r"\b((?:AKIA|ASIA)[A-Z0-9]{6,}|AIza[\w-]{6,}|(?:eyJ|SG\.)[\w.-]{16,})",
            r"://[^\s/:@]{1,80}:([^\s/@]{3,200})@",
            r"\b(?:Bearer|Basic) +((?=[\w.+/=~-]*\d)[\w.+/=~-]{8,})",
            # A value assigned to a name like `password`: quoted, or bare as in `.env` files.
            r"(?i:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret)"
            r"[_-]?key)[\"'\]]{0,2}(?:: ?\w{1,12} ?=| ?(?::=|=>|[:=])) ?"
            r"(?:[bu]?[\"'`]([^\s\"'`]{6,})|(?=[\w+/=-]*\d)([\w+/=-]{8,})(?![\w.(\[]))",
            # Any long run that mixes cases and digits, such as a line of a key.
            r"(?<![A-Za-z0-9+/])((?=[A-Za-z0-9+/]{32})(?=(?:[A-Za-z+/]*\d){3})"
            r"(?=[A-Z0-9+/]*[a-z])(?=[a-z0-9+/]*[A-Z])[A-Za-z0-9+/]+={0,2})",
        )
    )
)
_KEY_BLOCK = re.compile(r"(?s)-BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?=-----END|\Z)")
_MIN_SECRET_LENGTH = 6


@lru_cache(maxsize=1024)
def is_secret_file(path: str | None, language: str | None, more: frozenset[str]) -> bool:
    """Check the language and the path. `more` holds the user's own glob patterns."""
    if language in _SECRET_LANGUAGES:
        return True
    plain = unquote(path or "").replace("\\", "/").lower()
    return bool(plain) and _secret_paths(more).search(f"/{plain}") is not None


def redact_together(parts: Sequence[str]) -> tuple[list[str], set[str]]:
    """Redact consecutive parts of one text, as a secret may span two. Also return the secrets."""
    spans = sorted(_spans("".join(parts)))
    cleaned, found, offset = [], set(), 0
    for part in parts:
        kept, at = [], 0
        for start, end in spans:
            low, high = max(start - offset, at), min(end - offset, len(part))
            if low < high:
                kept += [part[at:low], REDACTED]
                found.add(part[low:high])
                at = high
        cleaned.append("".join(kept) + part[at:])
        offset += len(part)
    return cleaned, found


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Redact whatever matches a pattern, and every occurrence of the `known` secrets."""
    for secret in sorted(known, key=len, reverse=True):
        if len(secret) >= _MIN_SECRET_LENGTH:
            text = text.replace(secret, REDACTED)
    return redact_together([text])[0][0]


@lru_cache(maxsize=4)
def _secret_paths(more: frozenset[str]) -> re.Pattern[str]:
    patterns = (
        each.replace("\\", "/").lower().lstrip("/") for each in (*_SECRET_FILES.split(), *more)
    )
    # A pattern for a name must not reach across folders.
    alternatives = (
        fnmatch.translate(each) if "/" in each else r"(?=[^/]*\Z)" + fnmatch.translate(each)
        for each in patterns
    )
    return re.compile(f"/(?:{'|'.join(alternatives)})")


def _spans(text: str) -> Iterator[tuple[int, int]]:
    offset = 0
    for line in text.split("\n"):
        for start, end in _line_spans(line):
            yield offset + start, offset + end
        offset += len(line) + 1
    if "PRIVATE KEY" in text:
        yield from (block.span(1) for block in _KEY_BLOCK.finditer(text))


@lru_cache(maxsize=2048)
def _line_spans(line: str) -> tuple[tuple[int, int], ...]:
    """Cached by line, since a keystroke usually changes only one."""
    spans = (match.span(match.lastindex or 0) for match in _SECRET.finditer(line))
    return tuple(span for span in spans if not line.startswith(REDACTED, span[0]))

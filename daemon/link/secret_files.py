"""Telling from its path that a file holds secrets."""

import fnmatch
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from ghostfill.daemon.link.globs import expand_braces, with_slashes

# Each matches the end of a path, in any letter case.
_SECRET_FILES = (
    ".env .env.* .env-* .env_* *.env .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks "
    "*.keystore *.kdbx *.gpg *.asc id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc "
    ".pypirc .pgpass .my.cnf .htpasswd .git-credentials .vault-token *.tfvars *.tfvars.json "
    "*.tfstate* credentials credentials.json credentials.toml *credentials.y*ml credentials.xml "
    "secret.y*ml secrets.y*ml secrets.json secrets.toml .secrets service*account*.json "
    "client_secret*.json kubeconfig .ssh/* .gnupg/* .aws/* .kube/config .docker/config.json "
    "gh/hosts.yml /etc/shadow /run/secrets/* .password-store/* ghostfill/config.toml "
    ".mylogin.cnf .terraformrc credentials.tfrc.json rclone.conf nuget.config .azure/* "
    "application_default_credentials.json legacy_credentials/* *.publishsettings "
    # The same stores under their names on Windows, and its own.
    "pgpass.conf github?cli/hosts.yml terraform.rc gnupg/* winscp.ini filezilla/*.xml "
    "unattend.xml autounattend.xml *.rdp "
    # Where pass, passage, gopass, lpass and ansible-vault put an entry while it is edited.
    "pass.*/*.txt passage.*/*.txt gopass*/secret gopass-edit*/* shm/gopass* tmp/gopass-*/*.txt "
    "shm/lpass.* tmp/lpass.* ansible-local-*/tmp*"
)
_SECRET_LANGUAGES = ("dotenv", "env", "pass")
# What an editor, a tool or a person adds to a copy's name, at its end or before its extension.
_COPY_MARK = re.compile(
    r"(?:[~#]|\.~\d+~|[._-](?:bak|bk|bkp|backup|orig|old|new|prev|save|saved|copy|tmp|temp|rej|git"
    r"|sw[a-p]|base|local|remote|rpmsave|dpkg|\d+)|(?: -)? copy(?: \d+)?| ?\(\d+\))(?=(?:\.\w+)?\Z)"
)
_MOST_MARKS = 6
_MOST_LINKS = 8
# Windows sets no such variable, although its shells know it.
_HOME = re.compile(r"^\$(?:HOME|\{HOME\})(?=[/\\]|$)")


@lru_cache(maxsize=1024)
def is_secret_file(path: str | None, language: str | None, more: frozenset[str]) -> bool:
    """A backup of a secret file counts too. `more` holds the user's own glob patterns."""
    if language in _SECRET_LANGUAGES:
        return True
    plain, patterns = unquote(path or "").replace("\\", "/").lower(), _secret_paths(more)
    # A URI may have a query or a fragment, and a path may hold the same characters.
    spellings = {plain, plain.partition("?")[0], plain.partition("#")[0]}
    return any(
        patterns.search(f"/{folder}/{each}")
        for folder, _, name in (each.rpartition("/") for each in spellings)
        for each in (_originals(name) if name else ())
    )


def is_on_this_machine(path: str) -> bool:
    """Whether a client's path may be looked up. A network share's would contact its host."""
    return os.path.isabs(path) and path.isprintable() and path[:2] not in ("//", "\\\\")


def leads_to_secret_file(path: str | None, more: frozenset[str]) -> bool:
    """Whether a symbolic link makes this another name for a secret file."""
    if not (path and is_on_this_machine(path)):
        return False
    names = {os.path.realpath(path)}
    for _ in range(_MOST_LINKS):
        if not os.path.islink(path):
            break
        names.add(path := os.path.join(os.path.dirname(path), os.readlink(path)))
    return any(is_secret_file(each, None, more) for each in names)


def is_or_leads_to_secret_file(
    path: str | None, language: str | None, more: frozenset[str]
) -> bool:
    return is_secret_file(path, language, more) or leads_to_secret_file(path, more)


def _originals(name: str) -> set[str]:
    """The name, and those that it may be a copy of."""
    names = {name}
    for _ in range(_MOST_MARKS):
        if name == (name := _COPY_MARK.sub("", name)):
            break
        # Emacs and Vim also put a character in front.
        names |= {name, name.removeprefix("."), name.removeprefix("#")}
    return names | {name.removeprefix(".#")}


@lru_cache(maxsize=4)
def _secret_paths(more: frozenset[str]) -> re.Pattern[str]:
    own = (glob for each in more for one in expand_braces(each) for glob in _globs_of(one))
    patterns = (each.lower().lstrip("/") for each in (*_SECRET_FILES.split(), *own))
    # A pattern for a name must not reach across folders.
    alternatives = (
        fnmatch.translate(each) if "/" in each else r"(?=[^/]*\Z)" + fnmatch.translate(each)
        for each in patterns
    )
    return re.compile(f"/(?:{'|'.join(alternatives)})")


def _globs_of(pattern: str) -> Iterator[str]:
    """All that it can mean in a `.gitignore` or a shell. It applies in every folder."""
    expanded = os.path.expandvars(os.path.expanduser(_HOME.sub("~", pattern.strip())))
    resolved = os.path.realpath(expanded) if os.path.isabs(expanded) else expanded
    for each in {with_slashes(expanded), with_slashes(resolved)}:
        glob = re.sub(r"^(?:\.{1,2}/|\*\*/)+", "", each).rstrip("/")
        for spelling in {glob, glob.replace("/**/", "/")} - {""}:
            yield from (spelling, f"{spelling}/*")

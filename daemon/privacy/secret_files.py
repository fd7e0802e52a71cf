"""Telling from its path that a file holds secrets."""

import fnmatch
import re
from functools import lru_cache
from urllib.parse import unquote

# Each matches the end of a path, in any letter case.
_SECRET_FILES = (
    ".env .env.* .env-* .env_* *.env .envrc .dev.vars *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks "
    "*.keystore *.kdbx *.gpg *.asc id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc _netrc .npmrc "
    ".pypirc .pgpass .my.cnf .htpasswd .git-credentials .vault-token *.tfvars *.tfvars.json "
    "*.tfstate* credentials credentials.json credentials.toml *credentials.y*ml credentials.xml "
    "secret.y*ml secrets.y*ml secrets.json secrets.toml .secrets service*account*.json "
    "client_secret*.json kubeconfig .ssh/* .gnupg/* .aws/* .kube/config .docker/config.json "
    "gh/hosts.yml /etc/shadow /run/secrets/* .password-store/* ghostfill/config.toml "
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


@lru_cache(maxsize=1024)
def is_secret_file(path: str | None, language: str | None, more: frozenset[str]) -> bool:
    """A backup of a secret file counts too. `more` holds the user's own glob patterns."""
    if language in _SECRET_LANGUAGES:
        return True
    # The URI of a file's earlier version has a query.
    plain = unquote(path or "").replace("\\", "/").lower().partition("?{")[0]
    folder, _, name = plain.rpartition("/")
    patterns = _secret_paths(more)
    return bool(name) and any(patterns.search(f"/{folder}/{each}") for each in _originals(name))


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
    patterns = (
        each.replace("\\", "/").lower().lstrip("/") for each in (*_SECRET_FILES.split(), *more)
    )
    # A pattern for a name must not reach across folders.
    alternatives = (
        fnmatch.translate(each) if "/" in each else r"(?=[^/]*\Z)" + fnmatch.translate(each)
        for each in patterns
    )
    return re.compile(f"/(?:{'|'.join(alternatives)})")

"""Named API keys, in `keys.json`. Only their hashes are stored."""

import hashlib
import hmac
import logging
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import filelock
from pydantic import BaseModel, ValidationError

from ghostfill.daemon.config.validation import describe
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.files import write_atomically
from ghostfill.daemon.link.text_files import read_text

_NAME = re.compile(r"\w[\w.@-]{0,63}")

_log = logging.getLogger(__name__)


class _Key(BaseModel):
    sha256: str
    created: str


class _Stored(BaseModel):
    version: Literal[1] = 1
    keys: dict[str, _Key] = {}


class KeyStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._stamp: tuple[int, ...] | None = None
        self._known = _Stored()

    def of_owner(self) -> "KeyStore":
        """The keys of the owner's own clients. Having some does not make others need a key."""
        return KeyStore(self._path.with_name(f"owner-{self._path.name}"))

    @property
    def is_in_use(self) -> bool:
        """Stays true if the last key is revoked or the file vanishes, so access fails closed."""
        self._refresh()
        return self._stamp is not None

    def user_of(self, secret: str) -> str | None:
        self._refresh()
        digest, keys = _hashed(secret).encode(), self._known.keys
        matches = [name for name in keys if hmac.compare_digest(keys[name].sha256.encode(), digest)]
        return matches[0] if matches else None

    def created(self) -> dict[str, str]:
        return {name: key.created for name, key in self._read().keys.items()}

    def add(self, name: str) -> str:
        if not _NAME.fullmatch(name):
            raise UserError("A name has up to 64 letters, digits and any of . _ @ -")
        secret = f"gf_{secrets.token_urlsafe(32)}"
        with self._editing() as keys:
            if name in keys:
                raise UserError(f"{name} has a key already. Run: ghostfill keys revoke {name}")
            keys[name] = _Key(sha256=_hashed(secret), created=str(datetime.now(UTC).date()))
        return secret

    def revoke(self, name: str) -> None:
        with self._editing() as keys:
            if keys.pop(name, None) is None:
                raise UserError(f"There is no key named {name!r}. See `ghostfill keys list`.")

    def _refresh(self) -> None:
        try:
            status = self._path.stat()
            stamp: tuple[int, ...] = (status.st_ino, status.st_mtime_ns, status.st_size)
        except (FileNotFoundError, NotADirectoryError):
            self._known, self._stamp = _Stored(), None if self._stamp is None else ()
            return
        except OSError:
            stamp = (0,)
        if stamp != self._stamp:
            self._known, self._stamp = _Stored(), stamp
            try:
                self._known = self._read()
            except UserError as error:
                _log.warning("%s. No named key works until that is put right.", error)

    def _read(self) -> _Stored:
        try:
            is_there = os.path.lexists(self._path)
            return _Stored.model_validate_json(read_text(self._path) if is_there else "{}")
        except ValidationError as error:
            raise UserError(f"{self._path} is damaged: {describe(error)}") from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, _Key]]:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with filelock.FileLock(self._path.with_suffix(".lock"), mode=0o600):
                stored = self._read()
                yield stored.keys
                write_atomically(self._path, stored.model_dump_json(indent=2).encode())
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {error.strerror}") from error


def _hashed(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

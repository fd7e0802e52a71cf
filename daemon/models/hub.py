"""Resumable downloads from Hugging Face. huggingface_hub cannot resume after a restart."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
from socksio import ProtocolError

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.contents import is_gguf, is_web_page

_SHA256_DIGITS = 64
_GIT_SHA1_DIGITS = 40
_REFUSALS = {
    401: "it does not exist, or needs a token in HF_TOKEN",
    403: "access was refused",
    404: "it does not exist",
}


def list_gguf_files(repo: str) -> list[str]:
    with _as_user_error(repo):
        siblings = huggingface_hub.model_info(repo, timeout=constants.HF_HUB_ETAG_TIMEOUT).siblings
    return sorted(each.rfilename for each in siblings or () if each.rfilename.endswith(".gguf"))


def download(repo: str, file: str, folder: Path, progress: Callable[[str, int, int], None]) -> Path:
    """Download into `folder`, resuming any earlier attempt. Return the verified file."""
    with _as_user_error(f"{repo}:{file}"):
        remote = huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repo, file))
        if remote.etag is None or remote.size is None:
            raise UserError(f"Cannot fetch {repo}:{file}: the server gave no size or checksum.")
        # Name the file by its ETag, so that parts of two revisions are never joined.
        part = folder / hashlib.sha256(f"{file} {remote.etag}".encode()).hexdigest()
        part.touch()
        if part.stat().st_size < remote.size:
            url = huggingface_hub.hf_hub_url(repo, file, revision=remote.commit_hash)
            size = remote.size
            step = f"Fetching {file}" + (f" ({size // 10**6} MB)" if size >= 10**6 else "")
            _append_rest(url, part, lambda done: progress(step, done, size))
    if part.stat().st_size < remote.size:
        raise UserError(f"The download of {repo}:{file} broke off. Try again to resume it.")
    if part.stat().st_size > remote.size or not _matches(part, remote.etag):
        part.unlink()
        raise UserError(f"The download of {repo}:{file} has the wrong checksum. Try again.")
    # A server that sends a page of its own gives no checksum, or that page's.
    if is_web_page(part) or (file.lower().endswith(".gguf") and not is_gguf(part)):
        part.unlink()
        raise UserError(
            f"The download of {repo}:{file} is not that kind of file. A proxy or a sign-in page "
            f"may have answered in its place."
        )
    return part


def _append_rest(url: str, part: Path, report: Callable[[int], None]) -> None:
    done = part.stat().st_size
    headers = {"Accept-Encoding": "identity"}
    if token := huggingface_hub.get_token():
        headers["Authorization"] = f"Bearer {token}"
    if done:
        headers["Range"] = f"bytes={done}-"
    http, timeout = huggingface_hub.get_session(), constants.HF_HUB_DOWNLOAD_TIMEOUT
    with http.stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as reply:
        huggingface_hub.hf_raise_for_status(reply)
        with part.open("ab" if reply.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as output:
            for chunk in reply.iter_bytes():
                output.write(chunk)
                report(output.tell())
            output.flush()
            os.fsync(output.fileno())


def _matches(path: Path, etag: str) -> bool:
    """Verify the ETag: a SHA-256 for a large file, or git's blob hash for a small one."""
    if len(etag) == _SHA256_DIGITS:
        start = hashlib.sha256()
    elif len(etag) == _GIT_SHA1_DIGITS:
        start = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    else:
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest() == etag


def _name_socks_version() -> None:
    """Linux desktops set `socks://`, which httpx refuses even if it would not use that proxy."""
    for name, value in os.environ.items():
        if name.lower().endswith("_proxy") and value.lower().startswith("socks://"):
            os.environ[name] = "socks5" + value[len("socks") :]


@contextmanager
def _as_user_error(what: str) -> Iterator[None]:
    _name_socks_version()
    try:
        yield
    except HfHubHTTPError as error:
        status = error.response.status_code
        reason = _REFUSALS.get(status, "the server failed")
        raise UserError(
            f"Cannot fetch {what} from Hugging Face: {reason} (HTTP {status})."
        ) from error
    except (httpx2.HTTPError, ProtocolError, OfflineModeIsEnabled, OSError, ValueError) as error:
        raise UserError(f"Cannot fetch {what} from Hugging Face: {error}") from error

"""Noticing an Ollama on this machine, whose models could serve as an upstream."""

import contextlib
import os

from yarl import URL

from ghostfill.daemon.link.runtime import is_loopback
from ghostfill.daemon.upstream import ollama
from ghostfill.daemon.upstream.client import UpstreamClient

_PORT = 11434
_ANSWER_S = 1.0


async def running_ollama(own_port: int) -> str | None:
    """A line for the user. Ghostfill itself answers as Ollama does, so its port is left out."""
    url = _address()
    if url is None or url.port == own_port:
        return None
    async with contextlib.aclosing(UpstreamClient(str(url), None, _ANSWER_S)) as client:
        version = await ollama.find_version(client)
    if version is None:
        return None
    return f'Ollama {version} is running. To use its models, set upstream = "{url}"'


def _address() -> URL | None:
    """Where Ollama's own client would look, unless that is another machine."""
    named = os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"
    try:
        url = URL(named if "://" in named else f"http://{named}")
        host = "127.0.0.1" if url.host in ("0.0.0.0", "::") else url.host or ""
        port = url.explicit_port or _PORT
        return URL.build(scheme="http", host=host, port=port) if is_loopback(host) else None
    except ValueError:
        return None

"""Records for the dashboard, and parts of its page."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from ghostfill.daemon.cli import control

HOUR_MS = 3_600_000


def completion(name, text="x", *, prefix="a = ", suffix="\n", path="main.py", **fields):
    segments = {"prefix": prefix, "suffix": suffix, "filepath": path}
    known = {"completion_id": name, "language": "python", "segments": segments, "protocol": "lsp"}
    return {"completion": known | {"choices": [{"text": text}], "characters": len(text)} | fields}


def feedback(event, name, **fields):
    return {event: {"completion_id": name} | fields}


def address():
    """As `ghostfill dashboard` prints it, without that command's second of imports."""
    found = _beside_the_browser(control._find_or_start())
    return f"{found.url}/dashboard/#{found.viewer_token}"


def stop():
    _beside_the_browser(control._stop())


def _beside_the_browser(work):
    """Playwright has this thread's event loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work).result()


def suggestions(page):
    return page.locator("summary .suggestion")


def part(page, title):
    return page.locator(f"details[open] h3:text-is('{title}') + div")

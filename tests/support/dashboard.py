"""Records for the dashboard, and parts of its page."""

from tests.support.process import run

HOUR_MS = 3_600_000


def completion(name, text="x", *, prefix="a = ", suffix="\n", path="main.py", **fields):
    segments = {"prefix": prefix, "suffix": suffix, "filepath": path}
    known = {"completion_id": name, "language": "python", "segments": segments, "protocol": "lsp"}
    return {"completion": known | {"choices": [{"text": text}], "characters": len(text)} | fields}


def feedback(event, name, **fields):
    return {event: {"completion_id": name} | fields}


def address():
    return run("dashboard", "--no-browser").stdout.strip()


def suggestions(page):
    return page.locator("summary .suggestion")


def part(page, title):
    return page.locator(f"details[open] h3:text-is('{title}') + div")

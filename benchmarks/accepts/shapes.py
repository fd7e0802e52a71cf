"""An editor without a screen, which applies a suggestion as one of `tests.support.clients` does."""

import asyncio
import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accepts.daemon import Setup
from benchmarks.accepts.editor import Key
from tests.support.clients import CLIENTS, Client, connected

_PAIRS = dict(("()", "[]", "{}", '""', "''", "``"))


class Shape:
    knows_closers = False

    def __init__(self, runner: asyncio.Runner, client: Client) -> None:
        self._run, self._client = runner.run, client

    def open(self, path: Path, cursor: int, *, has_pairs: bool) -> None:
        text, self._has_pairs = path.read_text(), has_pairs
        self._client.close_all()
        self._client.open("", f"{text[:cursor]}█{text[cursor:]}", path.as_uri())

    def state(self) -> tuple[str, int]:
        return self._client.text, self._client.cursor

    def type(self, character: str) -> None:
        client = self._client
        before, after = client.text[: client.cursor][-1:], client.text[client.cursor :][:1]
        if self._has_pairs and after == character and character in _PAIRS.values():
            client.cursor += 1
            return
        is_apostrophe = character in "'\"`" and (before.isalnum() or before == "\\")
        client.insert(
            character, closer=_PAIRS.get(character, "") * (self._has_pairs > is_apostrophe)
        )

    def press(self, key: Key) -> None:
        client = self._client
        if key == "enter":
            indent = "\n" + re.match(r"[ \t]*", client.text[client.line[0] : client.cursor])[0]
            is_in_pair = client.text[client.cursor - 1 : client.cursor + 1] in ("()", "[]", "{}")
            client.insert(indent, closer=indent * (self._has_pairs and is_in_pair))
        elif key == "tab":
            self._before = client.text
            self._run(client.take(self._item))
        elif key == "undo":
            client.write(0, len(client.text), self._before)
        else:
            client.cursor -= key == "backspace"
            client.insert("", replaces=1)

    def move_to(self, offset: int) -> None:
        self._client.cursor = offset

    def ghost(self, *, waits_for_more: bool = False) -> str:
        self._item = self._run(self._client.suggest())
        return self._item and (self._item.get("insertText") or self._item["displayText"])


@contextlib.contextmanager
def running(setup: Setup, name: str) -> Iterator[Shape]:
    with asyncio.Runner() as runner:
        stack = contextlib.AsyncExitStack()
        connecting = connected(CLIENTS[name], str(setup.program), **setup.variables)
        try:
            yield Shape(runner, runner.run(stack.enter_async_context(connecting)))
        finally:
            runner.run(stack.aclose())

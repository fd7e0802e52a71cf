"""A small LSP client, written apart from pygls, that drives the real `ghostfill lsp`."""

import asyncio
import itertools
import json
import os
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tests.support.process import GHOSTFILL
from tests.support.serving import CURSOR, until

URI = "file:///project/main"
GHOST_TEXT = {"textDocument": {"inlineCompletion": {}}, "window": {"workDoneProgress": True}}


def position_at(text, offset):
    """In UTF-16, the protocol's default."""
    lines = text[:offset].split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def offset_at(text, position):
    lines = text.split("\n")
    lead = lines[position["line"]].encode("utf-16-le")[: 2 * position["character"]]
    return len("\n".join([*lines[: position["line"]], lead.decode("utf-16-le")]))


class Editor:
    def __init__(self, process):
        self.process = process
        self.received = []
        self.may_answer = True
        self.uri, self.text, self.cursor, self.version = URI, "", 0, 1
        self._left = {}
        self._ids = itertools.count()
        self._replies = {}
        self._reading = asyncio.create_task(self._read())

    def initialize(self):
        """The parameters, if this kind of client has its own."""

    async def greet(self):
        self.notify("initialized", {})

    def notify(self, method, params):
        self._send({"method": method, "params": params})

    def request(self, method, params):
        self.last_id = next(self._ids)
        self._replies[self.last_id] = asyncio.get_running_loop().create_future()
        self._send({"id": self.last_id, "method": method, "params": params})
        return asyncio.ensure_future(asyncio.wait_for(self._replies[self.last_id], 120))

    def heard(self, method):
        return [each["params"] for each in self.received if each["method"] == method]

    def answer(self, method, result):
        """The server's latest request, which `may_answer` has held back."""
        asked = [each for each in self.received if each["method"] == method][-1]
        self._send({"id": asked["id"], "result": result})

    async def until_state(self, state):
        await until(
            lambda: [each["state"] for each in self.heard("ghostfill/status")][-1:] == [state]
        )

    def open(self, language, marked, uri=URI):
        self.uri, self.text, self.cursor = uri, marked.replace(CURSOR, ""), marked.index(CURSOR)
        self.version = 1
        item = {"uri": uri, "languageId": language, "version": 1, "text": self.text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def visit(self, language, path):
        """Switches to a file, and opens it if need be."""
        self._left[self.uri] = self.text, self.cursor, self.version
        if (uri := path.as_uri()) in self._left:
            self.uri, (self.text, self.cursor, self.version) = uri, self._left[uri]
        else:
            self.open(language, CURSOR + path.read_bytes().decode("utf-8-sig"), uri)

    def close_all(self):
        for uri in {*self._left, self.uri}:
            self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})
        self.uri, self._left = URI, {}

    def path_of(self, edit):
        return Path(url2pathname(urlsplit(edit["textDocument"]["uri"]).path))

    def insert(self, text, replaces=0, closer=""):
        start, end = self.cursor, self.cursor + replaces
        span = {"start": position_at(self.text, start), "end": position_at(self.text, end)}
        self.text = self.text[:start] + text + closer + self.text[end:]
        self.cursor += len(text)
        change = {"range": span, "text": text + closer}
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        self.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )

    def place(self):
        return {"textDocument": {"uri": self.uri}, "position": position_at(self.text, self.cursor)}

    def ask(self, *, invoked=False, **context):
        context["triggerKind"] = 1 if invoked else 2
        return self.request("textDocument/inlineCompletion", self.place() | {"context": context})

    async def items(self, **options):
        return (await self.ask(**options))["result"]["items"]

    async def suggestions(self, **options):
        return [item["insertText"] for item in await self.items(**options)]

    async def accept(self, item):
        span = item["range"]
        self.insert(item["insertText"], span["end"]["character"] - span["start"]["character"])
        command = {name: item["command"][name] for name in ("command", "arguments")}
        await self.request("workspace/executeCommand", command)

    def replace(self, old, new):
        """The first `old` in the text."""
        self.cursor = self.text.index(old)
        self.insert(new, len(old))

    def ask_next_edit(self, **context):
        params = self.place() | {"context": {"triggerKind": 2} | context}
        params["textDocument"]["version"] = self.version
        return self.request("textDocument/copilotInlineEdit", params)

    async def next_edit(self, **context):
        edits = (await self.ask_next_edit(**context))["result"]["edits"]
        return edits[0] if edits else None

    def apply(self, edit):
        self.cursor, end = (offset_at(self.text, edit["range"][side]) for side in ("start", "end"))
        self.insert(edit["text"], end - self.cursor)

    def _send(self, message):
        content = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(content), content))

    async def _read(self):
        while header := await self.process.stdout.readline():
            assert header.startswith(b"Content-Length: "), f"not a protocol frame: {header}"
            while (await self.process.stdout.readline()).strip():
                pass
            message = json.loads(await self.process.stdout.readexactly(int(header.split()[1])))
            if "method" not in message:
                self._replies.pop(message["id"]).set_result(message)
                continue
            self.received.append(message)
            if "id" in message and self.may_answer:
                is_edit = message["method"] == "workspace/applyEdit"
                self._send({"id": message["id"], "result": {"applied": True} if is_edit else None})


@asynccontextmanager
async def editor(
    capabilities=GHOST_TEXT,
    options=None,
    *,
    command=(GHOSTFILL, "lsp"),
    root=None,
    name=None,
    cwd=None,
    kind=Editor,
    **variables,
):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=os.environ | variables
    )
    client = kind(process)
    try:
        options = {"status": True} | (options or {})
        params = {"capabilities": capabilities, "initializationOptions": options}
        params["clientInfo"] = name and {"name": name}
        params["workspaceFolders"] = root and [{"uri": root.as_uri(), "name": root.name}]
        reply = await client.request("initialize", client.initialize() or params)
        client.capabilities = reply["result"]["capabilities"]
        await client.greet()
        yield client
    finally:
        process.stdin.close()
        await asyncio.wait_for(process.wait(), 60)
    await client._reading
    assert await process.stderr.read() == b""

"""Other projects' clients: the messages that each sends, and how it applies a suggestion.

Emacs, CopilotLua, Sublime and Lsp4ij follow their clients' source. The others follow descriptions.
"""

import json
from contextlib import asynccontextmanager
from importlib.resources import files

from tests.support.editor import Editor, editor, offset_at, position_at
from tests.support.process import GHOSTFILL

_INLINE = "textDocument/inlineCompletion"
_STYLE = {"tabSize": 4, "insertSpaces": True}


def _about(name, plugin):
    return {"editorInfo": {"name": name, "version": "1"}, "editorPluginInfo": {"name": plugin}}


def _shared(first, second):
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))


class Client(Editor):
    """It applies an inline completion as the specification says."""

    arguments = ("--stdio",)

    @property
    def line(self):
        """Where the cursor's line starts and ends."""
        end = self.text.find("\n", self.cursor)
        return self.text.rfind("\n", 0, self.cursor) + 1, len(self.text) if end < 0 else end

    async def call(self, method, params):
        return (await self.request(method, params))["result"]

    async def suggest(self):
        """The suggestion that would show, or None."""
        params = self.place() | {"context": {"triggerKind": 2}, "formattingOptions": _STYLE}
        return next(iter((await self.call(_INLINE, params))["items"]), None)

    async def take(self, item):
        self.write(*self.span_of(item), item["insertText"])
        await self.call("workspace/executeCommand", item["command"])

    def span_of(self, item):
        return [offset_at(self.text, item["range"][side]) for side in ("start", "end")]

    def write(self, start, end, text):
        self.cursor = start
        self.insert(text, end - start)


class Emacs(Client):
    """copilot.el"""

    def initialize(self):
        abilities = {"textDocument": {"inlineCompletion": {"dynamicRegistration": False}}}
        abilities |= {"workspace": {"workspaceFolders": True}, "copilot": {"watchedFiles": False}}
        options = _about("Emacs", "copilot.el")
        return {"processId": 1, "capabilities": abilities, "initializationOptions": options}

    async def greet(self):
        self.notify("initialized", None)
        self.notify("workspace/didChangeConfiguration", {"settings": None})
        self.notify("textDocument/didFocus", {})

    async def suggest(self):
        item = await super().suggest()
        following = self.text[self.cursor : self.line[1]]
        if not item or item["insertText"][0] == following[:1] or item["insertText"].isspace():
            return None
        self.notify("textDocument/didShowCompletion", {"item": {"command": item["command"]}})
        return item

    async def take(self, item):
        await self.call("workspace/executeCommand", item["command"])
        end = item["range"]["end"] | {"line": item["range"]["start"]["line"]}
        self.write(self.cursor, offset_at(self.text, end), item["insertText"])


class LspMode(Client):
    """Its lsp-copilot."""

    def initialize(self):
        abilities = {"textDocument": {"inlineCompletion": None}}
        abilities["general"] = {"positionEncodings": ["utf-32", "utf-16"]}
        options = _about("emacs", "lsp-copilot")
        known = {"processId": None, "clientInfo": {"name": "emacs"}, "workDoneToken": "1"}
        return known | {"capabilities": abilities, "initializationOptions": options}

    async def greet(self):
        await super().greet()
        assert (await self.call("checkStatus", {"dummy": "dummy"}))["status"] == "OK"


class Vim(Client):
    """copilot.vim. It tells of no change, and sends the whole file before each request."""

    def initialize(self):
        abilities = {"workspace": {"workspaceFolders": True}}
        return {"capabilities": abilities, "initializationOptions": _about("Vim", "copilot.vim")}

    def notify(self, method, params):
        if method != "textDocument/didChange":
            super().notify(method, params)

    def resend(self):
        document = {"uri": self.uri, "version": self.version}
        change = {"textDocument": document, "contentChanges": [{"text": self.text}]}
        super().notify("textDocument/didChange", change)

    async def suggest(self):
        self.resend()
        return await super().suggest()

    async def take(self, item):
        await self.call("workspace/executeCommand", item["command"])
        end = item["range"]["end"] | {"line": item["range"]["start"]["line"]}
        self.write(self.cursor, offset_at(self.text, end), item["insertText"].rstrip("\n"))
        self.cursor = self.line[1]


class _Older(Client):
    method = "getCompletionsCycling"

    def document(self):
        return {"uri": self.uri, "position": position_at(self.text, self.cursor), "version": 977}

    async def completions(self, method):
        return (await self.call(method, {"doc": self.document() | _STYLE}))["completions"]

    async def suggest(self):
        return next(iter(await self.completions(self.method)), None)


class CopilotLua(_Older):
    method = "getCompletions"

    def initialize(self):
        abilities = {"general": {"positionEncodings": ["utf-8", "utf-16", "utf-32"]}}
        abilities["textDocument"] = {"inlineCompletion": {"dynamicRegistration": False}}
        options = _about("Neovim", "copilot.lua")
        known = {"clientInfo": {"name": "Neovim"}, "trace": "off"}
        return known | {"capabilities": abilities, "initializationOptions": options}

    async def greet(self):
        await super().greet()
        self.notify("$/setTrace", {"value": "off"})
        assert (await self.call("checkStatus", {}))["user"]

    async def take(self, item):
        """After three redraws, as when the user has cycled back to it."""
        (start, end), text = self.line, item["text"].encode()
        line, rest = self.text[start:end].encode(), self.text[self.cursor : end].encode()
        last = item["range"]["end"]["character"]
        for _ in range(0 if "\n" in item["displayText"] else 3):
            shared = _shared(text[::-1], rest[::-1])
            text, last = text[: len(text) - shared], last - shared
        await self.call("notifyAccepted", {"uuid": item["uuid"], "acceptedLength": len(text)})
        last = max(last, len(line) - len(rest))
        kept = _shared(self.text[start : self.cursor], text.decode())
        self.write(start + kept, start + len(line[:last].decode()), text.decode()[kept:])


class Sublime(_Older):
    """LSP-copilot"""

    def initialize(self):
        return {"clientInfo": {"name": "Sublime Text LSP"}, "capabilities": {"textDocument": {}}}

    async def greet(self):
        await super().greet()
        assert (await self.call("getVersion", {}))["version"]
        # With a user's name, it would ask GitHub for a picture.
        assert await self.call("checkStatus", {}) == {"status": "OK"}
        assert await self.call("setEditorInfo", _about("vscode", "LSP-copilot")) == "OK"

    def document(self):
        return super().document() | {"source": self.text, "indentSize": 1}

    async def suggest(self):
        self.request("getCompletions", {"doc": self.document()})
        return await super().suggest()

    async def take(self, item):
        self.cursor = offset_at(self.text, item["position"])
        start, end = self.line
        changes = [(start, end, ""), (start, start, item["text"])]
        ranges = [[position_at(self.text, at) for at in each[:2]] for each in changes]
        self.text = self.text[:start] + item["text"] + self.text[end:]
        self.cursor, self.version = start + len(item["text"]), self.version + 1
        sent = [
            {"range": {"start": first, "end": last}, "text": text}
            for (first, last), (*_, text) in zip(ranges, changes, strict=True)
        ]
        document = {"uri": self.uri, "version": self.version}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": sent})


class QtCreator(_Older):
    def initialize(self):
        return {"capabilities": {}}

    async def greet(self):
        await super().greet()
        await self.call("setEditorInfo", _about("Qt Creator", "Qt Creator Copilot plugin"))

    async def take(self, item):
        self.write(*self.span_of(item), item["text"])


class Lsp4ij(Client):
    """With the options of our template, which names no language."""

    arguments = ("lsp",)

    def initialize(self):
        options = json.loads(self._template("initializationOptions.json"))
        abilities = {"textDocument": {"inlineCompletion": {"dynamicRegistration": True}}}
        known = {"clientInfo": {"name": "IntelliJ IDEA"}}
        return known | {"capabilities": abilities, "initializationOptions": options}

    def open(self, _language, marked, uri):
        (mapping,) = json.loads(self._template("template.json"))["fileTypeMappings"]
        super().open(mapping["languageId"], marked, uri)

    async def take(self, item):
        """It skips the text in the range, and runs no command."""
        self.cursor = self.span_of(item)[1]
        self.insert(item["insertText"])

    def _template(self, name):
        return files("ghostfill.daemon.cli").joinpath("lsp4ij", name).read_text()


CLIENTS = {
    each.__name__: each for each in (Emacs, LspMode, Vim, CopilotLua, Sublime, QtCreator, Lsp4ij)
}


@asynccontextmanager
async def connected(kind, program=GHOSTFILL, **variables):
    async with editor(command=(program, *kind.arguments), kind=kind, **variables) as client:
        yield client

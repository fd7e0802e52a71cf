"""Each language's own server, as a judge that shares no code with Ghostfill.

`jedi-language-server`, `pyright-langserver`, `gopls` and `go` must be on the PATH, and `rope`
installed. TypeScript's comes with the extension's packages.
"""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

_TSC = Path(__file__).parents[1] / "vscode-client/node_modules/.bin/tsc"
COMMANDS = {
    "jedi": ["jedi-language-server"],
    "pyright": ["pyright-langserver", "--stdio"],
    "gopls": ["gopls"],
    "tsc": [str(_TSC), "--lsp", "--stdio"],
}
LANGUAGES = {".py": "python", ".go": "go", ".ts": "typescript", ".tsx": "typescriptreact"}
_SETTINGS = {
    "gopls": {"pullDiagnostics": True},
    "jedi": {"diagnostics": {"enable": False}},
}
_COMPILER_OPTIONS = {
    **{"strict": True, "noEmit": True, "allowImportingTsExtensions": True, "allowJs": True},
    **{"module": "esnext", "moduleResolution": "bundler", "target": "esnext", "jsx": "preserve"},
}
_ERROR = 1


class LanguageServer:
    """Paths are relative to the root. Lines and columns count from 0, in ASCII lines."""

    def __init__(self, name: str, root: Path, process: subprocess.Popen) -> None:
        self._root, self._process, self._ids = root, process, itertools.count(1)
        self._ask(
            "initialize",
            processId=None,
            rootUri=root.as_uri(),
            workspaceFolders=[{"uri": root.as_uri(), "name": root.name}],
            capabilities={"textDocument": {"diagnostic": {"dynamicRegistration": True}}},
            initializationOptions=_SETTINGS.get(name, {}),
        )
        self._send(method="initialized", params={})

    def references(self, path: str, line: int, column: int) -> list[tuple[str, int, int]]:
        context = {"includeDeclaration": True}
        found = self._ask_at("references", path, line, column, context=context) or []
        starts = ((self._path(each["uri"]), each["range"]["start"]) for each in found)
        return [(path, start["line"], start["character"]) for path, start in starts if path]

    def renamed(self, path: str, line: int, column: int, name: str) -> dict[str, str]:
        """The text of each file that the rename would change. Empty if the server refuses."""
        edit = self._ask_at("rename", path, line, column, newName=name) or {}
        changes = edit.get("changes") or {}
        for each in edit.get("documentChanges") or ():
            if "edits" in each:
                changes.setdefault(each["textDocument"]["uri"], []).extend(each["edits"])
        paths = {self._path(uri): edits for uri, edits in changes.items()}
        if None in paths:
            return {}
        return {each: _applied(read(self._root / each), edits) for each, edits in paths.items()}

    def errors(self, path: str, text: str) -> list[tuple[str, str]] | None:
        """Each one's code and message. None if it will not check the file."""
        with self._opened(path, text) as document:
            found = self._ask("textDocument/diagnostic", textDocument=document)
        errors = (
            (each for each in found["items"] if each.get("severity") == _ERROR) if found else None
        )
        return errors and [(str(each.get("code")), each["message"]) for each in errors]

    def _ask_at(self, method: str, path: str, line: int, column: int, **params: Any) -> Any:
        place = {"line": line, "character": column}
        with self._opened(path, read(self._root / path)) as document:
            return self._ask(
                f"textDocument/{method}", textDocument=document, position=place, **params
            )

    @contextmanager
    def _opened(self, path: str, text: str) -> Iterator[dict[str, str]]:
        document, language = {"uri": (self._root / path).as_uri()}, LANGUAGES[Path(path).suffix]
        item = document | {"languageId": language, "version": next(self._ids), "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": item})
        yield document
        self._send(method="textDocument/didClose", params={"textDocument": document})

    def _path(self, uri: str) -> str | None:
        path = Path(unquote(urlsplit(uri).path))
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else None

    def _ask(self, method: str, **params: Any) -> Any:
        self._send(id=(number := next(self._ids)), method=method, params=params)
        while "method" in (message := self._receive()) or message["id"] != number:
            if "method" in message and "id" in message:
                items = (message.get("params") or {}).get("items")
                self._send(id=message["id"], result=items and [None] * len(items))
        return message.get("result")

    def _send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self) -> Any:
        lines = iter(lambda: self._process.stdout.readline().strip(), b"")
        headers = dict(each.lower().split(b": ") for each in lines)
        return json.loads(self._process.stdout.read(int(headers[b"content-length"])))


@contextmanager
def running(name: str, root: Path) -> Iterator[LanguageServer]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        COMMANDS[name], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=root
    ) as process:
        try:
            yield LanguageServer(name, root, process)
        finally:
            process.terminate()


@contextmanager
def checked_out(clone: Path) -> Iterator[Path]:
    """With one TypeScript project for all files, since a server sees only the project of one."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "project"
        subprocess.run(["git", "clone", "--quiet", "--shared", clone, root], check=True)
        for each in root.rglob("tsconfig.json"):
            each.unlink()
        (root / "tsconfig.json").write_text(json.dumps({"compilerOptions": _COMPILER_OPTIONS}))
        yield root


def read(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def _applied(text: str, edits: list[dict[str, Any]]) -> str:
    lines = [*text.split("\n"), ""]
    starts = list(itertools.accumulate((len(each) + 1 for each in lines), initial=0))

    def offset(place: dict[str, int]) -> int:
        lead = lines[place["line"]].encode("utf-16-le")[: 2 * place["character"]]
        return starts[place["line"]] + len(lead.decode("utf-16-le"))

    spans = [(offset(e["range"]["start"]), offset(e["range"]["end"]), e["newText"]) for e in edits]
    for start, end, new in sorted(spans, key=lambda each: each[:2], reverse=True):
        text = text[:start] + new + text[end:]
    return text

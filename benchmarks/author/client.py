"""A plain LSP client that types in one ASCII file. It knows nothing of Ghostfill's own methods."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from benchmarks.author.cases import Case
from benchmarks.author.keys import Ask
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.text.edit import shared_start

# To index the workspace, as while the user reads the file.
_READING_S = 3.0
_TYPING = types.InlineCompletionContext(types.InlineCompletionTriggerKind.Automatic)
_GHOST_TEXT = types.ClientCapabilities(
    text_document=types.TextDocumentClientCapabilities(
        inline_completion=types.InlineCompletionClientCapabilities()
    )
)


@contextmanager
def editing(
    program: str,
    environment: dict[str, str],
    root: Path,
    case: Case,
    edited: dict[str, str] | None = None,
) -> Iterator[Ask]:
    """`edited` has the new texts of the other files that the author has changed first."""
    client, uri = LanguageClient("author", "1"), (root / case.path).as_uri()
    text = case.above + case.below

    def open_file(name: str, content: str) -> None:
        item = types.TextDocumentItem(name, detect_language(None, name).name, 0, content)
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(name: str, part: types.TextDocumentContentChangeEvent) -> None:
        document = types.VersionedTextDocumentIdentifier(1, name)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [part]))

    async def start() -> None:
        await client.start_io(program, "lsp", env=environment)
        await client.initialize_async(types.InitializeParams(_GHOST_TEXT, root_uri=root.as_uri()))
        client.initialized(types.InitializedParams())
        for path, new in (edited or {}).items():
            open_file(other := (root / path).as_uri(), (root / path).read_text(errors="replace"))
            change(other, types.TextDocumentContentChangeWholeDocument(new))
        open_file(uri, text)
        await asyncio.sleep(_READING_S)

    async def ask(prefix: str, suffix: str) -> tuple[str, float]:
        nonlocal text
        started, new = time.perf_counter(), prefix + suffix
        if new != text:
            head = min(shared_start(text, new), len(prefix))
            tail = shared_start(text[head:][::-1], suffix[::-1])
            span = types.Range(_position(text[:head]), _position(text[: len(text) - tail]))
            change(uri, types.TextDocumentContentChangePartial(span, new[head : len(new) - tail]))
            text = new
        place = types.TextDocumentIdentifier(uri), _position(prefix)
        reply = await client.text_document_inline_completion_async(
            types.InlineCompletionParams(_TYPING, *place)
        )
        shown = reply.items[0].insert_text if reply.items else ""
        return shown, (time.perf_counter() - started) * 1000

    async def stop() -> None:
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()

    with asyncio.Runner() as runner:
        runner.run(start())
        try:
            yield lambda prefix, suffix: runner.run(ask(prefix, suffix))
        finally:
            runner.run(stop())


def _position(before: str) -> types.Position:
    return types.Position(before.count("\n"), len(before.rpartition("\n")[2]))

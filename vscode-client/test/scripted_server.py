"""Stands in for `ghostfill`, so that a test can offer any suggestion.

It answers from the items in `FOLDER/answers.json`, and adds what it hears to `FOLDER/heard.jsonl`.
"""

import json
import sys
from pathlib import Path
from typing import Any

_CAPABILITIES = {
    "inlineCompletionProvider": {},
    "executeCommandProvider": {"commands": ["ghostfill.accepted"]},
}


def _result(folder: Path, method: str, params: Any) -> object:
    if method == "initialize":
        return {"capabilities": _CAPABILITIES}
    if method != "textDocument/inlineCompletion":
        return None
    return [
        item
        for name, item in json.loads((folder / "answers.json").read_text())
        if params["textDocument"]["uri"].endswith(name)
        and params["position"] == item["range"]["start"]
    ]


def _serve(folder: Path) -> None:
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    while header := source.readline():
        source.readline()
        message = json.loads(source.read(int(header.partition(b":")[2])))
        with (folder / "heard.jsonl").open("a") as heard:
            heard.write(json.dumps(message) + "\n")
        if message["method"] == "exit":
            return
        if "id" in message:
            result = _result(folder, message["method"], message.get("params"))
            reply = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode()
            sink.write(b"Content-Length: %d\r\n\r\n%s" % (len(reply), reply))
            sink.flush()


if __name__ == "__main__" and sys.argv[2] == "lsp":
    _serve(Path(sys.argv[1]))

"""Real VS Code, as the author's editor. Run `npm run package` in `vscode-client` first."""

import contextlib
import shutil
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.accepts.daemon import Setup
from benchmarks.accepts.editor import Key
from benchmarks.corpus import CACHE
from tests.editors import vscode
from tests.editors.cases import wait_for
from tests.support.process import call

_KEYS = {
    "enter": "Enter",
    "backspace": "Backspace",
    "delete": "Delete",
    "tab": "Tab",
    "line": "Control+ArrowDown",
    "word": "Control+ArrowRight",
    "undo": "Control+Z",
}
_NO_MENU = {"editor.quickSuggestions": {"other": "off", "comments": "off", "strings": "off"}}
_SETTINGS = {
    "ghostfill.nextEdit": False,
    # A menu would take Tab and Enter. Some languages have defaults of their own.
    **_NO_MENU,
    **{f"[{each}]": _NO_MENU for each in ("json", "jsonc", "yaml", "dockerfile", "dockercompose")},
    "editor.suggestOnTriggerCharacters": False,
    "editor.parameterHints.enabled": False,
    # Otherwise Enter continues a comment with a `*` that the author has not typed.
    "editor.autoIndent": "brackets",
    # These write some time after the key, when the author has read the text already.
    "html.autoClosingTags": False,
    "html.autoCreateQuotes": False,
    "javascript.autoClosingTags": False,
    "typescript.autoClosingTags": False,
}
_NEXT_FRAME = "new Promise(requestAnimationFrame)"


class VsCode:
    knows_closers = True

    def __init__(self, window: vscode.VsCode, probe_url: str, growth_s: float) -> None:
        self._window, self._probe_url, self._growth_s = window, probe_url, growth_s

    def open(self, path: Path, cursor: int, *, has_pairs: bool) -> None:
        self._call("open", str(path), has_pairs)
        self.move_to(cursor)

    def state(self) -> tuple[str, int]:
        text, cursor = self._call("state")
        return text, cursor

    def type(self, character: str) -> None:
        if character == "\t":
            self._window.page.keyboard.insert_text(character)
        else:
            self._window.type(character)

    def press(self, key: Key) -> None:
        self._window.press(_KEYS[key])

    def move_to(self, offset: int) -> None:
        self.state()
        self._call("moveTo", offset)
        self.state()

    def ghost(self, *, waits_for_more: bool = False) -> str:
        time.sleep(self._growth_s * waits_for_more)
        self._call("answered")
        self._window.page.evaluate(_NEXT_FRAME)
        return self._window.ghost()

    def _call(self, *name_and_arguments: object) -> Any:
        return call(self._probe_url, name_and_arguments)


def _installed(name: str | Path) -> Path:
    if not isinstance(name, str):
        return name
    return Path(shutil.which(name, path=CACHE.parent / "editors/bin") or shutil.which(name) or name)


def _packed_probe(folder: Path) -> Path:
    with zipfile.ZipFile(package := folder / "probe.vsix", "w") as archive:
        for each in Path(__file__).with_name("probe").iterdir():
            archive.write(each, f"extension/{each.name}")
    return package


@contextlib.contextmanager
def running(setup: Setup) -> Iterator[VsCode]:
    (root := setup.home / "vscode").mkdir()
    with vscode.running_vscode(
        _installed,
        root,
        _SETTINGS,
        setup.checkout / "vscode-client/dist/ghostfill.vsix",
        program=setup.program,
        others=[_packed_probe(root)],
        variables=setup.variables,
    ) as window:
        wait_for(lambda: "ready" in window.status(), True)
        wait_for((port := root / "probe.port").exists, True)
        yield VsCode(window, f"http://127.0.0.1:{port.read_text()}", setup.growth_s)

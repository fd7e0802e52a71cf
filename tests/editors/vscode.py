"""Real VS Code, as code-server in Chromium."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from tests.support.process import GHOSTFILL

VSIX = Path(__file__).parents[2] / "vscode-client/dist/ghostfill.vsix"
_SCRIPTED_SERVER = VSIX.parents[1] / "test/scripted_server.py"
_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.enableExperiments": False,
    "chat.disableAIFeatures": True,
    "files.autoSave": "off",
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    # The built-in extensions would fetch what a file names, and not through the browser.
    "json.schemaDownload.enable": False,
    "npm.fetchOnlinePackageInfo": False,
    "typescript.disableAutomaticTypeAcquisition": True,
}
_QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # A notebook needs a service worker, whose requests Playwright does not see.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
]
_DECORATIONS = """
[...document.querySelectorAll('.view-line span[class*=TextEditorDecorationType]')]
  .map((each) => getComputedStyle(each, '::after').content)
  .filter((each) => each.startsWith('"'))
  .map((each) => each.slice(1, -1))
"""
_OUTSIDE = re.compile(r"^(?!\w+://127\.0\.0\.1[:/])")


class VsCode:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.type, self.press = page.keyboard.type, page.keyboard.press

    def open_file(self, name, text):
        self.file = self.folder / name
        self.file.write_text(text)
        self.press("Control+P")
        self.type(str(self.file))
        # Until the search answers, the list holds recent files, which may have the same name.
        rows = self.page.locator(".quick-input-list .monaco-list-row", has_text=self.file.name)
        rows.filter(has_text=Path(name).parent.name).first.click()

    def open(self, name, text):
        self.open_file(name, text)
        self.page.locator(f'.monaco-editor[data-uri$="{name}"] .view-lines').first.click()
        self.press("Control+End")

    def run(self, title):
        self.press("F1")
        self.type(title)
        self.choose(title)

    def choose(self, label):
        self.page.locator(".quick-input-list .monaco-list-row", has_text=label).first.click()

    def ghost(self):
        """The first line, then the later ones, which come earlier in the page."""
        first = self.page.locator(".ghost-text-decoration, .ghost-text-decoration-preview")
        later = self.page.locator(".view-zones .view-line:has(.ghost-text)")
        lines = ["".join(first.all_text_contents()), *later.all_text_contents()]
        return "\n".join(lines).replace("\xa0", " ")

    def next_edit(self):
        """The extension's decorations, which only the style sheet holds. Hints last."""
        return sorted(self.page.evaluate(_DECORATIONS), key=lambda each: "Tab" in each)

    def cursor(self):
        """The line and the column, from 1."""
        shown = self.page.locator('[id="status.editor.selection"]').text_content()
        return tuple(map(int, re.findall(r"\d+", shown)))

    def saved(self):
        self.press("Control+S")
        return self.file.read_text()

    def status(self):
        """The status-bar item's text and its tooltip."""
        return self.page.locator('[id="ghostfill.ghostfill.status"]').get_attribute("aria-label")


class ScriptedServer:
    """Takes the place of the program that `running_vscode` has installed, from the next restart."""

    def __init__(self, root):
        self._root, self._answers = root, []
        self._write_answers()
        (root / "heard.jsonl").touch()
        command = shlex.join([sys.executable, str(_SCRIPTED_SERVER), str(root)])
        program = root / ".local/bin/ghostfill"
        program.unlink()
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)

    def offer(self, name, before, cuts, replaces=""):
        """Offers these cuts in the file `name`, at the place that the text `before` ends at."""
        start = {"line": before.count("\n"), "character": len(before.rpartition("\n")[2])}
        end = start | {"character": start["character"] + len(replaces)}
        text, closers = "".join(piece for piece, _ in cuts), cuts[-1][1]
        command = {"title": "", "command": "ghostfill.accepted", "arguments": [name, closers, cuts]}
        item = {"insertText": text + closers, "range": {"start": start, "end": end}}
        self._answers.append((name, item | {"command": command}))
        self._write_answers()

    def heard(self, method):
        lines = (self._root / "heard.jsonl").read_text().split("\n")[:-1]
        return [each["params"] for each in map(json.loads, lines) if each["method"] == method]

    def _write_answers(self):
        # The server may be reading.
        (new := self._root / "answers.new").write_text(json.dumps(self._answers))
        new.replace(self._root / "answers.json")


@contextmanager
def running_vscode(
    installed, root, workspace_settings, package=VSIX, *, program=None, others=(), variables=None
):
    """`others` are further extensions. A release's `package` needs no `program`."""
    server, folder = installed("code-server"), root / "project"
    for path, settings in (
        (root / "user/User", _SETTINGS),
        (folder / ".vscode", workspace_settings),
    ):
        path.mkdir(parents=True, exist_ok=True)
        (path / "settings.json").write_text(json.dumps(settings))
    if program or package == VSIX:
        # Where `scripts/ghostfill install` puts it. A login shell may reset the PATH.
        (root / ".local/bin").mkdir(parents=True)
        (root / ".local/bin/ghostfill").symlink_to(program or GHOSTFILL)
    searched = (each for each in os.get_exec_path() if not Path(each, "ghostfill").exists())
    path = os.pathsep.join([str(server.parent), *searched])
    folders = {f"XDG_{kind}_HOME": str(root / kind) for kind in ("CONFIG", "DATA")}
    environment = os.environ | folders | (variables or {})
    environment |= {"HOME": str(root), "PATH": path, "EXTENSIONS_GALLERY": "{}"}
    command = [server, "--user-data-dir", root / "user", "--extensions-dir", root / "extensions"]
    command += ["--disable-telemetry", "--disable-update-check"]
    packages = [f"--install-extension={each}" for each in (installed(package), *others)]
    subprocess.run([*command, *packages], env=environment, check=True, stdout=subprocess.DEVNULL)
    command += ["--auth", "none", "--bind-addr", "127.0.0.1:0"]
    command += ["--disable-workspace-trust", "--disable-proxy"]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            ready = (re.search(r"listening on (http\S+)", line) for line in process.stdout)
            url = next(match[1] for match in ready if match)
            with browser_page(installed("chromium")) as page:
                page.goto(f"{url}?folder={quote(str(folder))}")
                yield VsCode(page, folder)
        finally:
            os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def browser_page(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET_BROWSER)
        context = browser.new_context(viewport={"width": 960, "height": 520})
        context.set_default_timeout(90_000)
        context.route(_OUTSIDE, lambda route: route.abort())
        yield context.new_page()
        browser.close()

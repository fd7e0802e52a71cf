"""From a fresh editor to ghost text, with no other copy of the program and no model."""

import pytest

from ghostfill.daemon.models.catalogue import CATALOGUE
from scripts.bundle.common import NAME
from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.neovim import running_neovim
from tests.editors.vscode import running_vscode
from tests.support.process import run


@pytest.fixture(autouse=True)
def default_model(packed, hub, granite, monkeypatch):
    """Granite, under the default model's name."""
    default = CATALOGUE["qwen2.5-coder-0.5b"]
    hub.files = {(default.repo, default.file): granite.read_bytes()}
    monkeypatch.setenv("GHOSTFILL_PORT", "0")
    yield
    run("stop")


def test_in_vs_code_with_a_download_that_is_cancelled_and_resumed(packed, installed, hub, tmp_path):
    hub.is_slow = True
    settings = {"editor.quickSuggestions": {"other": "off"}}
    with running_vscode(installed, tmp_path, settings, packed.with_name(f"{NAME}.vsix")) as code:
        notice = code.page.locator(".notification-toast", has_text="Fetching")
        notice.get_by_role("button", name="Cancel").click()
        wait_for(lambda: "download is paused" in code.status(), True)
        hub.is_slow = False
        code.page.get_by_role("button", name="Resume", exact=True).click()
        wait_for(lambda: "on cpu" in code.status(), True)
        assert hub.requests[-1][2].startswith("bytes=")
        code.open("bracket.py", cases.AREAS)
        code.type(cases.CALL_TYPED)
        wait_for(code.ghost, cases.CALL_REST)


def test_in_neovim(packed, installed, tmp_path, monkeypatch):
    with running_neovim(installed, tmp_path, monkeypatch, has_program=False) as neovim:
        neovim.open(cases.AREAS, attaches=False)
        neovim.nvim.command(f"GhostfillInstall {packed}")
        neovim.start_typing()
        wait_for(lambda: neovim.nvim.exec_lua("return require('ghostfill').status()"), "ready")
        neovim.press(cases.CALL_TYPED)
        wait_for(neovim.ghost, cases.CALL_REST + ")")

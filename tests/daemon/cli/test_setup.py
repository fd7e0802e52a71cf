"""`ghostfill setup`, and what `status` and `doctor` say of editors and overrides."""

import asyncio
import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from ghostfill.daemon.cli.setup_guides import GUIDES, Installation
from tests.support.clients import Emacs, connected
from tests.support.editor import editor
from tests.support.process import GHOSTFILL, run
from tests.support.serving import until

ODD = '/opt/José\'s "tools" $HOME\\bin/ghostfill'


def lines(name, program=ODD):
    return GUIDES[name].lines(Installation(program, lambda: "http://127.0.0.1:9"))


def test_it_prints_the_full_path_and_changes_no_file(home):
    assert all(name in run("setup").stdout for name in GUIDES)
    assert json.dumps(GHOSTFILL)[1:-1] in run("setup", "Emacs").stdout
    template = Path(run("setup", "PyCharm").stdout.splitlines()[3].strip())
    assert json.loads((template / "template.json").read_text())["name"] == "Ghostfill"
    assert ":8099/v1/completions" in run("setup", "zed", GHOSTFILL_PORT="8099").stdout
    assert "Did you mean emacs?" in run("setup", "emcas").stderr
    assert list(home.iterdir()) == []


def test_an_odd_path_stays_one_string():
    assert tomllib.loads(lines("helix"))["language-server"]["ghostfill"]["command"] == ODD
    without_comments = re.sub("(?m)^//.*", "", lines("sublime"))
    assert json.loads(without_comments)["command"][0].replace("\\$", "$") == ODD
    assert json.loads("{" + re.sub("(?m)^//.*", "", lines("zed")) + "}")["edit_predictions"]
    assert "['/opt/José''s " in lines("vim")


@pytest.mark.skipif(os.name == "nt", reason="Its wrapper is a .cmd file.")
def test_the_wrapper_gives_only_its_own_argument(tmp_path):
    (program := tmp_path / "it's $here").write_text('#!/bin/sh\necho "$@"')
    program.chmod(0o755)
    command = ["sh", "-c", lines("qtcreator", str(program)), "sh", "script.js"]
    assert subprocess.check_output(command) == b"--stdio\n"


def test_status_says_when_a_variable_overrides_the_file(home):
    (home / "config.toml").write_text('model = "a.gguf"\nport = 0\n')
    shown = run(
        "status", GHOSTFILL_MODEL="b.gguf", GHOSTFILL_PORT="0", GHOSTFILL_THREADS="1"
    ).stdout
    assert "Settings GHOSTFILL_MODEL overrides `model` in config.toml.\n" in shown


async def test_doctor_shows_the_editors_and_the_daemons_own_overrides(
    service, home, tmp_path, monkeypatch
):
    (home / "config.toml").write_text('port = 7\nmodel = "/no/such.gguf"\n')
    await until(lambda: service.settings.overrides)
    (tmp_path / ".ghostfill.toml").write_text('upstream = "x"')
    monkeypatch.chdir(tmp_path)
    async with connected(Emacs) as emacs, editor({}, name="helix") as helix:
        await until(lambda: emacs.heard("didChangeStatus") and helix.heard("ghostfill/status"))
        shown = (await asyncio.to_thread(run, "doctor")).stdout
    editors = re.search("editors +2: (.*)", shown)[1].split(", ")
    assert sorted(editors) == ["Emacs with copilot.el", "helix (menu only)"]
    assert "In the running daemon, --port overrides `port`" in shown
    assert "`upstream` is refused" in shown

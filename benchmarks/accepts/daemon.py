"""The daemon that the author's editor talks to, with the real model or the scripted one."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import servers

HERE = Path(__file__).parents[2]
_SCRIPTED = Path(__file__).with_name("scripted.py")
# The scripted model turns unsure about once in this many bytes.
_SURE_BYTES = 20
_START_S = 120


@dataclass(frozen=True)
class Setup:
    """`checkout` has the plug-ins, and the installation that is measured."""

    checkout: Path
    home: Path
    is_real: bool

    @property
    def python(self) -> Path:
        return Path(sys.executable) if self.checkout == HERE else self.checkout / ".venv/bin/python"

    @property
    def program(self) -> Path:
        return self.python.with_name("ghostfill")

    @property
    def variables(self) -> dict[str, str]:
        paths = os.pathsep.join(map(str, (self.checkout / "src", self.checkout)))
        return {"GHOSTFILL_HOME": str(self.home), "GHOSTFILL_PORT": "0", "PYTHONPATH": paths}

    @property
    def growth_s(self) -> float:
        """How long the author waits for a suggestion's further lines."""
        return 1.0 if self.is_real else 0.12

    def script(self, text: str, start: int, end: int, chance: random.Random) -> None:
        """Tell the scripted model the true text, and where in the block it is unsure."""
        start, end = (len(text[:each].encode()) for each in (start, end))
        unsure = [at for at in range(start, end + 50) if chance.random() < 1 / _SURE_BYTES]
        (draft := self.home / "draft").write_text(json.dumps([text, start, unsure]))
        draft.replace(self.home / "script.json")


@contextmanager
def running(
    checkout: Path, *, is_real: bool, script: Path = _SCRIPTED, **others: str
) -> Iterator[Setup]:
    """Unless the model is real, `script` is the daemon. `others` are further variables for it."""
    with tempfile.TemporaryDirectory() as folder:
        setup = Setup(checkout, Path(folder), is_real)
        setup.script("", 0, 0, random.Random())
        if is_real:
            command = [setup.program, "serve", "--model", servers.model_path()]
        else:
            command = [setup.python, "-P", script]
        variables = os.environ | setup.variables | others
        with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
            try:
                _until_ready(setup, process)
                yield setup
            finally:
                process.terminate()


def _until_ready(setup: Setup, process: subprocess.Popen[bytes]) -> None:
    """An editor that found no daemon would start one of its own."""
    deadline, variables = time.monotonic() + _START_S, os.environ | setup.variables
    command = [setup.program, "status", "--json"]
    while b'"ready"' not in subprocess.run(command, env=variables, capture_output=True).stdout:
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError("The daemon did not start.")
        time.sleep(1)

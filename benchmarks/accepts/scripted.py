"""A daemon whose model says the true text, which `script.json` in its home holds.

It runs as a script in the checkout that is measured, which may be an earlier one.
"""

import asyncio
import json
import os
import re
from bisect import bisect_left
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.server import lifecycle
from tests.support.model import ScriptedModel
from tests.support.serving import loader_of

_SCRIPT = Path(os.environ["GHOSTFILL_HOME"], "script.json")


class TrueText(ScriptedModel):
    """It finds its place by the text before the cursor, whatever its white space."""

    _version = None

    def logits(self) -> np.ndarray:
        self._read_script()
        chances = np.full(len(self.vocabulary), 1e-15)
        at = self._place(self._written())
        # A token stops short of the next doubt, which would otherwise be skipped.
        doubt = min((each for each in self._unsure if each > at), default=at + 20)
        *shorter, best = self._next_tokens(self._text[at:doubt])
        chances[shorter] = 1e-3
        if at in self._unsure:
            chances[list(ascii_lowercase.encode())] = 0.9
        chances[best] = 1
        return np.log(chances).astype(np.float32)

    def _read_script(self) -> None:
        if (version := _SCRIPT.stat().st_mtime_ns) != self._version:
            text, start, self._unsure = json.loads(_SCRIPT.read_text())
            self._version, self._text = version, text.encode()
            self._ends = [each.end() for each in re.finditer(rb"\S", self._text)]
            self._squashed = b"".join(self._text.split())
            self._start = bisect_left(self._ends, start)

    def _place(self, written: bytes) -> int:
        known = b"".join(written[-600:].split())
        for size in (300, 100, 30, 10):
            found = self._squashed.find(tail := known[-size:], max(self._start - size, 0))
            if found >= 0:
                at = self._ends[found + len(tail) - 1] if tail else 0
                space = self._text[at:].removesuffix(self._text[at:].lstrip())
                typed = written[len(written.rstrip()) :]
                # It says nothing on a line that the editor has indented wrongly.
                if b"\n" in typed and not space.startswith(typed):
                    return len(self._text)
                return at + (len(typed) if space.startswith(typed) else len(space))
        return len(self._text)


if __name__ == "__main__":
    lifecycle.make_loader = lambda *_, **__: loader_of(TrueText())
    folders = find_folders()
    asyncio.run(
        lifecycle.serve(
            lambda: load_settings(folders.config_file), folders, lambda _: None, for_editors=False
        )
    )

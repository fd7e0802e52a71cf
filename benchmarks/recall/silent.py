"""A daemon on a simulated GPU, whose model says nothing. It counts the tokens that it reads.

It runs as a script in the checkout that is measured, which may be an earlier one. `LARGEST_WINDOW`
has that window's tokens of prefix, suffix and snippets. If it is empty, the GPU's own apply.
`VOCABULARY` names a GGUF file.
"""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import simulated_gpu
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.server import lifecycle
from ghostfill.engine.documents.windows import WindowSize
from tests.support.serving import loader_of


class SilentModel(simulated_gpu.RecordedModel):
    def __init__(self) -> None:
        vocabulary = simulated_gpu.load_vocabulary(Path(os.environ["VOCABULARY"]))
        row = -np.arange(len(vocabulary), dtype=np.float32) / 100
        row[vocabulary.end_tokens] = 20
        super().__init__(vocabulary, [row])
        self._tally = Path(os.environ["GHOSTFILL_HOME"], "tokens").open("a", buffering=1)  # noqa: SIM115
        if wanted := [*map(int, os.environ["LARGEST_WINDOW"].split())]:
            smaller = [each for each in self.profile.windows if each.prefix_tokens < wanted[0]]
            largest = WindowSize(*wanted, typed_tokens=min(2 * wanted[0], 2048))
            self.profile = replace(self.profile, windows=(*smaller, largest))
            self.context_tokens *= 2
            self.capacity_tokens *= 2

    def evaluate(self, spans, *, may_interrupt):
        if (rows := super().evaluate(spans, may_interrupt=may_interrupt)) is not None:
            print(sum(len(each.tokens) for each in spans), file=self._tally)
        return rows

    def _write(self, row, last) -> None:
        row[:] = self._rows[0]


if __name__ == "__main__":
    lifecycle.make_loader = lambda *_, **__: loader_of(SilentModel())
    folders = find_folders()
    asyncio.run(
        lifecycle.serve(
            lambda: load_settings(folders.config_file), folders, lambda _: None, for_editors=False
        )
    )

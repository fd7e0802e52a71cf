"""What each source of next edits adds, with and without the model, on real commits.

Run as `python -m benchmarks.next_edit CLONE...`. After each edit of a commit, the proposal is right
if the commit makes it too. After the last, only silence is.
"""

import asyncio
import statistics
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.next_edit.cases import Moment
from benchmarks.next_edit.engine import all_moments, loaded_model, parse_options, request_for
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.next_edit.layout import Layout
from ghostfill.engine.next_edit.predictor import predict
from ghostfill.engine.next_edit.request import Proposal
from ghostfill.grammars.edits.model import Source


@dataclass
class Tally:
    shown: Counter[Source] = field(default_factory=Counter)
    right: Counter[Source] = field(default_factory=Counter)
    # By whether the commit was finished.
    moments: Counter[bool] = field(default_factory=Counter)
    silent: Counter[bool] = field(default_factory=Counter)
    waits_ms: list[float] = field(default_factory=list)

    async def ask(self, moment: Moment, model: Generator | None) -> None:
        started = time.perf_counter()
        found = await predict(request_for(moment.path, moment.snapshot), model)
        self.waits_ms.append((time.perf_counter() - started) * 1000)
        self.moments[moment.is_finished] += 1
        if isinstance(found, Proposal):
            edit = Layout(moment.snapshot.text).line_edit(found.edit)
            self.shown[found.source] += 1
            self.right[found.source] += moment.is_right(edit)
        else:
            self.silent[moment.is_finished] += 1

    def figures(self) -> dict[str, str]:
        right, waits = self.right.total(), statistics.quantiles(self.waits_ms, n=20)
        return {f"`{each}`": f"{self.right[each]} of {self.shown[each]}" for each in Source} | {
            "Moments with more to do": f"{self.moments[False]:,}",
            "Recall": f"{right / self.moments[False]:.3f}",
            "Precision": f"{right / max(self.shown.total(), 1):.3f}",
            "Silent when finished": f"{self.silent[True] / self.moments[True]:.3f}",
            "p50, p95": f"{waits[9]:.0f}, {waits[-1]:.0f} ms",
        }


async def main() -> None:
    options, alone, helped = parse_options(__doc__, cases=100), Tally(), Tally()
    async with loaded_model() as model:
        for moment in all_moments(options):
            await alone.ask(moment, None)
            await helped.ask(moment, model)
    print("| Right, of those shown | Rules alone | With the model |\n|---|---|---|")
    for (name, first), second in zip(
        alone.figures().items(), helped.figures().values(), strict=True
    ):
        print(f"| {name} | {first} | {second} |")


if __name__ == "__main__":
    asyncio.run(main())

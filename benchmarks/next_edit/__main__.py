"""What each source of next edits adds on real commits.

Run as `python -m benchmarks.next_edit CLONE...`. After each edit of a commit, the proposal is right
if the commit makes it too. After the last, only silence is.
"""

import asyncio
import statistics
import time
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.next_edit.cases import Moment
from benchmarks.next_edit.engine import all_moments, parser_for, request_for
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.next_edit.edited_file import EditSource
from ghostfill.engine.next_edit.predictor import predict
from ghostfill.grammars.text.lines import hunk_of


@dataclass
class Tally:
    shown: Counter[EditSource] = field(default_factory=Counter)
    right: Counter[EditSource] = field(default_factory=Counter)
    # By whether the commit was finished.
    moments: Counter[bool] = field(default_factory=Counter)
    silent: Counter[bool] = field(default_factory=Counter)
    waits_ms: list[float] = field(default_factory=list)

    async def ask(self, moment: Moment) -> None:
        started = time.perf_counter()
        found = await predict(request_for(moment.path, moment.snapshot))
        self.waits_ms.append((time.perf_counter() - started) * 1000)
        self.moments[moment.is_finished] += 1
        if isinstance(found, Proposal):
            edit = hunk_of(moment.snapshot.text, found.edit)
            self.shown[found.source] += 1
            self.right[found.source] += moment.is_right(edit)
        else:
            self.silent[moment.is_finished] += 1

    def figures(self) -> dict[str, str]:
        right, waits = self.right.total(), statistics.quantiles(self.waits_ms, n=20)
        return {f"`{each}`": f"{self.right[each]} of {self.shown[each]}" for each in EditSource} | {
            "Moments with more to do": f"{self.moments[False]:,}",
            "Recall": f"{right / self.moments[False]:.3f}",
            "Precision": f"{right / max(self.shown.total(), 1):.3f}",
            "Silent when finished": f"{self.silent[True] / self.moments[True]:.3f}",
            "p50, p95": f"{waits[9]:.0f}, {waits[-1]:.0f} ms",
        }


async def main() -> None:
    tally = Tally()
    for moment in all_moments(parser_for(__doc__, cases=100).parse_args()):
        await tally.ask(moment)
    print("| Source | Right, of those shown |\n|---|---|")
    for name, figure in tally.figures().items():
        print(f"| {name} | {figure} |")


if __name__ == "__main__":
    asyncio.run(main())

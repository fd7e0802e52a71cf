"""`ghostfill serve` with mechanisms taken out, to measure what each adds.

Run as `python -m benchmarks.mechanisms STAGE [flags of serve]`. Each stage adds to the one before.
"""

import os
import sys

from ghostfill.__main__ import main
from ghostfill.engine.pipeline import candidate, reranker
from ghostfill.engine.prompts.planner import Planner
from ghostfill.grammars import constraint
from ghostfill.grammars.endings.ending import Ending

STAGES = ("plain", "anchor", "healing", "constraint", "end", "reranker")


def take_out_all_after(stage: str) -> None:
    missing = STAGES[STAGES.index(stage) + 1 :]
    if "anchor" in missing:
        os.environ["GHOSTFILL_LAYOUT"] = "usual"
    if "healing" in missing:
        Planner._take_back = lambda _, tokens: (tokens, ())
    if "constraint" in missing:
        os.environ["GHOSTFILL_CONSTRAINT"] = "0"
    if "reranker" in missing:
        reranker.Reranker.best = _first_candidate
    if "end" in missing:
        # The text runs to the end token or the limit, and is returned as it is.
        candidate.EndingOptions = lambda **_: constraint.EndingOptions()
        constraint.find_stop = lambda *_: None
        constraint.choose_ending = lambda gap, generated, _: Ending(
            _before_auto_closed(gap, generated)
        )


async def _first_candidate(_reranker, first):
    return first.completion


def _before_auto_closed(gap, generated) -> str:
    """The model is not shown auto-closed text, and so writes it itself."""
    text = generated.text
    if gap.auto_closed and text.rstrip().endswith(gap.auto_closed):
        text = text.rstrip().removesuffix(gap.auto_closed)
    return text.decode(errors="ignore")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in STAGES:
        sys.exit(f"{__doc__}The stages: {', '.join(STAGES)}")
    take_out_all_after(sys.argv[1])
    sys.argv[1] = "serve"
    main()

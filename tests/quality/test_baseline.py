"""The real model, on cases with one right answer. It fails if suggestions get worse."""

import re
from pathlib import Path

from tests.support.process import daemon
from tests.support.serving import CURSOR

# Counted on one thread. Raise it when a change gains.
RECORDED = 34
# With GHOSTFILL_NO_KERNELS=1 the same 34 are right, but another processor may tip a near tie or
# two. Without the constraint 28 are right, without the lines below 23, and without healing 22.
ROUNDING = 2

_CASE = re.compile(r"(?ms)^=== (\w+) (\w+): ([^\n]+)\n([^«]*)«([^»]*)»(.*?)\n?(?=^=== |\Z)")


def test_the_real_model_gets_as_many_right_as_was_recorded(granite):
    marked = Path(__file__).with_name("cases.txt").read_text(encoding="utf-8")
    cases, misses = _CASE.findall(marked), []
    assert len(cases) == marked.count("\n=== "), "A case is not marked up rightly."
    with daemon("--model", granite, GHOSTFILL_LOW_POWER="1") as server:
        for language, trigger, name, prefix, answer, suffix in cases:
            text = server.complete(language, prefix + CURSOR + suffix, trigger=trigger)
            if text != answer:
                misses.append(f"{language}, {name}: {text!r} instead of {answer!r}")
    right = len(cases) - len(misses)
    print(f"{right} of {len(cases)} are right.", *misses, sep="\n")
    assert right >= RECORDED - ROUNDING

import sys

import pytest

from benchmarks.infill.tasks import Task, recut
from benchmarks.infill.verdicts import Verdict, judge

HEAD = 'def double(n):\n    """Twice n."""\n'
TASK = Task(
    task_id="double",
    entry_point="double",
    prompt=f"{HEAD}    result = ",
    canonical_solution="n * 2",
    suffix="\n    return result\n",
    test="def check(candidate):\n    assert candidate(3) == 6\n",
)

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="Wine and macOS lack a limit on memory"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n + n", Verdict.PASSED),
        ("n * 3", Verdict.WRONG),
        ("__import__('sys').exit(0)", Verdict.WRONG),
        ("len(bytes(2**31)) and n * 2", Verdict.WRONG),
        ("(n * 2", Verdict.BROKEN),
        ("n * 2\nreturn", Verdict.BROKEN),
        (" ", Verdict.EMPTY),
    ],
)
def test_verdicts(text, expected):
    assert judge(TASK, text) is expected


def test_code_that_never_ends_is_wrong():
    assert judge(TASK, "n * 2\n    while True: pass", limit_s=0.2) is Verdict.WRONG


def test_a_new_gap_is_in_the_body_of_the_same_function():
    cuts = [recut(TASK, seed) for seed in range(30)]
    for each in cuts:
        assert each.filled(each.canonical_solution) == TASK.filled(TASK.canonical_solution)
        assert each.prompt.startswith(HEAD)
        assert each.canonical_solution.strip()
    assert len(set(cuts)) > 20
    assert recut(TASK, 0) == cuts[0]

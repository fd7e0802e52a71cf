"""Text that is not in the prompt still steers what is suggested."""

import pytest

from ghostfill.engine.core.related import RelatedText
from ghostfill.engine.core.request import RepositoryContext
from tests.support.accepting import completion_for

USE = b"rates.lookup(weekly)\n" * 3
WISHES = [("lookup(daily)", 0.58), ("lookup(weekly)", 0.42)]


def written(marked, says, **related):
    context = RepositoryContext(related=RelatedText(**related))
    return completion_for("python", marked, says, context=context).generated


@pytest.mark.parametrize("tier", ["edited", "similar", "other"])
def test_what_followed_in_another_file_becomes_likelier(tier):
    assert written("rates.█\n", WISHES) == "lookup(daily)"
    assert written("rates.█\n", WISHES, **{tier: USE}) == "lookup(weekly)"


@pytest.mark.parametrize(
    ("marked", "says", "expected"),
    [
        ("x = █\n", [("made_up_total", 0.51), ("real_total", 0.49)], "real_total"),
        ("x = real█\n", [("_amount", 0.6), ("_total", 0.4)], "_total"),
        ("x = re█\n", [("al", 0.6), ("al_total", 0.4)], "al_total"),
        ("made_up_total = 1\nx = █\n", [("made_up_total", 0.63), ("real_total", 0.37)], "made_up_total"),
        ("x = █\n", [("made_up_total", 0.9), ("real_total", 0.1)], "made_up_total"),
    ],
    ids=["start", "middle", "end", "just written", "not forbidden"],
)  # fmt: skip
def test_a_name_that_exists_is_preferred_without_a_dot(marked, says, expected):
    assert written(marked, says, names=(b"real_total", b"x")) == expected

"""What is proposed without a model. Each case in cases.txt names the first proposal's source."""

import re
from pathlib import Path

import pytest

from ghostfill.engine.core.next_edit import Diagnostic
from tests.support.next_edits import accept_all, edited, finished

_, *_PARTS = re.split(r"(?m)^=== (.*)\n", Path(__file__).with_name("cases.txt").read_text("utf-8"))
CASES = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))
SAVED_AS = {
    "lf": lambda text: text,
    "no last line end": lambda text: text.removesuffix("\n"),
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("title", CASES)
def test_accepting_every_proposal_finishes_the_change(title, saved):
    source, language = title.partition(":")[0].split()
    marked = SAVED_AS[saved](CASES[title])
    text, sources = accept_all(language, marked)
    assert text == finished(marked)
    assert [*sources, "none"][0] == source


@pytest.mark.parametrize(
    "message", ['"lenght" is not defined', "Cannot find name 'lenght'. Did you mean 'length'?"]
)
def test_a_name_that_the_editor_marks_is_corrected(message):
    marked = (
        "def pad(text, length):\n    size = ‹lenght→length› + 1\n    return «text→text[:size]»\n"
    )
    at = edited(marked).text.index("lenght")
    problems = (Diagnostic(at, at + 6, message),)
    assert accept_all("python", marked, diagnostics=problems) == (finished(marked), ["diagnostic"])
    assert accept_all("python", marked)[1] == []


def test_a_file_past_the_limit_gets_none():
    rename = "def f():\n    «a→b» = 1\n    return a\n"
    filler = f'"{"x" * 997}"\n'
    assert accept_all("python", rename + filler * 390)[1] == ["rename"]
    assert accept_all("python", rename + filler * 410)[1] == []

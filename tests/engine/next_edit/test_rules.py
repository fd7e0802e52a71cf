"""What is proposed without a model. Each case in cases.txt names the first proposal's source."""

import re
from pathlib import Path

import pytest

from ghostfill.engine.core.next_edit import Diagnostic
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.grammars.text.edit import Edit
from tests.support.next_edits import accept_all, edited, finished, propose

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


def lines_in_turn(language, marked):
    document, lines = edited(marked), []
    while isinstance(found := propose(language, document), Proposal):
        lines.append(document.text.count("\n", 0, found.edit.start) + 1)
        document.apply(found.edit)
    return lines


def test_proposals_go_down_from_the_edit_and_then_wrap():
    rename = "def f(total):\n    a(total)\n    b(«total→amount»)\n    c(total)\n    d(total)\n"
    assert lines_in_turn("python", rename) == [4, 5, 1, 2]
    calls = "".join(
        f"log.{e}('{n}')\n"
        for n, e in enumerate(["warn"] * 2 + ["«warn→error»"] * 2 + ["warn"] * 2)
    )
    assert lines_in_turn("python", calls) == [5, 6, 1, 2]


def test_a_rename_outlasts_the_history_of_edits():
    marked = "def f(«total→amount»):\n" + "".join(
        f"    use({n}, ‹total→amount›)\n" for n in range(30)
    )
    assert accept_all("python", marked)[0] == finished(marked)


def test_a_change_to_many_calls_in_a_long_file_goes_on_to_the_last():
    filler = "".join(f"\tv{n} := make{n}(t)\n" for n in range(115))
    added = ["«→, false»"] * 2 + ["‹→, false›"] * 27
    tests = (
        f'func Test{n}(t *T) {{\n{filler}\tcheck(t, "case {n}"{each})\n}}\n'
        for n, each in enumerate(added)
    )
    marked = "package p\n" + "".join(tests)
    assert accept_all("go", marked)[0] == finished(marked)


def test_without_a_name_in_scope_the_cursor_is_put_where_the_argument_goes():
    document = edited("def label(name«→, upper»): ...\nlabel('a')\nlabel('c')\n")
    found = propose("python", document, places_cursor=True)
    assert (found.edit.new, found.cursor) == (", ", 2)
    document.apply(found.edit)
    assert not isinstance(propose("python", document, places_cursor=True), Proposal)
    document.apply(Edit(found.edit.new_end, "", "True"))
    found = propose("python", document, places_cursor=True)
    assert (found.edit.new, found.cursor) == (", True", None)


def test_an_error_on_the_old_name_shows_a_reference_that_types_do_not():
    marked = "interface Item {\n  «price→cost»: number;\n}\nload().‹price→cost›;\nother().price;\n"
    at = edited(marked).text.index("price")
    errors = (Diagnostic(at, at + 5, "Property 'price' does not exist on type 'Item'."),)
    assert accept_all("typescript", marked, diagnostics=errors)[0] == finished(marked)
    assert accept_all("typescript", marked)[1] == []

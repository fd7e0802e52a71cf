import subprocess

import pytest

from benchmarks.author.cases import draw
from benchmarks.author.keys import Tally, take, write

OLD = "function a() {\n  go();\n}\n"
BLOCK = "function b(list) {\n  if (list.size) {\n    stop('now');\n  }\n}"


@pytest.fixture
def case(tmp_path):
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    for text in (OLD, f"{BLOCK}\n\n{OLD}"):
        (tmp_path / "a.js").write_bytes(text.encode())
        subprocess.run([*git, "add", "a.js"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", "change"], check=True)
    return draw([tmp_path], 1, seed=1)[0]


def test_a_case_is_what_a_commit_added_with_the_editors_closers(case):
    assert (case.above, case.block, case.below) == ("", BLOCK, f"\n\n{OLD}")
    assert case.auto_closed(BLOCK.index("now")) == "')\n  }\n}"
    assert case.auto_closed(BLOCK.index("\n")) == "}"


@pytest.mark.parametrize(
    ("suggestion", "taken", "keys"),
    [("a.b\nc(d)", "a.b\nc(d)", 1), ("a.b\nc(x)", "a.b\nc(", 3), ("a.x", "a.", 2), ("ab", "", 0)],
)
def test_a_partly_right_suggestion_costs_a_key_for_each_line_and_word(suggestion, taken, keys):
    assert take(suggestion, "a.b\nc(d)\ne") == (taken, keys)


def test_the_tally_of_a_silent_a_perfect_and_an_inventive_server(case):
    def figures(suggest):
        tally = Tally()
        write(case, {"size"}, lambda prefix, _: (suggest(prefix), 1.0), lambda _: None, tally)
        return tally.counts

    silent, perfect = figures(lambda _: ""), figures(lambda prefix: BLOCK[len(prefix) :])
    assert silent["keys"] == silent["keys unaided"] == 52
    assert (perfect["keys"], perfect["in blocks"], perfect["invented"]) == (1, len(BLOCK), 0)
    inventive = figures(lambda prefix: "count" * prefix.endswith("list."))
    assert inventive["shown"] == inventive["useless"] == inventive["invented"] == 1

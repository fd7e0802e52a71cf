"""Text that stops inside something it opened is offered closed, and ends on a whole thought."""

import pytest

from tests.support.accepting import UNSURE, completion_for, suggest


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        (
            "javascript",
            "app.use(█);\n",
            "function (req, res, next) {\n  ",
            "app.use(function (req, res, next) {\n  █\n});\n",
        ),
        ("javascript", "start();\nrun█\n", "Server({\n  ", "start();\nrunServer({\n  █\n});\n"),
        ("javascript", "start()\nrun█\n", "Server({\n  ", "start()\nrunServer({\n  █\n})\n"),
        (
            "go",
            "package p\n\n█\n",
            "func load(path string) error {\n\t",
            "package p\n\nfunc load(path string) error {\n\t█\n}\n",
        ),
        ("c", "void f() {█}\n", "\n  run_tasks(", "void f() {\n  run_tasks(█);\n}\n"),
        ("python", "home = █\n", "os.environ.get(", "home = os.environ.get(█)\n"),
        ("python", "█\n", 'raise ValueError("', 'raise ValueError("█")\n'),
        ("python", "names = █\n", "sorted([\n    ", "names = sorted([\n    █\n])\n"),
        ("rust", "fn f() {\n    █\n}\n", "let n = count(", "fn f() {\n    let n = count(█);\n}\n"),
        ("lua", "█\n", "if ready then\n  ", "if ready then\n  █\nend\n"),
        ("lua", "defer(█)\n", "function()\n  ", "defer(function()\n  █\nend)\n"),
        ("ruby", "items.█\n", "each do |item|\n  ", "items.each do |item|\n  █\nend\n"),
        ("bash", "█\n", "for f in *; do\n  ", "for f in *; do\n  █\ndone\n"),
    ],
)
def test_what_is_left_open_is_closed_with_the_cursor_inside(language, marked, says, expected):
    assert suggest(language, marked, says + UNSURE) == expected


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        ("python", "a = f(b,█\nend = 1\n", " c)\nprint(", "a = f(b, c)\nprint(█)\nend = 1\n"),
        ("python", "a = f(█\n", "b).join(", "a = f(b).join(█)\n"),
        ("javascript", 'f("a█\n', '");\ng("', 'f("a");\ng("█")\n'),
        ("python", "a = f(█\n    c,\n)\n", "b).join(", "a = f(b).join(█\n    c,\n)\n"),
    ],
)
def test_closing_a_typed_bracket_is_no_licence_to_leave_another_open(
    language, marked, says, expected
):
    assert suggest(language, marked, says + UNSURE) == expected


@pytest.mark.parametrize("header", ["if not val:", "try:", "match val:", "@wraps(val)"])
def test_a_header_needs_no_body_yet(header):
    marked = "def f(val):\n    █\n    return val\n"
    expected = marked.replace("█", header + "█")
    assert suggest("python", marked, f"{header}\n        {UNSURE}") == expected


def test_a_header_at_the_wrong_depth_is_still_refused():
    marked = "def f(val):\n    g()\n      █\n    return val\n"
    assert suggest("python", marked, f"if not val:\n        {UNSURE}") == marked


def test_a_header_that_mends_the_file_gets_no_second_closer():
    marked = "function f() {\n  if (ready█)\n    go();\n  }\n}\n"
    expected = marked.replace("█)", " && set) {█")
    assert suggest("javascript", marked, f" && set) {{\n    {UNSURE}") == expected


@pytest.mark.parametrize(
    ("marked", "says", "expected"),
    [
        ("if (ready█)\n", " && set) {\n  ", "if (ready && set) {\n  █\n}\n"),
        ('log("sta█");\n', 'rted", count + ', 'log("started", count█);\n'),
        ('log("sta█");\n', 'rted", count);\n', 'log("started", count);█\n'),
        ("x = [█,\n  2];\n", "f(one, two) + ", "x = [f(one, two)█,\n  2];\n"),
        ("f('a█');\n", "bc', {\n  key: 1,\n});\n", "f('abc', {\n  key: 1,\n}█);\n"),
    ],
)
def test_auto_closed_text_is_kept_whole(marked, says, expected):
    assert suggest("javascript", marked, says + UNSURE) == expected


def test_a_client_that_cannot_move_the_cursor_gets_no_blank_line():
    marked, says = "package p\n\n█\n", f"func load() error {{\n\t{UNSURE}"
    expected = "package p\n\nfunc load() error {█\n}\n"
    assert suggest("go", marked, says, places_cursor=False, may_replace=False) == expected


def test_closers_hold_no_stop_text():
    marked, says = "x = █\n", "compute(function () {\n  go();"
    assert suggest("javascript", marked, says, stop=("\n",), may_replace=False).count("\n") == 1


@pytest.mark.parametrize(
    ("language", "says", "shown"),
    [
        ("javascript", "status === ", "status"),
        ("javascript", "request.headers.", "request.headers"),
        ("python", "status is not ", "status"),
        ("python", "status +\n", "status"),
        ("python", "status == b'", "status == b'█'"),
        ("rust", "eprintln!(", "eprintln!(█)"),
        ("rust", "total as Wrapping<Count, ", "total"),
        ("python", "total + self.", "total"),
        ("python", "total if ", "total"),
        ("python", 'total\n"""', 'total\n"""█"""'),
    ],
)
def test_no_suggestion_ends_half_way(language, says, shown):
    marked = "fn f() { x = █; }\n" if language == "rust" else "x = █\n"
    expected = marked.replace("█", shown if "█" in shown else shown + "█")
    assert suggest(language, marked, says + UNSURE) == expected


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize("indent", ["  ", "    ", "\t"])
def test_a_line_is_indented_once(indent, trigger):
    marked = f"function total(items) {{\n{indent}█\n{indent}return sum;\n}}\n"
    expected = marked.replace("█", "let sum = 0;█")
    assert suggest("javascript", marked, indent + "let sum = 0;", trigger=trigger) == expected


def test_missing_indentation_is_added():
    marked = "function total(items) {\n  █\n    return sum;\n}\n"
    expected = marked.replace("█", "  let sum = 0;█")
    assert suggest("javascript", marked, "  let sum = 0;") == expected


@pytest.mark.parametrize(
    ("marked", "lines"),
    [
        ("def f(x):\n    # two cases:\n    g()\n    # or:\n    █\n", 1),
        ("def f(x):  # why\n    █\n", 2),
    ],
)
def test_comments_neither_make_nor_hide_an_empty_block(marked, lines):
    result = suggest("python", marked, "first(x)\n    first(x + 1)", commits_lines=True)
    assert result.count("first") == lines


@pytest.mark.parametrize(
    ("marked", "says"),
    [
        ("%matplotlib █\n", "inline"),
        ("!pip █\n", "list"),
        ("import os\n█\n", "%load_ext autoreload"),
        ("!echo don't\nx = f(█)\n", "first"),
    ],
)
def test_a_notebook_takes_magics_and_shell_lines(marked, says):
    result = suggest("python", marked, says, trigger="invoked", filepath="a.ipynb")
    assert result == marked.replace("█", says + "█")


def test_a_plain_file_takes_no_magic():
    assert "%" not in suggest("python", "import os\n█\n", "%load_ext autoreload", trigger="invoked")


RUNS_ON = "\nsecond = check(other)\nthird = check(another, one)\n"


@pytest.mark.parametrize(
    ("says", "is_editor"), [("path, 2)", True), ("path, 2)", False), ("path)", True)]
)
def test_asked_in_mid_line_the_model_stops_where_it_meets_the_suffix(says, is_editor):
    found = completion_for(
        "python", "first = load(█, 2)\n", says + RUNS_ON, trigger="invoked", may_replace=is_editor
    )
    assert (found.text, found.generated) == ("path", says + "\n")


@pytest.mark.parametrize("last", ["size", "keysize"])
def test_an_argument_before_another_comes_whole_with_its_comma(last):
    says = f"{last}, cipher, None)\n"
    assert suggest("python", "make(█cipher, None)\n", says) == f"make({last}, █cipher, None)\n"


def test_a_cut_does_not_run_into_the_word_after_the_cursor():
    assert suggest("python", "make(█rest)\n", f"table.rows[{UNSURE}") == "make(█rest)\n"


def test_a_generic_function_is_not_offered_without_its_call():
    marked = "fn f() {\n    let a = █\n}\n"
    says = [("Layout::array::<T>(cap);", 0.6), ("Layout::array::<T>(len);", 0.4)]
    assert "<T>█" not in suggest("rust", marked, says, places_cursor=False)

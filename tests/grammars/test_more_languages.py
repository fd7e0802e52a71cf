"""The odd literals of configuration files and of less common languages."""

import pytest

from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.tree import Tree
from ghostfill.grammars.automaton import scan
from ghostfill.grammars.gap import read_gap
from ghostfill.grammars.language import detect_language
from tests.support.accepting import UNSURE, suggest

# Each line holds a bracket or a quote that is only text.
ODD_LITERALS = {
    "a.yaml": "a: 'it''s [\\'\nb: \"[\n  c\"\nc:\n- d: |\n    e: 'tis\n  f: [g] # [\n",
    "a.toml": "a = 'C:\\'\nb = \"\"\"\n[\"\"\"\"\nc = '''\n[''' # [\n",
    "Dockerfile": 'RUN echo "$(a "(")" \'( \\\n  b\' \\(\nCOPY <<EOF /a\n(it\'s\nEOF\n',
    "a.mk": "a:\n\tcase $$b in c) d;; esac\n",
    "Makefile": "A = $(subst \",,$(B)) # (\na:\n\t@echo '$$(' \"$(A) (\" it's\n",
    "a.sql": "SELECT '(\n', E'\\')', '\\', 'it\\'s', $a$it's ($a$ {# ( #}; -- (\n# it's\n",
    "a.tf": 'a = "$${ ${b("(")}" // (\nc = <<-END\n  (it"s ${d}\n  END\n',
    "a.swift": 'let a = #"\\("("#, b = "\\(c("("))", d = /[(]/ /* /* ( */ ( */\nf("""\n"(\n""")\n',
    "a.dart": "var a = r'${\\', b = '${c('(')}', d = '''\n'(\n'''; // (\n",
    "a.scala": 'val a = (\'(\', \'b, "${", s"$${ ${c("(")}", \'{ d }, """(\\"""")\n',
    "a.ex": 'a = {?(, b?(c), ~r/[(]"/, ~w[( \'], "#{d("(")}"}\n@doc ~S"""\n#{ "(\n"""\n',
    "a.zig": "const a = '(';\nconst b =\n    \\\\(\"\n; // (\n",
    "a.hs": "f' = ('(', a --> (\n  b), \"(\\\n  \\\", [q|(\"|], [x|x<-c]) {- {- ( -} ( -}\n",
    "a.R": 'a <- c(r"-()")-", \'(\n\', `(`, b %(% c) # (\n',
    "a.el": '(a ?( ?\\[ "(\n") ; (\n',
    "a.clj": '(a \\( #"(" [?]) ; (\n',
    "a.scm": '(a #\\( "(\n" #;(b\n) #| #| ( |# ( |#) ; (\n',
    "a.scss": 'a { b: url(//c/it\'s.png); d: "#{e("(")}"; } // it\'s (\n',
}


@pytest.mark.parametrize("path", ODD_LITERALS)
def test_only_brackets_in_code_count(path):
    found = scan(detect_language(None, path), (), f"{ODD_LITERALS[path]}x: [(\n".encode())
    assert [each.close for each in found.stack] == [rb"\]", rb"\)"]
    assert not found.strays and all(each.region.is_closer_optional for each in found.abandoned)


@pytest.mark.parametrize(
    ("language", "typed", "says", "closers"),
    [
        ("yaml", "msg:", " \"{{ names | join('and", "')}}\""),
        ("yaml", "key:", " '${{ hashFiles(lock", ")}}'"),
        ("yaml", "run: |\n  echo", ' "$(basename "one', '")"'),
        ("toml", "paths =", " ['C:\\', { root = '''one", "'''}]"),
        ("dockerfile", "RUN echo", ' "$(dirname "${HOME', '}")"'),
        ("makefile", "all:\n\techo", ' "$(dir ${OUT', '})"'),
        ("sql", "SELECT", " lower($q$it's one", "$q$)"),
        ("terraform", "name =", ' upper("${join("and', '")}")'),
        ("swift", "let a =", ' f("\\(g(#"one', '"#))")'),
        ("dart", "var a =", " f('${g(r'one", "')}')"),
        ("scala", "val a =", ' f(s"${g("""one', '""")}")'),
        ("elixir", "a =", ' f("#{g(~r/one', '/)}")'),
        ("zig", "const a =", " f('(', .{\"one", '"})'),
        ("haskell", "a =", " foldl' (f '(' [text|one", "|])"),
        ("r", "a <-", ' c(r"(one', ')")'),
        ("clojure", "(def a 1)\n", '(str \\( ["one', '"])'),
        ("scss", "$a:", ' f("#{g(one', ')}")'),
    ],
)
def test_what_the_model_leaves_open_is_closed_once(language, typed, says, closers):
    assert suggest(language, f"{typed}█\n", f"{says} {UNSURE}") == f"{typed}{says}█{closers}\n"


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("yaml", 'a: [\n  "b\n  c]", █\n]\n'),
        ("toml", "a = [\n  'C:\\', █\n]\n"),
        ("dockerfile", "RUN a \\( $( \\\n  b █\n)\n"),
        ("makefile", "A = \\( $(b \\\n  █\n)\n"),
        ("sql", "SELECT f(\n  $$($$, █\n)\n"),
        ("terraform", "a = [\n  # [\n  █\n]\n"),
        ("swift", "f(\n  // (\n  █\n)\n"),
        ("dart", "f(\n  // (\n  █\n)\n"),
        ("scala", "f(\n  // (\n  █\n)\n"),
        ("elixir", "f(\n  ?(, █\n)\n"),
        ("zig", "const a = f(\n  \\\\(\n  , █\n)\n"),
        ("haskell", "a = [\n  -- [\n  █\n  ]\n"),
        ("r", "f(\n  # (\n  █\n)\n"),
        ("scheme", "(f #| #| |# ( |#\n  █\n  )\n"),
        ("scss", "$a: (\n  // (\n  █\n)\n"),
    ],
)
def test_a_closer_that_the_suffix_has_is_not_written(language, marked):
    closer = marked.partition("█")[2].strip()
    assert suggest(language, marked, f"true{closer}\n") == marked.replace("█", "true█")


@pytest.mark.parametrize(
    ("language", "typed", "says", "expected"),
    [
        ("elixir", "def", " run(job) do\n  ", "def run(job) do\n  █\nend"),
        ("elixir", "start =", " fn job ->\n  run(", "start = fn job ->\n  run(█)\nend"),
    ],
)
def test_a_block_gets_the_keyword_that_ends_it(language, typed, says, expected):
    assert suggest(language, f"{typed}█\n", says + UNSURE) == f"{expected}\n"


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("toml", "[package]\n█\n", "edition"),
        ("terraform", "locals {\n  █\n}\n", "region"),
        ("zig", "const A = struct {\n    █\n    b: u8,\n};\n", "size: usize"),
    ],
)
def test_a_name_without_its_value_is_offered(language, marked, says):
    assert suggest(language, marked, f"{says} {UNSURE}") == marked.replace("█", says + "█")


def test_data_is_not_indexed_although_it_has_a_grammar(tmp_path):
    tree = Tree(tmp_path, Exclusions())
    assert [each for each in ("a.toml", "a.tf", "a.zig") if tree.language_of(each)] == ["a.zig"]


def fits_window(language, prefix, text, suffix):
    return read_gap(detect_language(language, None), prefix.encode(), suffix.encode()).is_no_worse(
        text.encode()
    )


@pytest.mark.parametrize(
    ("language", "prefix", "text", "suffix"),
    [
        ("swift", "func ", "run() {", "\n  step()" * 20),
        ("lisp", "(setq a 1)\n", "(defun run ()\n  (let ((a", " 1))" + "\n    (step))\n  (" * 9),
        ("elixir", "  def a, do: 1\n\n", '  @doc """', "\n  Some text." * 20),
        ("elixir", '  The end.\n  """\n  def a, do: 1\n', '  @doc """\n  A', '\n  """\n'),
        ("sql", "  RETURN 1;\n", "END\n$$;", "\n"),
        ("haskell", "a = 1\n", "{- Notes", "\nSome text." * 20),
    ],
)
def test_what_ends_outside_a_window_needs_no_closer(language, prefix, text, suffix):
    assert fits_window(language, prefix, text, suffix)


def test_a_form_ends_before_the_next_unindented_line_of_a_window():
    assert not fits_window("lisp", "(setq a 1)\n", "(setq b 2", "\n(setq c 3)" * 20)


@pytest.mark.parametrize("header", ["def run(job)\n    when is_map(job)", "def run(a,\n        b)"])
def test_the_last_line_of_a_long_header_gets_no_end_at_its_own_depth(header):
    assert " end" not in suggest("elixir", f"{header}█\n", " do\n  " + UNSURE)


def test_a_blocks_end_is_as_deep_as_the_first_line_of_its_header():
    found = suggest("ruby", "option 'a',\n       'b'█\n", " do |value|\n  " + UNSURE)
    assert found.endswith("\nend\n")


def test_a_line_that_continues_an_expression_gets_no_terminator():
    marked = "<?php\nfunction f() {\n    $a .=\n        █\n}\n"
    assert suggest("php", marked, "self::encode(" + UNSURE) == marked.replace(
        "█", "self::encode(█)"
    )


def test_a_body_on_one_line_is_not_left_to_a_stray_brace_far_below():
    above, below = "#if A\n#elif B\nnamespace n {\n#endif\n", "#if !A\n}\n#endif\n"
    marked = above + "  struct s {\n    static int f()\n    █\n\n    int b;\n  };\n" + below
    assert suggest("cpp", marked, "{ return g(" + UNSURE) == marked.replace("█", "{ return g(█)}")

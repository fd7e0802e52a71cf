"""What fools a bracket counter, in every language."""

import subprocess
import sys

import pytest

from ghostfill.grammars.language import detect_language
from ghostfill.grammars.parsing import trees
from tests.support.serving import ask, check

# Each file holds text that looks like an open bracket or quote, above a call that is being typed.
TRICKY = {
    "python": 'a = """(\n"""\nb = f"{a[0]:>(3}" + r"\\"["\nc = g(█)\n',
    "javascript": "let a = /[(]'/, b = `(${a}`, c = <p>(it's</p>; // (\ng(█);\n",
    "typescript": "let a = <number>b, c = /[(]/; /* ' */\ng(█);\n",
    "typescriptreact": "const a = useState<Node>(<p>:-( it's</p>);\ng(█);\n",
    "go": "package p\nvar a, b = '(', `\\(\n`\nvar c = g(█)\n",
    "rust": "fn f<'a>(a: &'a u8) { /* /* ( */ ' */ let b = ('(', r#\"\"(\"#); g(█); }\n",
    "c": "int f(int a) {\n#if A\n  if (a) {\n#else\n  if (!a) {\n#endif\n    h('(');\n  }\n  g(█);\n}\n",
    "cpp": 'auto a = R"x(")(")x";\nint b = 1\'000;\nint c = g(█);\n',
    "java": 'class A {\n  String a = """\n  (" """;\n  char b = \'(\';\n  int c = g(█);\n}\n',
    "csharp": '#region It\'s (\nvar a = @"\\" + $"{b[0]}({{" + """ "( """;\n#endregion\ng(█);\n',
    "ruby": "a = <<~END + %w(a (b) ').first # '\n  (it's\nEND\nb = \"#{a[0]}(\" + ?( + $'\ng(█)\n",
    "php": '<p>:-( it\'s</p>\n<?php\n$a = <<<END\n  (it\'s\n  END;\n$b = "{$c["k"]}("; # (\ng(█);\n',
    "lua": "local a = [==[ ]] ( ]==] --[[ (\n' ]]\ng(█)\n",
    "shellscript": "case $x in\n  a) cat <<END ;;\n(it's\nEND\n  (b) echo \\( ${#x} ;;\nesac\ny=$(█)\n",
    "json": '{"a": "(\\"[", "b": [█]}\n',
    "css": "/* ( */\na { b: url(it.png); c: '('; d: calc(█); }\n",
    "kotlin": 'val a = """(${b[0]}" """ /* /* ( */ \' */\nval `it\'s` = g(█)\n',
    "toml": "a = 'C:\\' # [\nb = '''\n[it's\n'''\nc = [█]\n",
    "terraform": 'a = "$${(${b[0]}" # (\nc = <<-END\n  (it"s\n  END\nd = g(█)\n',
    "zig": "const a = '(';\nconst b =\n    \\\\(it's\n;\nconst c = g(█);\n",
}
# Where one statement of a body goes, and a statement for it.
BODIES = {
    "python": ("def f(w):\n    █\n    return area\n", "area = w * 2", "\n    return area"),
    "javascript": (
        "function f(w) {\n  █\n  return area;\n}\n",
        "let area = w;",
        "\n  return area;",
    ),
    "typescript": (
        "function f(w: A) {\n  █\n  return area;\n}\n",
        "let area = w;",
        "\n  return area;",
    ),
    "go": ("package p\nfunc f() int {\n\t█\n\treturn area\n}\n", "area := 2", "\n\treturn area"),
    "rust": ("fn f() -> u8 {\n    █\n    area\n}\n", "let area = 2;", "\n    area"),
    "c": ("int f() {\n  █\n  return area;\n}\n", "int area = 2;", "\n  return area;"),
    "cpp": ("int f() {\n  █\n  return area;\n}\n", "auto area = 2;", "\n  return area;"),
    "java": (
        "class A {\n int f() {\n  █\n  return area;\n }\n}\n",
        "int area = 2;",
        "\n  return area;",
    ),
    "csharp": (
        "class A {\n int F() {\n  █\n  return area;\n }\n}\n",
        "var area = 2;",
        "\n  return area;",
    ),
    "ruby": ("def f\n  █\n  area\nend\n", "area = 2", "\n  area\nend"),
    "php": ("<?php\nfunction f() {\n  █\n  return $area;\n}\n", "$area = 2;", "\n  return $area;"),
    "lua": ("function f()\n  █\n  return area\nend\n", "local area = 2", "\n  return area\nend"),
    "shellscript": ("f() {\n  █\n  echo $area\n}\n", "area=2", "\n  echo $area"),
    "json": ('{\n  █\n  "area": 2\n}\n', '"width": 1,', '\n  "area": 2'),
    "css": ("a {\n  █\n  color: red;\n}\n", "width: 1px;", "\n  color: red;"),
    "kotlin": ("fun f(): Int {\n  █\n  return area\n}\n", "val area = 2", "\n  return area"),
    "toml": ('[a]\n█\narea = "very large"\n', "width = 1", '\narea = "very large"'),
    "terraform": ("locals {\n  █\n  area = var.size\n}\n", "width = 1", "\n  area = var.size"),
    "zig": ("fn f() u8 {\n    █\n    return area;\n}\n", "const area = 2;", "\n    return area;"),
}

every_body = pytest.mark.parametrize("language", BODIES)


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize("language", TRICKY)
def test_only_brackets_in_code_count(language, trigger):
    marked = TRICKY[language]
    closer, wrong = ("]", ")") if language in ("json", "toml") else (")", "]")
    outcome = ask(language, marked, model_says=["1" + wrong, "1" + closer], trigger=trigger)
    assert (outcome.text, outcome.record["constraint"]) == ("1", "full")
    assert outcome.record["rejected"][0] == wrong


@every_body
def test_the_next_line_is_not_repeated(language):
    marked, statement, following = BODIES[language]
    assert ask(language, marked, model_says=statement + following).text == statement


@every_body
def test_the_rest_of_a_word_is_not_repeated(language):
    marked, statement, _ = BODIES[language]
    line = statement[:2] + "█" + statement[2:]
    outcome = ask(language, marked.replace("█", line), model_says=statement[2:])
    assert (outcome.text, outcome.record["silence"]) == ("", "nothing_to_add")


@every_body
def test_a_run_of_like_lines_is_cut_short_but_offered(language):
    marked, statement, following = BODIES[language]
    newline = following[: len(following) - len(following.lstrip())]
    name = "width" if "width" in statement else "area"
    lines = [statement.replace(name, f"c{number}") for number in range(1, 10)]
    outcome = ask(language, marked, model_says=newline.join(lines), max_tokens=999)
    assert outcome.text == newline.join(lines[: outcome.text.count("\n") + 1])
    assert 2 <= outcome.text.count("\n") + 1 <= 4
    assert ask(language, marked, model_says=newline.join(lines[:5])).text.count("\n") == 4


@pytest.mark.parametrize("language", ["javascript", "c", "cpp", "php", "rust", "kotlin", "go"])
def test_a_closer_of_the_completions_own_block_is_kept(language):
    marked = BODIES[language][0].partition("█")[0] + "█\n}\n"
    block = "if (a) {\n  g();\n}" if language != "go" else "if a {\n\tg()\n}"
    check(language, marked, model_says=block, expect=marked.replace("█", block))


@pytest.mark.parametrize(
    ("language_id", "path", "start", "name"),
    [
        ("shellscript", "a.py", "", "bash"),
        (None, "C:\\src\\Main.KT", "", "kotlin"),
        (None, "/src/Gemfile", "", "ruby"),
        ("typescript", "a.tsx", "", "tsx"),
        ("plaintext", "run", "#!/usr/bin/env -S python3.11 -u\n", "python"),
        (None, None, "#!/bin/sh\n", "bash"),
        ("ocaml", "a.c", "", "unknown"),
        ("terraform", None, "", "hcl"),
        (None, "plot.R", "", "r"),
        ("less", None, "", "scss"),
    ],
)
def test_detection_by_id_then_name_then_shebang(language_id, path, start, name):
    assert detect_language(language_id, path, start).name == name


def test_a_grammar_that_fails_to_load_degrades_only_its_language(monkeypatch, caplog):
    monkeypatch.setattr(
        "tree_sitter_lua.language", lambda: (_ for _ in ()).throw(ValueError("ABI"))
    )
    trees._grammar.cache_clear()
    try:
        lua = ask("lua", "g(█)\n", model_says=["1]", "1)"])
        python = ask("python", "g(█)\n", model_says="1)")
    finally:
        trees._grammar.cache_clear()
    assert (lua.text, lua.record["constraint"], python.record["constraint"]) == (
        "1",
        "brackets",
        "full",
    )
    assert "No syntax check for lua" in caplog.text


def test_an_annotation_at_the_very_end_does_not_hang_the_parser():
    """In a process of its own, since such a hang holds the interpreter's lock."""
    program = (
        "from tests.support.serving import ask; ask('kotlin', 'val a = 1\\n@█', model_says='')"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0


def test_a_character_may_straddle_two_reads_of_the_parser():
    for padding in range(3):
        source = ("#" * padding + "\n" + "東" * 12_000 + " = 1\n").encode()
        assert trees.parse(detect_language("python", None), source).errors() == []

"""Valid code that the grammar lacks is offered whole, and broken code that it reads is refused."""

import pytest

from tests.support.accepting import completion_for
from tests.support.serving import ask

C = "int f(int a) {\n  %s\n}\n"
JS = "function f(a) {\n  %s\n}\n"
OPENS = '#ifdef __cplusplus\nextern "C" {\n#endif\n'
CLOSES = "#ifdef __cplusplus\n}\n#endif\n"


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("c", C % "char *s = va_arg(█);", "ap, char *"),
        ("c", C % "█", "char *s = va_arg(ap, char *);"),
        ("c", C % "█", "struct a *p = container_of(q, struct a, link);"),
        ("c", C % "█", "list_for_each(p, head) {\n    g(p);\n  }"),
        ("c", "#ifdef __cplusplus\n█\n#endif\nint c(int x);\n", 'extern "C" {'),
        ("cpp", "█\n\nint c(int x);\n", OPENS.strip()),
        ("c", f"{OPENS}int c(int x);\n#ifdef __cplusplus\n█\n#endif\n", '} /* extern "C" */'),
        ("c", f"{OPENS}█\n{CLOSES}", "API(int) c(int x);"),
        ("cpp", f"{OPENS}█\n{CLOSES}", "extern int c(int x) __THROW;"),
        ("c", f"{OPENS}█\n{CLOSES}", "ZEXTERN int ZEXPORT end OF((z_streamp strm));"),
        ("css", "a {\n  background: █\n}\n", "url(../img/b.png);"),
        ("javascript", JS % "█", 'return <label class={a} for="b" in={c} />;'),
        ("css", "a {\n  fill: █\n}\n", "url(#grad);"),
        ("css", "█\n", "@media (width >= 400px) {\n  a { color: red; }\n}"),
        ("jsonc", '{\n  // note\n  "a": [█],\n}\n', "1, 2"),
        ("jsonc", '{\n  "a": [1, █],\n}\n', "2"),
        ("jsonc", "{\n  █\n  // note\n}\n", '"a": 1,'),
        ("python", "█\n", "type Pair = tuple[int, int]"),
        ("python", "print(█)\n", 'f"{d["k"]}"'),
        ("python", "class Box█\n    pass\n", "[T]:"),
        ("python", "a = █\n", 't"{b}"'),
        ("python", "def f():\n    a = █\n    b = 1\n    c = 2\n    type D = int\n", "1"),
        ("shellscript", "█\n", "[[ $a == --@(list|test) ]] && b=1"),
    ],
)
def test_valid_code_is_offered_whole(language, marked, says):
    assert ask(language, marked, model_says=says).text == says


def test_the_log_says_when_only_brackets_were_checked():
    said = ("va_arg(ap, char *);", "g(ap);")
    records = (ask("c", C % "█", model_says=each).record for each in said)
    assert [each["constraint"] for each in records] == ["brackets", "full"]


def test_a_file_that_allows_trailing_commas_is_known_by_its_name():
    found = (ask("json", "[█]", model_says="1,", filepath=e) for e in ("tsconfig.json", "a.json"))
    assert [each.text == "1," for each in found] == [True, False]


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        *(("javascript", JS % "█", each) for each in ("const b;", "break;", "const b = if;")),
        *(("javascript", JS % "█", each) for each in ("return a ?? b || c;", "await a;")),
        ("javascript", JS % "const b = 1;\n  █", "const b = 2;"),
        ("javascript", "for (;;) {\n  g(() => {\n    █\n  });\n}\n", "continue;"),
        ("typescript", JS % "█", "const b;"),
        *(("shellscript", "a=1\n█", each) for each in ("fi", "then echo a", "if true; then fi")),
        ("shellscript", "a=1\n█", "for a in b; do\ndone"),
        *(("c", C % "█", each) for each in ("int b = return;", "else a = 1;")),
        ("c", "int a;\n█\n", "return a;"),
        ("javascript", JS % "█", "super.g();"),
        ("shellscript", "if a; then\n  █\n    c\n  fi\nfi\n", "b"),
        ("go", "package p\n\n█\n\ta := 1\n\tg(a)\n", "func f() {}"),
        ("javascript", JS % "█\n  const b = 1;", "const {b} = a;"),
        ("rust", "fn f() {\n    █\n}\n", "let fn = 1;"),
        ("rust", "fn f() {}\n█\n", "let a = 1;"),
        ("rust", "impl A {\n    fn f() {}\n    █\n}\n", "/// Does nothing."),
        ("javascript", JS % "█", "const a = 2;"),
        ("typescript", "function f(a: number) {\n  █\n}\n", "const a = 2;"),
        ("go", "package p\n\n█\n", "x := 1"),
    ],
)
def test_what_the_language_forbids_is_refused_and_leaves_no_stub(language, marked, says):
    assert ask(language, marked, model_says=says).text == ""


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("javascript", JS % "█", "return (a ?? b) || c.default;"),
        ("javascript", JS % "█", "for (const b of a) { break; }"),
        ("javascript", JS % "const b = 1;\n  █", "if (a) { const b = 2; }"),
        ("javascript", "async function f(a) {\n  █\n}\n", "await a;"),
        ("javascript", "█\n", 'import { default as a } from "a";'),
        ("javascript", "    g(a);\n    █\n  }\n}\n", "break;"),
        ("typescript", "█\n", "declare const b: number;"),
        ("shellscript", "if a; then\n  b\n█\n", "fi"),
        ("shellscript", "█\n", "echo done"),
        ("rust", "fn f() {\n    █\n}\n", "g!(fn a);"),
        ("go", "a := 1\n█\n", "b := 2"),
    ],
)
def test_the_same_words_pass_where_they_belong(language, marked, says):
    assert ask(language, marked, model_says=says).text == says


def test_a_function_whose_body_goes_on_below_is_not_closed():
    found = ask("rust", "fn f()█\n    g();\n}\n", model_says=" {\n    h();\n}")
    assert found.text == " {\n    h();"


def test_a_comment_that_goes_on_below_is_not_ended_beside_a_macro():
    marked = "/* One █\n   three.  */\nextern int c(int x) __THROW;\n"
    assert "*/" not in ask("c", marked, model_says="two.  */").text


def test_in_an_editor_directives_stay_paired():
    found = completion_for("c", "#ifdef A\n█\n#endif\n", "#endif\nint a;", trigger="invoked")
    assert "#endif" not in found.text


def test_over_http_a_whole_files_directives_stay_paired():
    assert ask("c", "int a;\n█\n", model_says="#ifndef A\nint b;").text == ""


@pytest.mark.parametrize(
    ("marked", "says"),
    [
        ("pub struct█\n    panic!(a)\n}\n", " A;\n\nimpl A {"),
        ("█\n    #[inline]\n    pub fn f() {\n        g();\n    }\n}\n", "enum A {\n    B,"),
        ("impl A {\n    fn f() {\n        █\n", "g()\n    }"),
    ],
)
def test_an_invoked_answer_must_fit_the_blocks_around_it(marked, says):
    assert ask("rust", marked, model_says=says).text != says


def test_while_typing_a_block_may_still_lack_its_body():
    assert completion_for("shellscript", "█\n", "if ready; then").text.endswith("\nfi")


DECLARATIONS = "int b;\n" * 12
FILLER = "  echo a\n" * 12


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("shellscript", f"f() {{\n  █\n{FILLER}}}\n", "case $a in\n  -h) usage"),
        ("shellscript", f"█\n{FILLER}}}\n", "b=1"),
        ("shellscript", "if a; then\n  █\n  [[ $b == *= ]] && c\nfi\n", "case $b in\n  -h)"),
        ("c", "#ifndef A_H\n#define A_H\n█\nint b;\n#endif\n", "int a;\n#endif"),
        ("c", "#ifndef A_H\n#define A_H\n█\n", "int a;"),
        ("c", f"#ifndef A_H\n#define A_H\n#if B\n█\n{DECLARATIONS}#endif /* a.h */\n", "int a;"),
        ("c", "API(int) f();\n█\n{\n  int a;\n};\n", "#define B 1"),
        ("c", "/* One █\nint a;\n/* Two. */\nint b;\n", "more."),
        ("rust", "impl A for B█\n{\n    fn f() {}\n}\n", " {}"),
        ("c", "/* Copyright A. */\n█\nint b;\n#endif\n", "int a;"),
    ],
)
def test_text_that_was_asked_for_leaves_no_block_unpaired(language, marked, says):
    assert ask(language, marked, model_says=says).text != says


@pytest.mark.parametrize(
    ("marked", "says"),
    [
        ("def f():\n    if█:\n        g()\n", " a:\n        if b"),
        ("def f():\n    if a:\n█    else:\n        g()\n", "        if b:\n            h()\n    "),
    ],
)
def test_a_header_that_has_a_body_keeps_it(marked, says):
    assert ask("python", marked, model_says=says).text != says


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("javascript", '/* One █\nconst files = ["**/*.js"];\n', "two. */"),
        ("xml", "<a>\n  <b c=█>\n</a>\n", '"d">e</b'),
        ("cpp", "namespace n {\nstruct s {\n  █\n} // namespace n\n", "int a;\n};"),
    ],
)
def test_a_closer_is_not_refused_for_a_lookalike_below(language, marked, says):
    assert ask(language, marked, model_says=says).text == says

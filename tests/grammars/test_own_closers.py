"""Each opener gets one closer, in its right place: the suffix's, the editor's or ours."""

import pytest

from tests.support.accepting import UNSURE, suggest

COMPONENT = "function A() {{\n  return (\n    {}\n  );\n}}\n"
METHOD = "class A {\n  void F() {\n    █\n  }\n}\n"
VUE = "<script setup>\nconst count = ref(0);\nfunction inc() {{\n  {}\n}}\n</script>\n"


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        (
            "python",
            "def show(items):\n    for item in sorted(█):\n",
            "items):\n        print(",
            "def show(items):\n    for item in sorted(items):\n        print(█)\n",
        ),
        ("php", "<?php\ng('a█\nh('c');\n", "');\ng('", "<?php\ng('a');\ng('█')\nh('c');\n"),
        ("ruby", 'g "a█\nh "c"\n', 'lphabet", "', 'g "alphabet", "█"\nh "c"\n'),
        (
            "python",
            "def drop(item):\n    █\n    g(item)\n",
            '"""Remove an item ',
            'def drop(item):\n    """Remove an item█"""\n    g(item)\n',
        ),
        (
            "ruby",
            "if ready?(█)\n  go\nelse\n  stop\nend\n",
            "first, ",
            "if ready?(first█)\n  go\nelse\n  stop\nend\n",
        ),
        (
            "javascript",
            'a = {\n  b: "█\n  c: 1,\n};\n',
            'code",\n  ',
            'a = {\n  b: "code",█\n  c: 1,\n};\n',
        ),
        ("csharp", "[Obsolete(█\nclass A {}\n", '"Use B ', '[Obsolete("Use B█"\nclass A {}\n'),
        ("yaml", "a:█\n", " (b)'s rest ", "a: (b)'s rest█\n"),
        ("rust", "fn f(█) {}\n", "a: Page<'", "fn f(a: Page█) {}\n"),
        (
            "javascript",
            "a = <p>\n  {b█\n</p>;\n",
            " && (\n    ",
            "a = <p>\n  {b && (\n    █\n  )\n</p>;\n",
        ),
        ("dockerfile", "FROM node\nCMD█\n", ' ["node", "', 'FROM node\nCMD ["node", "█"]\n'),
        ("toml", "depen█\n", 'dencies = ["', 'dependencies = ["█"]\n'),
        (
            "sql",
            "SELECT a FROM b WHERE c =█\n",
            " coalesce('",
            "SELECT a FROM b WHERE c = coalesce('█')\n",
        ),
        ("bash", "if █\n", "[[ -n a ]] && [[", "if [[ -n a ]] && [[█]]\n"),
        ("php", "<?php\nreturn f(g(█;\n", "first));\n", "<?php\nreturn f(g(first));█\n"),
        ("markdown", "Run:\n\n█\n", "```sh\n", "Run:\n\n```sh\n█\n```\n"),
        ("python", "f(one,\n  g(█)\n", "first) + ", "f(one,\n  g(first█)\n"),
        (
            "bash",
            "case $a in\n  b)\n    █\n\n  c)\n    d\n    ;;\nesac\n",
            "e=($(first ",
            "case $a in\n  b)\n    e=($(first█))\n\n  c)\n    d\n    ;;\nesac\n",
        ),
        (
            "bash",
            "case $a in\n  b)\n    e=(█)\n  c)\n    d\n    ;;\nesac\n",
            "$(first ",
            "case $a in\n  b)\n    e=($(first█))\n  c)\n    d\n    ;;\nesac\n",
        ),
        ("groovy", "names =█\n", " known + ['", "names = known + ['█']\n"),
        ("lisp", "(setq a█)\n", " '(first ", "(setq a '(first█))\n"),
    ],
)
def test_what_the_model_leaves_open_is_closed_once(language, marked, says, expected):
    assert suggest(language, marked, says + UNSURE) == expected


def test_a_docstring_that_the_gate_cuts_is_closed_on_its_line():
    marked = "def drop(item):\n    █\n    g(item)\n"
    says = [(f'"""Remove an item {each}."""\n', 1 / 12) for each in "abcdefghijkl"]
    assert suggest("python", marked, says) == marked.replace("█", '"""Remove an item█"""')


@pytest.mark.parametrize(
    ("says", "expected"),
    [
        ('div className="', '<div className="█"></div>'),
        ('input value="', '<input value="█" />'),
        ('Card title="', "<█"),
    ],
)
def test_a_cut_tag_gets_its_end_tag_unless_it_is_void(says, expected):
    result = suggest("javascript", COMPONENT.format("<█"), says + UNSURE)
    assert result == COMPONENT.format(expected)


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        ("vue", VUE.format("█"), "count.value++;\n}\n</script>\n", "count.value++;"),
        ("elisp", "(defun cube (x)\n  (* █\n   ))\n", "x x x))\n", "x x x"),
        ("groovy", "run(first,\n  █\n)\n", "second)\n", "second"),
        ("xml", "<a>\n  <b>█\n</a>\n", "first</b>\n</a>\n", "first</b>"),
        ("markdown", "```sh\nmake █\n```\n", "all\n```\n\nThen run it.\n", "all"),
        ("markdown", "1) First\n█\n", "2) It's second", "2) It's second"),
    ],
)
def test_a_closer_that_the_suffix_has_is_not_written(language, marked, says, expected, trigger):
    result = suggest(language, marked, says, trigger=trigger)
    assert result == marked.replace("█", expected + "█")


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize(
    ("is_editor", "expected"), [(True, '/about">About</a>█'), (False, '/about█"></a>')]
)
def test_the_rest_of_a_tag_is_not_repeated(trigger, is_editor, expected):
    nav, says = '<nav>\n<a href="{}\n</nav>\n', 'out">About</a>\n'
    result = suggest("html", nav.format('/ab█"></a>'), says, trigger=trigger, may_replace=is_editor)
    assert result == nav.format(expected)


def test_outside_a_fenced_block_a_fence_may_be_written():
    says = "```sh\nmake all\n```"
    marked = "Run:\n\n█\n\n```sh\nls\n```\n"
    assert suggest("markdown", marked, says, trigger="invoked") == marked.replace("█", says + "█")


@pytest.mark.parametrize(
    ("marked", "says", "expected"),
    [
        ("def read(path):\n    with open(█) as f:\n", "path, 'r') as f:\n", "path, 'r'"),
        (
            "def make(\n    █\n\n\ndef other():\n    pass\n",
            "size: int,\n    " + UNSURE,
            "size: int,",
        ),
    ],
)
def test_an_unfinished_header_hides_no_answer(marked, says, expected):
    assert suggest("python", marked, says) == marked.replace("█", expected + "█")


def test_an_invoked_answer_needs_no_body_for_a_header_that_is_there():
    marked = "def read(path):\n    with open(█) as f:\n"
    result = suggest("python", marked, "path) as f:\n", trigger="invoked")
    assert result == marked.replace("█", "path█")


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        ("rust", "impl A {\n    █\n}\n", "fn from_str(", "fn from_str(█)"),
        ("c", "█\n", "int main(", "int main(█)"),
        ("c", "█\n{\n  return g ();\n}\n", "double ", "double█"),
        ("cpp", "█\n", "int A::make(\n    ", "int A::make(\n    █\n)"),
        ("javascript", "f({\n  a: {\n    █\n  }\n  b: 1,\n});\n", '"first ', "█"),
        ("csharp", "class A {\n    █\n}\n", "public int Count ", "public int Count█"),
        ("c", "void f() {\n    █\n}\n", "return count(", "return count(█);"),
        ("rust", "fn f() {\n    █\n}\n", "impl<T> Drop ", "impl<T> Drop█"),
        ("rust", "fn f() {\n    █\n}\n", "fn inner(a: u8) ", "fn inner(a: u8)█"),
        ("rust", "use a::b;\n█\n", 'extern "C" ', 'extern "C"█'),
        ("rust", "use a::b;\n█\n", "impl<T: A<B = u8>> C ", "impl<T: A<B = u8>> C█"),
        ("csharp", METHOD, "class Inner ", "class Inner█"),
        ("c", "void f() {\n    █\n}\n", "struct item *first ", "struct item *first█;"),
        ("cpp", "class A {\n  █\n};\n", "int32_t ", "int32_t█"),
        ("cpp", "█\n", "A::~A() ", "A::~A()█"),
        ("c", "void f() {\n    for (;;) {\n        █\n    }\n}\n", "break ", "break█;"),
        ("csharp", METHOD, "void Inner(int a) ", "void Inner(int a)█"),
        ("csharp", METHOD, "using (var a = b()) ", "using (var a = b())█"),
        ("csharp", METHOD, "lock (gate) ", "lock (gate)█"),
        ("csharp", METHOD, "var first = count ", "var first = count█;"),
        ("javascript", "g();\nx = {\n  a: 1,\n  b: █\n", "first(\n    ", "first(\n    █\n  )"),
    ],
)
def test_only_what_is_surely_a_statement_gets_a_semicolon(language, marked, says, expected):
    assert suggest(language, marked, says + UNSURE) == marked.replace("█", expected)


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        (
            "javascript",
            COMPONENT.format("<div█"),
            ' id="a">\n      ',
            ' id="a">\n      █\n    </div>',
        ),
        ("html", "<p>█</p>\n", 'See <img alt="', 'See <img alt="█">'),
        ("html", "<ul>\n  █\n</ul>\n", "<li>First ", "<li>First█</li>"),
        ("xml", "<a>\n  █\n</a>\n", '<link rel="', '<link rel="█"></link>'),
        ("xml", "<a>\n  █\n</a>\n", "<xsl:apply-", "█"),
        ("xml", '<a>\n  <path d="M"/>\n  █\n</a>\n', '<path d="', "█"),
        ("xml", "<a>\n  █\n</a>\n", "<first>text</fir", "<first>text█</first>"),
    ],
)
def test_a_tag_is_never_cut_in_its_name_or_closed_unlike_its_neighbours(
    language, marked, says, expected
):
    assert suggest(language, marked, says + UNSURE) == marked.replace("█", expected)


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize(
    ("language", "marked", "says", "refused"),
    [
        ("xml", "<a>\n  <b>█\n</a>\n", "first</c>\n", "</c>"),
        ("javascript", "x = <a><b>█</b></a>;\n", "<i>first</u>", "</u>"),
        ("cpp", "#if A\n#else\nenum e {\n  a = █\n}\n#endif\n", "first\n};\n", "}"),
        ("c", "/* One █\n   see http://a. */\n", "two. */\nint a;", "*/"),
    ],
)
def test_a_closer_needs_an_opener_of_its_own(language, marked, says, refused, trigger):
    result = suggest(language, marked, says, trigger=trigger)
    assert result.count(refused) == marked.count(refused)


@pytest.mark.parametrize(
    ("language", "marked", "says", "closer"),
    [
        ("html", '<p><a b="{{ first }█"</p>\n<i c="d">\n', '}" ', '"'),
        ("html", "<p>{% if first and █}</p>\n", "second %}\n", "}"),
        ("svelte", '<a\n  b="{() => {\n    c = 1;█\n  }}"\n/>\n', '\n  }}"\n  d ', "}"),
        ("scala", 'f(\n  """|a█"""\n)\n', '\n     |""".stripMargin ', '"""'),
        ("javascript", "a = `${\n  first█\n}`;\n", "\n} and more ", "}"),
        ("java", "class A { void f() {\n  int a█;\n} }\n", "\n    = first();\n", ";"),
        (
            "ruby",
            "class A\n  def a\n    b do\n      fir█\n    end\n  end\n  def c\n",
            "st\n    end\n  end\n\n  # The second ",
            "end",
        ),
    ],
)
def test_no_closer_after_the_cursor_is_written_again(language, marked, says, closer):
    result = suggest(language, marked, says + UNSURE)
    assert result.count(closer) <= max(marked.count(closer), closer == "}" and marked.count("{"))


def test_a_component_that_is_named_like_a_void_tag_has_an_end_tag():
    marked = "<div>\n  █\n</div>\n"
    assert suggest("svelte", marked, "<Link>First " + UNSURE) == marked.replace(
        "█", "<Link>First█</Link>"
    )


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("xml", '    <a b="1">c</a>\n    <a b="█</a>\n</list>\n', '2">d'),
        ("markdown", "make all\n```\n\nThen:\n\n```\nmake █", "test\n```"),
        ("c", "#define A 1\n#define B █", "2\n\n#endif"),
    ],
)
def test_a_window_may_have_closers_for_what_is_above_it(language, marked, says):
    found = suggest(language, marked, says, trigger="invoked", is_whole_file=False)
    assert found == marked.replace("█", says + "█")


@pytest.mark.parametrize(
    ("language", "marked", "says", "written"),
    [
        ("typescriptreact", "a = (\n  <List link={fa█></List>\n);\n", "lse}>\n    ", "lse}"),
        ("html", '<p>\n  <a href="b█></a>\n</p>\n', 'c">\n    ', 'c"'),
    ],
)
def test_a_tags_end_is_not_doubled_after_an_unclosed_opener(language, marked, says, written):
    assert suggest(language, marked, says + UNSURE) == marked.replace("█", written + "█")


def test_a_bracket_is_not_left_behind_in_a_templates_text():
    found = suggest("php", "<p>\n<?php field('pre█)\n</p>\n", "vious'); ?>\n")
    assert found.count(")") == 1

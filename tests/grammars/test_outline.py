"""The outline has each language's definitions and their owners, and no local variables."""

import time

import pytest

from ghostfill.grammars.language import all_languages
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.outline import outline

_TYPESCRIPT = (
    "enum E {}\nexport abstract class A { x = 1; m() { const local = 1 } }\n"
    "interface I { y: number }\ndeclare function f(): void\ntype T = I",
    "E A A.x A.m I I.y f T",
)
SAMPLES = {
    "bash": ("f() { inner() { :; }; }", "f"),
    "c": (
        "#ifdef A\nenum E { X };\n#else\ntypedef struct { int y; } T;\n#endif\n"
        "int f(void);\nint g() { struct Local { int local; }; }",
        "E E.X T y f g",
    ),
    "cpp": (
        "namespace n { template <class T> class A { int x; using U = T; void m() { int local; } };"
        "\n#define M 1\n}",
        "A A.x A.U A.m M",
    ),
    "csharp": (
        "namespace N;\nclass A { int x; int P { get; } A() { int local; } enum E { Y } }",
        "A A.x A.P A.A A.E E.Y",
    ),
    "css": ("a { color: red; }", ""),
    "go": (
        "package p\n// Doc.\nconst X = 1\ntype I interface { M() }\n"
        "// Doc.\nfunc (a A) F() { type local int; call() }\n",
        "X I I.M A.F",
    ),
    "hcl": ('variable "a" {\n  b = 1\n}\n', ""),
    "java": (
        "enum E { X; int y, z; E() { class Local {} } }\nrecord R() {}",
        "E E.X E.y E.z E.E R",
    ),
    "javascript": (
        "/** Doc. */\nfunction f() { function local() {} }\nclass A { constructor() {} }\n"
        "module.exports = { g: () => (local = 1), h: 1 }\ncall()",
        "f A A.constructor module.exports g",
    ),
    "json": ('{"a": 1}', ""),
    "kotlin": (
        "class A {\n  companion object {\n    fun m() {\n      fun local() {}\n    }\n  }\n}\n",
        "A A.m",
    ),
    "lua": ("function M:f() local function inner() end end\nM.g = function() end", "M.f M.g"),
    "php": (
        "<?php namespace N { trait T { public $x; function m() { $local = 1; } } }",
        "T T.x T.m",
    ),
    "python": (
        "class A:\n    x = 1\n    class B:\n        def m(self):\n            def local(): ...\n",
        "A A.x A.B B.m",
    ),
    "ruby": (
        "module M\n  X = 1\n  class << self\n    def f\n      local = 1\n    end\n  end\nend\n",
        "M M.X M.f",
    ),
    "rust": (
        "mod m { const X: u8 = 1; enum E { Y } impl<T> I for A<T> { fn f() { fn local() {} } } }",
        "m X E E.Y A A.f",
    ),
    "toml": ("[a]\nb = 1\n", ""),
    "tsx": _TYPESCRIPT,
    "typescript": _TYPESCRIPT,
    "zig": (
        "const A = struct { x: u8, const E = enum { y }; fn m() void { const local = 1; } };\n"
        'var v: T = w;\ntest "a" { const local = 1; }',
        "A A.x A.E E.y A.m v",
    ),
}


def definitions(language, source):
    return outline(parse(all_languages()[language], source.encode()))


@pytest.mark.parametrize(
    "language", sorted({each.name for each in all_languages().values() if each.is_known})
)
def test_members_are_found_and_locals_are_not(language):
    source, expected = SAMPLES[language]
    found = definitions(language, source)
    assert " ".join(f"{each.owner}.{each.name}".lstrip(".") for each in found) == expected


@pytest.mark.parametrize(
    ("language", "source", "expected"),
    [
        ("kotlin", "@JvmStatic\nfun f(): Int {\n  return 1\n}\n", "fun f(): Int {"),
        ("c", "off_t\nf (FILE *file);\n", "off_t f (FILE *file);"),
    ],
)
def test_a_signature_reaches_the_line_of_its_name(language, source, expected):
    assert [each.signature for each in definitions(language, source)] == [expected]


def test_deep_nesting_is_cut_off():
    found = definitions("java", "class A {" * 5000 + "}" * 5000)
    assert len(found) == 8


def test_unclosed_brackets_take_linear_time():
    """A query cursor takes quadratic time to step over the tokens of one error node."""
    parsed = parse(all_languages()["python"], b"a = " + b"(" * 40_000)
    started = time.process_time()
    outline(parsed)
    assert time.process_time() - started < 1

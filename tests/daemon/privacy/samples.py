"""Small files in every language, and each kind of place in them where a secret can stand."""

from dataclasses import dataclass

STRING, CHARACTERS = 'v = connect("ann", "§");', "v = connect('§');"
C_COMMENTS = ("// §", "v = 1; // §", "/* § */", "/*\n * §\n */", "/*\n¶\n*/")


@dataclass(frozen=True)
class Sample:
    language: str
    name: str
    # `@` is a line for one of the `places`. In these, `§` is a text of one line and `¶` of several.
    file: str
    places: tuple[str, ...]


def _c_like(language, name, top, *places):
    file = f'{top} {{\n    first("one");\n\n@\n    last("two"); // end\n}}\n'
    return Sample(language, name, file, (STRING, *C_COMMENTS, *places))


_JAVASCRIPT = ("import a from 'a';\n\nfunction run(port)", CHARACTERS, "v = `\n¶\n`;", "v = /§/;")
_JSX = ('v = <p title="§">a</p>;', "v = <p>§</p>;", "v = (<p>\n¶\n<b>{a}</b></p>);")

CODE = [
    Sample(
        "python",
        "a.py",
        'import os\n\ndef run(port):\n    """Runs."""\n    first("one")\n\n@\n    last(\'two\')\n',
        tuple(
            f"    {each}"
            for each in (
                *(STRING, CHARACTERS, "# §", "v = 1  # §", 'v = f"{port} §"', 'v = rb"§"'),
                *('"""\n¶\n"""', "v = '''¶'''", 'v = "a\\\n§"'),
            )
        ),
    ),
    _c_like("javascript", "a.js", *_JAVASCRIPT, *_JSX),
    _c_like("typescript", "a.ts", *_JAVASCRIPT, "v = `${port} §`;"),
    _c_like("typescriptreact", "a.tsx", *_JAVASCRIPT, *_JSX),
    _c_like("go", "a.go", "package main\n\nfunc run(port int)", "v = `\n¶\n`"),
    _c_like("rust", "a.rs", "use std::io;\n\nfn run()", 'v = r#"\n¶\n"#;', 'v = "\n¶\n";', "/// §"),
    _c_like("c", "a.c", "#include <stdio.h>\n\nvoid run(int port)", "#error §", 'v = "a\\\n§";'),
    _c_like("cpp", "a.cpp", "#include <map>\n\nvoid run(int port)", 'v = R"x(\n¶\n)x";'),
    _c_like("java", "A.java", "package a;\n\nvoid run(int port)", 'v = """\n¶\n""";'),
    _c_like("csharp", "A.cs", "using System;\n\nvoid Run()", 'v = @"\n¶\n";', 'v = $"{a} §";'),
    _c_like("kotlin", "A.kt", "package a.b\n\nfun run(port: Int)", 'v = """\n¶\n"""'),
    _c_like(
        "php",
        "a.php",
        "<?php\n\nfunction run($port)",
        *(CHARACTERS, "# §", "$v = <<<END\n¶\nEND;", "?>\n<p>\n¶\n</p>\n<?php"),
    ),
    Sample(
        "ruby",
        "a.rb",
        'require "a"\n\ndef run(port)\n  first("one")\n\n@\n  last(\'two\')\nend\n',
        (
            *(STRING, CHARACTERS, "# §", "v = <<~END\n¶\nEND", "=begin\n¶\n=end"),
            *("v = %w[§]", "v = /§/", "=begin\n=end §", "v = <<end_of_it\n¶\nend_of_it"),
        ),
    ),
    Sample(
        "lua",
        "a.lua",
        'local a = require("a")\n\nfunction run(port)\n  first("one")\n\n@\n  last(\'two\')\nend\n',
        (STRING, CHARACTERS, "-- §", "--[[\n¶\n]]", "v = [==[\n¶\n]==]"),
    ),
    Sample(
        "css",
        "a.css",
        '.run {\n  first: "one";\n\n@\n  last: "two";\n}\n',
        ('v: "§";', "v: url(§);", *C_COMMENTS[2:]),
    ),
]
OTHERS = [
    Sample("shellscript", "a.sh", "#!/bin/sh\nset -e\n@\nrun\n", ("V=§", "login -p §", "# §")),
    Sample("json", "a.json", '{\n  "a": 1,\n@\n}\n', ('  "v": "§"',)),
    Sample("jsonc", "tsconfig.json", '{\n  "a": 1,\n@\n}\n', ('  "v": "§"', "// §")),
    Sample("yaml", "a.yaml", "a:\n  b: 1\n@\nc: 2\n", ("  v: §", "  v: |\n¶")),
    Sample("toml", "a.toml", 'name = "a"\n@\n', ('v = "§"', "# §")),
    Sample("sql", "a.sql", "SELECT 1;\n@\n", ("ALTER ROLE a PASSWORD '§';", "-- §")),
    Sample("lisp", "a.el", "(require 'a)\n@\n", ('(setq v "§")', "; §")),
    Sample("xml", "a.xml", "<a>\n@\n</a>\n", ("<v>§</v>", '<v b="§"/>')),
    *(
        Sample(each, f"a.{each}", "<script>\n@\n</script>\n", (STRING,))
        for each in ("html", "vue", "svelte")
    ),
    Sample("makefile", "Makefile", "all:\n@\n", ("\tlogin -p §",)),
    Sample("ini", "a.ini", "[db]\n@\nport = 1\n", ("v = §",)),
    Sample("dockerfile", "Dockerfile", "FROM a\n@\n", ("ENV V §",)),
    Sample("markdown", "a.md", "# Notes\n\n@\n", ("§", "```python\nv = §\n```")),
    Sample("plaintext", "notes", "Notes\n@\n", ("¶",)),
    Sample("gitcommit", "COMMIT_EDITMSG", "Add a thing\n\n@\n", ("§",)),
    Sample("terraform", "a.tf", "locals {\n@\n}\n", (STRING, "v = <<END\n¶\nEND")),
    Sample("scss", "a.scss", "$a: 1;\n@\n", ('$v: "§";', "// §")),
    Sample("scheme", "a.scm", "(import a)\n@\n", ('(define v "§")',)),
    Sample("clojure", "a.clj", "(ns a)\n@\n", ('(def v "§")',)),
    Sample("swift", "a.swift", "import Foundation\n@\n", (STRING, 'v = """\n¶\n"""')),
    Sample("dart", "a.dart", "import 'a.dart';\n@\n", (STRING, "v = r'§';")),
    Sample("scala", "a.scala", "import a.b\n@\n", (STRING, 'v = s"""¶"""')),
    Sample("elixir", "a.ex", "import A\n@\n", (STRING, "v = ~s(§)")),
    Sample("haskell", "a.hs", "import A\n@\n", (STRING, "{- ¶ -}")),
    Sample("r", "a.R", "library(a)\n@\n", (STRING, "# §")),
    Sample("zig", "a.zig", 'const std = import("std");\n@\n', (STRING, "// §")),
]

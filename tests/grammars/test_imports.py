"""Which names get an import, and how it is written. In a case, «» marks the accepted text."""

import ast
import random
import re

import pytest

from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.parsing.trees import parse


def accepted(path, marked, indexer=None):
    """Return the text after the accept and its import edits."""
    before, inside, after = re.split("[«»]", marked)
    text, start = before + inside + after, len(before)
    language, limit = detect_language(None, path).name, before.rfind("\n") + 1
    edits = import_edits(indexer, path, language, text, start, start + len(inside))
    for edit in reversed(edits):
        assert edit.end <= limit
        text, limit = edit.apply(text), edit.start
    return text


def check(path, case, indexer=None):
    """Check a case in which ⟦⟧ marks what the edits must add."""
    marked = re.sub("⟦.*?⟧", "", case, flags=re.DOTALL)
    assert accepted(path, marked, indexer) == re.sub("[«»⟦⟧]", "", case)


PYTHON = [
    "⟦import json\n\n⟧x = json.«loads(s)»\n",
    "⟦import json\n\n⟧x = js«on.loads(s)»\n",
    "⟦import os\nfrom pathlib import Path\n\n⟧«Path(os.getcwd())»",
    '#!/usr/bin/env python\n# Licence\n"""Doc."""\n⟦\nimport re\n⟧\nx = «re.compile(a)»\n',
    "⟦import re\n\n\n⟧def f():\n    if «re.match(a, b):»",
    "⟦import re\n\n⟧# About x.\nx = «re.compile(a)»\n",
    "from __future__ import annotations\n⟦\nimport re\n⟧\nimport attr\n\n«re.I»\n",
    "import os\n⟦import re\n⟧import sys\nfrom abc import ABC\n\n«re.I»\n",
    "⟦import re\n\n⟧import attr\n\n«re.I»\n",
    "from typing import TYPE_CHECKING, ⟦Any, ⟧cast\nx: «Any»\n",
    "from typing import Self, Final⟦, Any⟧\nx: «Any»\n",
    "from typing import (\n    Any,  # why\n⟦    Self,\n⟧)\nx: «Self»\n",
    "from typing import (\n    Any,\n⟦    Final,\n⟧    Self,\n)\nx: «Final»\n",
    "from typing import Any\n⟦from typing import Final\n⟧from typing import Self\nx: «Final»\n",
    "import os\n⟦import urllib.parse\n⟧«urllib.parse.quote(a)»\n",
    "⟦import datetime\n\n⟧«datetime.date.today()»\n",
    "⟦from datetime import datetime\n\n⟧«datetime.now()»\n",
    "import os\n⟦import re\n⟧def f():\n    x = g(«re.sub(a, »\n    return x\n",
    "import os\n⟦import re\n⟧def f():\n    x = «re.»\n\ndef g(): pass\n",
    "import os\n⟦import re\n⟧x = f'{«re.escape(a)»}'\n",
    "⟦import re\n\n⟧é = '😀'\nx = «re.I»\n",
    "# é😀\nimport os\n⟦import re\n⟧x = «re.I»\n",
    "x = '«json.loads(s)»'  # json.dumps\n",
    'x = ("see «json.loads(s)»\n',
    "«a.json.loads(s)»\n",
    "«f(Path=1)»\n",
    "def f(a, json):\n    «json.get(a)»\n",
    "def f(a, «Path»",
    "«json.get(a)»\nwith f() as (a, json): pass\n",
    "«[json.a for _, json in b]»\n",
    "match a:\n    case [json]: «json.get(a)»\n",
    "try:\n    import ujson as json\nexcept E: pass\n«json.loads(s)»\n",
    "from a import *\n«Path(a)»\n",
    "«queue.append(field, time)»\n",
    "x = Path(a) + «b»\n",
]
JAVASCRIPT = [
    "'use strict'\n⟦\nconst fs = require('node:fs')\n⟧\n«fs.statSync(a)»\n",
    '#!/usr/bin/env node\n⟦var fs = require("fs");\n⟧var os = require("os");\n«fs.statSync(a)»\n',
    "var os = require('os');\n⟦var promisify = require('util').promisify;\n⟧«promisify(a)»\n",
    "const { format⟦, promisify⟧ } = require('util')\n«promisify(a)»\n",
    "import util⟦, { promisify }⟧ from 'util';\n«promisify(a)»\n",
    "import ⟦fs, ⟧{ statSync } from 'fs';\n«fs.open(a)»\n",
    "import {\n  existsSync⟦,\n  statSync⟧\n} from 'fs';\n«statSync(a)»\n",
    "⟦import os from 'node:os';\n\n⟧/** Doc. */\nexport const f = () => {\n  if («os.EOL»",
    "/* Copyright */\n⟦import os from 'node:os';\n⟧import a from './a';\n«os.EOL»\n",
    "function f({ a: [path] }) { «path.join(a)» }\n",
    "const { os } = a;\n«os.EOL»\n",
    "var a = require('a'), os = a.os;\n«os.EOL»\n",
    "«url.startsWith(`os.EOL`); crypto.subtle; new URL(a)»\n",
]
TYPESCRIPT = [
    'import * as fs from "fs";\n⟦import * as os from "os";\n⟧const a: string = «os.EOL»;\n',
    "import type { A } from 'stream';\n⟦import { Readable } from 'stream';\n⟧«new Readable()»\n",
    "function f<Readable>(a: «Readable») {}\n",
]
GO = [
    'package p\n⟦\nimport "fmt"\n⟧\nfunc f() {\n\t«fmt.Println(a)»\n}\n',
    'package p\n\n⟦import "fmt"\n⟧import "os"\n\nfunc f() {\n\tif «fmt.Sprint(a) == b {»\n',
    'package p\n\nimport (\n\t"fmt"\n⟦\t"net/http"\n⟧\t"os"\n\n\t"a.b/c"\n)\nvar a «http.Dir»',
    'package p\n\nimport (\n⟦\t"os"\n\n⟧\t"a.b/c"\n)\n\nvar a = «os.Args»\n',
    'package p\n⟦\nimport "math/rand"\n⟧\nvar a = «rand.Intn(2)»\n',
    'package p\n⟦\nimport "os"\n⟧\n// #include <a.h>\nimport "C"\n\nvar a = «os.Args»\n',
    "package p\n\nfunc f() {\n\ta, path := g()\n\t«path.Join(a)»\n}\n",
    'package p\n\nimport "a.b/go-json/v2"\n\nvar a = «json.Marshal»\n',
    'package p\n\nvar a = «template.New("os.Args")»\n',
]
RUST = [
    "//! Doc.\n#![allow(a)]\n⟦\nuse std::rc::Rc;\n⟧\n/// Doc.\nfn f() { «Rc::new(1)» }\n",
    "use std::collections::⟦{HashMap, ⟧HashSet⟦}⟧;\nfn f(a: «HashMap<A, B>») {}\n",
    "use std::{⟦fs, ⟧io, path::Path};\nfn f() { «fs::read(a)» }\n",
    "use std::{\n    io,\n    path::⟦{⟧Path⟦, PathBuf}⟧,\n};\nfn f(a: «PathBuf») {}\n",
    "⟦use std::fmt;\n⟧use std::io;\nimpl A {\n    fn fmt(&self) -> «fmt::Result»\n}\n",
    "⟦use std::fs;\n⟧#[cfg(unix)]\nuse std::io;\nfn f() { «fs::read(a)» }\n",
    "pub use std::path::Path;\n⟦use std::path::PathBuf;\n⟧fn f(a: «PathBuf») {}\n",
    "mod t {\n⟦    use std::rc::Rc;\n\n⟧    use super::*;\n    fn f() { a!(«Rc::new(1)») }\n}\n",
    "use std::rc::Rc;\nmod a {\n⟦    use std::rc::Rc;\n\n⟧    fn f() { «Rc::new(1)» }\n}\n",
    "use std::rc::Rc;\nmod tests {\n    use super::*;\n    fn f() { «Rc::new(1)» }\n}\n",
    "use a::*;\nfn f() { «Rc::new(1)» }\n",
    "mod fs;\nfn f() { «fs::read(a)» }\n",
    "#![no_std]\nfn f() { «Rc::new(1)» }\n",
    "«#[derive(Debug)]»\nenum A { B }\n",
    "enum A {\n    «Path(u8)»\n}\n",
]
CASES = {"a.py": PYTHON, "a.js": JAVASCRIPT, "a.ts": TYPESCRIPT, "a.go": GO, "a.rs": RUST}


@pytest.mark.parametrize(("path", "case"), [(p, e) for p, cases in CASES.items() for e in cases])
def test_only_unbound_names_are_imported_in_the_style_of_the_file(path, case):
    check(path, case)


def test_a_python_import_that_grows_too_long_is_wrapped():
    names = ["Annotated", "Any", "ClassVar", "Final", "Generic", "Literal", "NamedTuple", "Self"]
    result = accepted("a.py", f"from typing import {', '.join(names)}\n«overload(a)»\n")
    lines = "".join(f"    {each},\n" for each in [*names, "overload"])
    assert result == f"from typing import (\n{lines})\noverload(a)\n"


def test_other_languages_and_ambiguous_text_get_no_edits():
    assert import_edits(None, "a.rb", "ruby", "json.loads(a)", 0, 10) == []


def errors(path, text):
    count = len(parse(detect_language(None, path), text.encode()).errors())
    try:
        ast.parse(text.lstrip("\ufeff") if path.endswith(".py") else "")
    except SyntaxError:
        return count, 1
    return count, 0


@pytest.mark.filterwarnings("ignore:invalid")
@pytest.mark.parametrize("path", CASES)
def test_edits_leave_a_damaged_file_no_worse(path):
    rng, edited = random.Random(path), 0
    cases = [re.sub("⟦.*?⟧", "", e, flags=re.DOTALL) for e in CASES[path] if "⟦" in e]
    for _ in range(200):
        marked = rng.choice(cases)
        at = rng.randrange(marked.index("«") + 1)
        noise = rng.choice(["", *"(){}\"',;\n\\#", "/*", "//", "\n  ", "; a"])
        marked = marked[:at] + noise + marked[min(at + rng.randrange(3), marked.index("«")) :]
        before, after = re.sub("[«»]", "", marked), accepted(path, marked)
        counts = zip(errors(path, after), errors(path, before), strict=True)
        assert all(new <= old for new, old in counts), marked
        edited += after != before
    assert edited >= 20


@pytest.mark.parametrize(
    ("path", "case"),
    [
        (
            "a.py",
            "⟦import time\n\n\n⟧def wait(time): ...\ndef now():\n    return «time.monotonic()»\n",
        ),
        (
            "a.py",
            "⟦import re\n\n\n⟧class A:\n    def re(self): ...\n    def f(self):\n        «re.I»\n",
        ),
        ("a.py", "def f(time):\n    def g():\n        return «time.monotonic()»\n"),
        (
            "a.js",
            "/** @jest-environment jsdom */\n⟦\nconst os = require('node:os');\n\n⟧«os.EOL»;\n",
        ),
        (
            "a.js",
            "⟦const os = require('node:os');\n\n⟧/** @param a */\nf = (a) => «os.EOL»;\n",
        ),
        ("a.tsx", "⟦import * as os from 'node:os';\n\n⟧export let a;\nconst b = «os.cpus()»\n"),
    ],
)
def test_only_names_in_scope_count_and_a_pragma_stays_first(path, case):
    check(path, case)


@pytest.mark.parametrize(
    ("path", "before", "after", "code"),
    [
        (
            "a.ts",
            "import type { Cart } from './c'",
            "import { Cart } from './c'",
            "x = «new Cart()»",
        ),
        (
            "a.ts",
            "import type { A, B } from './c'",
            "import { type A, B } from './c'",
            "«B.make()»",
        ),
        ("a.ts", "import { type A, b } from './c'", "import { A, b } from './c'", "«new A()»"),
        ("a.ts", "import type { A } from './c'", None, "let a: «A | typeof A»"),
        (
            "a.py",
            "if TYPE_CHECKING:\n    from re import Match",
            "from re import Match",
            "«Match()»",
        ),
        ("a.py", "if TYPE_CHECKING:\n    from re import Match", None, "a: «Match»"),
        (
            "a.py",
            "if TYPE_CHECKING:\n    from .c import Cart\ndef f():",
            "if TYPE_CHECKING:\n    from .c import Cart\ndef f():\n    from .c import Cart",
            "    return «Cart()»",
        ),
    ],
)
def test_an_import_for_types_is_made_to_run_once_its_name_is_a_value(path, before, after, code):
    assert accepted(path, f"{before}\n{code}\n") == re.sub(
        "[«»]", "", f"{after or before}\n{code}\n"
    )

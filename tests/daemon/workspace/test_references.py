"""Which files a rename reaches. Each case renames the first `old` in its first file."""

import pytest

from ghostfill.daemon.workspace import references
from ghostfill.daemon.workspace.references import ReferenceSearches
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.symbols.bindings.references import NameQuery
from tests.daemon.workspace.test_choice import indexer_for

CASES = {
    "a package's re-export": {
        "src/shop/tax.py": "def ‹old›(): ...\n",
        "src/shop/__init__.py": "from .tax import ‹old› as ‹old›\n",
        "tests/test_tax.py": "import shop\nfrom shop import ‹old› as tax\nshop.‹old›(tax)\n",
        "other.py": "from elsewhere import old\nold()\n",
    },
    "a keyword argument": {
        "tax.py": "def add(‹old›): ...\n",
        "use.py": "from tax import add\nadd(‹old›=1)\nprint(old=1)\n",
    },
    "a fixture": {
        "conftest.py": "@pytest.fixture\ndef ‹old›(): ...\n",
        "test_a.py": "def test_a(‹old›):\n    ‹old›.run()\ndef helper(old): ...\n",
    },
    "a test's own parameter": {
        "test_a.py": "def test_a(‹old›):\n    ‹old›.run()\n",
        "conftest.py": "@pytest.fixture\ndef old(): ...\n",
    },
    "a star export": {
        "lib/tax.ts": "export function ‹old›() {}\n",
        "lib/index.ts": "export * from './tax.js';\n",
        "use.ts": "import * as lib from './lib';\nlib.‹old›(other.old);\n",
    },
    "CommonJS": {
        "tax.js": "exports.‹old› = () => 1;\n",
        "use.js": "const tax = require('./tax');\ntax.‹old›();\n",
    },
    "a Go package": {
        "tax/tax.go": "package tax\n\n// ‹old› adds.\nfunc ‹old›() {}\n",
        "tax/more.go": "package tax\n\nvar f = ‹old›\n",
        "main.go": "package main\n\nfunc old() {}\n",
    },
    "a Rust item": {
        "src/tax.rs": "pub fn ‹old›() {}\n",
        "src/cart.rs": "use crate::tax::‹old›;\nfn f() { ‹old›(); a.old(); }\n",
        "src/other.rs": "use library::old;\nfn f() { old(); }\n",
    },
}


def search(tmp_path, marked):
    files = {path: text.replace("‹old›", "old") for path, text in marked.items()}
    path, text = next(iter(files.items()))
    offset = text.index("old(") if path.endswith(".go") else text.index("old")
    query = NameQuery(path, detect_language(None, path).name, text, offset, "old", "new")
    return ReferenceSearches(indexer_for(tmp_path, files)).advance(query, 60)


@pytest.mark.parametrize("title", CASES)
def test_only_the_marked_places_are_found(tmp_path, title):
    found = search(tmp_path, CASES[title]).files
    for path, marked in CASES[title].items():
        text, places = found.get(path, (marked.replace("‹old›", "old"), []))
        for each in reversed(places):
            text = f"{text[: each.offset]}‹old›{text[each.offset + 3 :]}"
        assert text == marked


def test_a_bug_ends_the_search_as_partial(tmp_path, monkeypatch):
    monkeypatch.setattr(references, "search", lambda *_: (1 / each for each in [0]))
    found = search(tmp_path, CASES["CommonJS"])
    assert (found.is_finished, found.is_partial) == (True, True)

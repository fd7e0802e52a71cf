"""Where in the workspace an import comes from. «» marks the accepted text, and ⟦⟧ the edits."""

import pytest

from tests.daemon.workspace.test_choice import indexer_for
from tests.grammars.test_imports import check

PYTHON = {
    "src/shop/__init__.py": "from .cart import Cart\ndef f():\n    from .tax.rates import rate\n",
    "src/shop/cart.py": "import numpy as np\nclass Cart: ...\nlogger = np.log\nclass Twice: ...\n",
    "src/shop/tax/__init__.py": "",
    "src/shop/tax/rates.py": "from ..cart import Cart\ndef rate(): Cart()\nclass Twice: ...\n",
    "src/shop/keys.private.py": "def hidden(): ...\n",
    **{f"{each}.py": "from one import Common\nCommon()\n" for each in "ab"},
    "demo/app/__init__.py": "",
    "demo/tests/test_app.py": "from app import make\nmake()\n",
    "c.py": "from two import Common, Split\nCommon(Split())\n",
    "d.py": "from three import Split\nSplit()\n",
}
JAVASCRIPT = {
    "lib/cart.js": "const _ = require('lodash')\nfunction Cart() {}\nmodule.exports = Cart\n",
    "lib/tax.js": "function rate() {}\nfunction inner() {}\nmodule.exports = { rate }\n",
    "lib/old.js": "const fee = require('./fees/index')\nfee()\nexports.total = () => 1\n",
    "lib/fees/index.js": "module.exports = () => 1\n",
    "lib/shop.js": "var users = require('./tax'), errors = require('a-errors')\nusers.all\n",
    "test/a.js": "const { suite } = require('mocha')\nsuite()\n",
    **{f"test/{each}.js": "suite()\n" for each in "bc"},
    "ui/button.tsx": "export default function Button() {}\nexport interface Props {}\n",
    "ui/tip.ts": "import { tip } from '../lib/tax'\ntip()\n",
    "esm/package.json": '{ "type": "module" }',
    "lib/__mocks__/mail.js": "function sendMail() {}\nmodule.exports = { sendMail }\n",
    "ui/menu.ts": "export class Menu {}\n",
    "test/menu.ts": "import { Menu } from 'shop'\nnew Menu()\n",
    "ui/hooks.ts": "export const useCart = () => 1\n",
}
GO = {
    "go.mod": "module a.b/shop\n",
    "cart/cart.go": 'package cart\nimport yml "a.b/yaml"\nvar log = yml.Load\nfunc New() {}\n',
    "html/html.go": "package html\nfunc WithTags() {}\n",
    "tool/go.mod": "module a.b/tool\n",
    "fs/fs.go": 'package fs\nimport "io/fs"\nvar Root fs.FS\n',
    "tax/internal/rates/rates.go": "package rates\nfunc Get() {}\n",
}
RUST = {
    "src/lib.rs": "mod cart;\nmod tax;\n",
    "src/cart.rs": "use anyhow::anyhow;\npub struct Cart;\nstruct Inner;\nfn f() { anyhow!(a) }\n",
    "src/tax/mod.rs": "mod rates;\npub mod zones;\npub fn total() {}\n",
    "src/tax/rates.rs": "use super::zones::Zone as Area;\npub struct Rate(Area);\n",
    "src/show.rs": "use std::fmt::Error;\nfn f() -> Result<(), Error> {}\n",
    "src/tax/zones.rs": "pub struct Zone;\n",
}


@pytest.fixture(scope="module")
def indexer(tmp_path_factory):
    return indexer_for(tmp_path_factory.mktemp("work").resolve(), PYTHON | JAVASCRIPT | GO | RUST)


CASES = [
    ("x.py", "⟦import numpy as np\n\n⟧«np.zeros(1)»\n"),
    ("x.py", "⟦from one import Common\n\n⟧«Common()»\n"),
    ("x.py", "import os\n\nimport attr\n⟦\nfrom shop.tax.rates import rate\n⟧\n«rate()»\n"),
    ("x.py", "⟦from shop import Cart\n\n⟧«Cart()»\n"),
    ("src/shop/x.py", "⟦from .cart import Cart\n⟧from .tax import rates\n«Cart()»\n"),
    ("src/shop/x.py", "⟦from shop.cart import Cart\n⟧from shop.tax import rates\n«Cart()»\n"),
    ("src/shop/cart.py", "«Cart()»\n"),
    ("x.py", "«Twice(Split(), hidden(), make(), logger.info)»\n"),
    ("x.js", "const _ = require('lodash')\n⟦const Cart = require('./lib/cart')\n⟧«new Cart()»\n"),
    ("lib/x.js", "⟦const { rate } = require('./tax');\n\n⟧«rate(inner())»\n"),
    ("lib/x.js", "⟦const { total } = require('./old');\n\n⟧«total()»\n"),
    ("test/x.js", "⟦const fee = require('../lib/fees');\n\n⟧«fee()»\n"),
    ("x.mjs", "⟦import fee from './lib/fees/index.js';\n\n⟧«fee()»\n"),
    ("x.mjs", "⟦import _ from 'lodash';\n\n⟧«_.map()»\n"),
    ("y.mjs", "⟦import { tip } from './lib/tax.js';\n\n⟧«tip()»\n"),
    ("test/x.js", "«users.all(errors.other)»\n"),
    ("test/x.js", "«suite()»\n"),
    ("ui/x.tsx", "⟦import Button from './button';\n\n⟧const a = <div>«<Button />»</div>;\n"),
    ("ui/x.ts", 'import a from "./a.js"\n⟦import { useCart } from "./hooks.js"\n⟧«useCart()»\n'),
    (
        "ui/x.ts",
        "import type {A} from './a'\n⟦import type {Props} from './button'\n⟧let a: «Props»",
    ),
    ("x.go", 'package main\n\nimport (\n\t"os"\n⟦\n\t"a.b/shop/cart"\n⟧)\nvar a = «cart.New()»\n'),
    ("x.go", 'package main\n⟦\nimport yml "a.b/yaml"\n⟧\nvar a = «yml.Load»\n'),
    ("x.go", 'package main\n⟦\nimport "a.b/shop/fs"\n⟧\nvar a = «fs.Root»\n'),
    ("cart/x.go", "package cart\n\nvar a = «log.Println»\n"),
    ("x.go", "package main\n\nvar a = «rates.Get()»\n"),
    (
        "tax/x.go",
        'package tax\n⟦\nimport "a.b/shop/tax/internal/rates"\n⟧\nvar a = «rates.Get()»\n',
    ),
    ("src/x.rs", "use std::io;\n⟦\nuse crate::cart::Cart;\n⟧\nfn f(«a: Cart, b: Inner») {}\n"),
    ("src/x.rs", "⟦use crate::tax::zones::Zone as Area;\n\n⟧fn f(a: «Area») {}\n"),
    ("src/x.rs", "⟦use crate::tax::total;\n\n⟧fn f() { «total()» }\n"),
    ("src/x.rs", "⟦use anyhow::anyhow;\n\n⟧fn f() { «anyhow!(a)» }\n"),
    ("src/x.rs", "fn f(«a: Rate, b: anyhow::Error») {}\n"),
    ("src/tax/zones.rs", "⟦use crate::tax::rates::Rate;\n\n⟧fn f(a: «Rate») {}\n"),
    ("src/x.rs", "fn f() -> Result<String, «Error»> { fs::read_to_string(a) }\n"),
    ("esm/x.js", "⟦import path from 'node:path';\n\n⟧«path.join('a')»\n"),
    ("lib/x.js", "«sendMail()»\n"),
    ("ui/menu/top/x.ts", "⟦import { Menu } from '../../menu';\n\n⟧«new Menu()»\n"),
    ("tool/x.go", "package main\n\nvar a = «html.WithTags()»\n"),
    (
        "tools/run.py",
        "import sys\n\nsys.path.insert(0, '..')\nfrom shop import Cart\n"
        "⟦from shop.tax.rates import rate\n⟧\nprice = «rate(3)»\n",
    ),
    ("tests/x.rs", "fn f(a: «Cart») {}\n"),
]


@pytest.mark.parametrize(("path", "case"), CASES)
def test_a_name_is_imported_only_from_a_clear_and_reachable_origin(indexer, path, case):
    check(path, case, indexer)


def test_few_files_are_read_for_a_common_name(tmp_path, monkeypatch):
    files = {f"m{number}.py": "import numpy as np\nnp.e\n" for number in range(200)}
    indexer, read = indexer_for(tmp_path, files), set()
    source_of = indexer.source_of
    monkeypatch.setattr(indexer, "source_of", lambda path: read.add(path) or source_of(path))
    check("x.py", "⟦import numpy as np\n\n⟧«np.e»\n", indexer)
    assert len(read) <= 40

"""Code whose next words are so plain that any build of the real model agrees on them."""

import time

from tests.support.git import git
from tests.support.serving import records_in

AREAS = """\
def area(width, height):
    return width * height


first = area(first_width, first_height)
second = area(second_width, second_height)
"""
CALL_TYPED, CALL_REST = "third = area(", "third_width, third_height"
COMMIT_TYPED, COMMIT_REST = "Add a l", "oader for invoices"
ICONS = """\
fox_label = "🦊 " + fox_name
owl_label = "🦉 " + owl_name
"""
ICON_TYPED, ICON_REST = 'cat_label = "🐱 " + ', "cat_name"
LOADERS = """\
def load_users(path):
    text = read(path)
    return parse_users(text)


def load_groups(path):
    text = read(path)
    return parse_groups(text)


"""
BLOCK_TYPED, BLOCK_REST = "def load_roles(path):", "text = read(path)\n    return parse_roles(text)"
# The headers are alike and the bodies are not, so the model can write a header and no more.
ROUTES = """\
app.get('/users', function (req, res, next) {
  db.list(req.query).catch(next);
});

app.put('/groups', function (req, res, next) {
  throw new Error('read only');
});

app.post('/teams', function (req, res, next) {
  queue.push(Date.now());
});

"""
ROUTE_TYPED, ROUTE_REST = "app.head('/roles', fun", "ction (req, res, next) {"
# The call is always the same and its argument never is, so the suggestion is an empty call.
CART = "".join(f"cart.add_product({each})\n" for each in ("apple", "hammer", "violin", "socks"))
CART_TYPED, CART_REST = "cart.a", "dd_product()"
GETTERS = "".join(
    f"function {name}() {{\n  const db = connect();\n  {rest};\n}}\n\n"
    for name, rest in {"one": "db.drop(4)", "two": "return 7", "six": "throw db"}.items()
)
GETTER_TYPED, GETTER_LINE = "function ten() ", "const db = connect();"
PARSER = """\
import os


def parse(text):
    # Parse the JSON in `text`.
    return """
PARSER_TYPED, PARSER_REST = "json.lo", "ads(text)"
PARSER_DONE = "import json\n" + PARSER + PARSER_TYPED + PARSER_REST
# The last use of `total` is off screen, and the second function has a `total` of its own.
_PRICE = (
    """\
def price(items):
    {0} = 0
    for item in items:
        {1} += item.price
    log("🦊", {2})
"""
    + "".join(f"    check(items, {number})\n" for number in range(60))
    + """\
    return {3}


def count(items):
    total = len(items)
    return total"""
)


def price(renamed):
    return _PRICE.format(*["amount"] * renamed, *["total"] * (4 - renamed))


def wait_for(read, expected):
    """Polls. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + 90
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
    assert found == expected, f"{found!r} is not {expected!r}"


def accepts_in(home):
    """Whether each accept in the events log was of the `whole` suggestion or of a `part`."""
    events = (record["event"] for record in records_in(home / "events"))
    selects = [event["select"] for event in events if "select" in event]
    return ["part" if "kind" in select else "whole" for select in selects]


def next_edit_outcomes_in(home):
    events = (record["event"] for record in records_in(home / "events"))
    return [each["next_edit_outcome"]["kind"] for each in events if "next_edit_outcome" in each]


def repository_with_a_staged_file(folder):
    """The next subject is plain from the earlier ones and the staged file's name."""
    git(folder, "init")
    for name in ("users", "groups", "teams", "invoices"):
        (folder / f"{name}.py").write_text(f"def load_{name}(path):\n    return read(path)\n")
        git(folder, "add", f"{name}.py")
        if name != "invoices":
            git(folder, "commit", "-m", f"Add a loader for {name}")


# Ghostfill cannot follow `first`'s generic result, so only a language server finds the last use.
SHOP = {
    "item.ts": "export interface Item {\n  price: number;\n}\n"
    "export const pen: Item = { price: 2 };\n",
    "cart.ts": 'import type { Item } from "./item";\n\n'
    "export const sum = (a: Item, offer: { price: 1 }) => a.price - offer.price;\n",
    "shop.ts": 'import { pen } from "./item";\n\n'
    "const first = <T>(all: T[]): T => all[0];\nexport const cheapest = first([pen]).price;\n",
    "tsconfig.json": "{}",
}
SHOP_RENAMED = {
    name: text.replace("price", "cost", 2).replace("{ cost: 1", "{ price: 1")
    for name, text in SHOP.items()
}

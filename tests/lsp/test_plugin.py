"""What the language server does around a suggestion: extending it, members, and imports."""

import asyncio

import pytest

from ghostfill.daemon.workspace.process import Workspace
from tests.support.accepting import UNSURE, wishes_for
from tests.support.editor import GHOST_TEXT, URI, editor
from tests.support.serving import records_in, until

PLUGIN = {"plugin": True}
EDITS = GHOST_TEXT | {"workspace": {"applyEdit": True}}
BLOCK = "first = load(one)\nsecond = load(two)\nthird = load(three)"


def events(home, kind):
    found = (record["event"] for record in records_in(home / "events"))
    return [each[kind] for each in found if kind in each]


async def test_the_first_line_comes_at_once_and_the_rest_in_the_pause(service, model, home):
    model.wishes = [BLOCK]
    async with editor(options=PLUGIN) as client:
        client.open("python", "█\n")
        (first,) = await client.items()
        assert first["insertText"] == "first = load(one)"
        await until(lambda: client.heard("ghostfill/extended") == [{"uri": URI}])
        (longer,) = await client.items()
        assert longer["insertText"] == BLOCK
        assert longer["command"]["arguments"][0] == first["command"]["arguments"][0]
        await client.accept(longer)
        (select,) = await until(lambda: events(home, "select"))
    assert select["characters"] == events(home, "extend")[0]["characters"] == len(BLOCK)
    assert (len(events(home, "view")), events(home, "dismiss")) == (1, [])


async def test_an_extension_is_dropped_when_the_user_types(service, model):
    model.wishes = [BLOCK]
    async with editor(options=PLUGIN) as client:
        client.open("python", "█\n")
        await client.items()
        await until(lambda: client.heard("ghostfill/extended"))
        client.insert("", closer="pass")
        assert BLOCK not in await client.suggestions()


async def test_a_client_that_cannot_be_told_gets_the_block_at_once(client, model):
    model.wishes = [BLOCK]
    client.open("python", "█\n")
    assert await client.suggestions() == [BLOCK]


async def test_the_next_line_is_offered_at_the_end_of_a_finished_one(client, model):
    model.wishes = [BLOCK]
    client.open("python", "first = load(one)\nsecond = load(two)█\n")
    assert await client.suggestions() == ["\nthird = load(three)"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_the_command_names_the_closers(service, model, newline):
    model.wishes = wishes_for("go();\n", f"if (ready) {{\n  {UNSURE}")
    async with editor(options=PLUGIN) as client:
        client.open("javascript", f"go();{newline}█{newline}")
        (item,) = await client.items()
    assert (item["insertText"], item["command"]["arguments"][1]) == ("if (ready) {\n  \n}", "\n}")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_a_part_with_its_closers_counts_as_that_suggestion(service, model, home, newline):
    model.wishes = wishes_for("go()\n", f"if a then\n  go(one, {UNSURE}")
    async with editor(options=PLUGIN) as client:
        client.open("lua", f"go(){newline}█{newline}")
        await client.items()
        await until(lambda: client.heard("ghostfill/extended"))
        (item,) = await client.items()
        cuts = item["command"]["arguments"][2]
        assert cuts[2:] == [
            [" then", "\nend"],
            ["\n  go", "\nend"],
            ["(", ")\nend"],
            ["one", ")\nend"],
        ]
        client.insert("if a then", closer=f"{newline}end")
        (select,) = await until(lambda: events(home, "select"))
    assert (select["kind"], select["characters"]) == ("line", len("if a then"))


@pytest.mark.parametrize(("unit", "expected"), [("\t", "\t"), ("   ", "   "), ("x\n", "  ")])
async def test_the_editors_indentation_is_used_if_it_is_one(client, model, unit, expected):
    model.wishes = ["if (a) {\n  go();\n}"]
    client.open("javascript", "█\n")
    client.notify("ghostfill/indentation", {"uri": URI, "unit": unit})
    assert await client.suggestions() == [f"if (a) {{\n{expected}go();\n}}"]


async def test_the_editors_members_steer_only_the_dot_that_they_are_for(client, model):
    says = [("size", 0.9), ("length", 0.1)]
    model.wishes = wishes_for("n = names.", says)
    client.open("javascript", "n = names.█\n")
    client.notify("ghostfill/members", client.place() | {"names": ["length", "push"]})
    assert await client.suggestions() == ["length"]
    model.wishes = wishes_for("n = names.length + other.", says)
    client.insert("length + other.")
    assert await client.suggestions() == ["size"]


async def test_the_index_steers_a_member(no_idle_work, service, model, tmp_path):
    (root := tmp_path / "work").mkdir()
    (root / "shop.py").write_text("class Cart:\n    def grand_sum(self): ...\n")
    start = "from shop import Cart\n\ncart = Cart()\nprint(cart."
    model.wishes = wishes_for(start, [("fullprice())", 0.65), ("grand_sum())", 0.35)])
    async with editor(root=root) as client:
        client.open("python", f"{start}█)\n", (root / "main.py").as_uri())
        assert (await client.suggestions())[0].startswith("fullprice")
        async with asyncio.timeout(60):
            while not (await client.suggestions())[0].startswith("grand_sum"):
                client.insert("", closer=" ")
                # The index is asked in a pause.
                await asyncio.sleep(1)


@pytest.mark.parametrize(
    ("language", "name", "marked", "says", "added"),
    [
        ("python", "a.py", "import os\n\nx = █\n", "json.dumps(os.name)", "import json\n"),
        ("python", "a.py", "import os\n\nx = █\n", "add_tax(1, 2)", "from shop import add_tax\n"),
        ("go", "a.go", "package a\n\nvar x = █\n", 'strings.ToUpper("a")', 'import "strings"\n'),
    ],
)
async def test_an_accepted_name_is_imported(
    service, model, tmp_path, monkeypatch, language, name, marked, says, added
):
    async def once_indexed(workspace, *place, import_edits=Workspace.import_edits):
        await workspace.until_indexed()
        return await import_edits(workspace, *place)

    # The accept comes at once, which on a slow machine is before the index.
    monkeypatch.setattr(Workspace, "import_edits", once_indexed)
    (root := tmp_path / "work").mkdir()
    (root / "shop.py").write_text("def add_tax(price, rate): ...\n")
    model.wishes = [marked.partition("█")[0] + says]
    async with editor(EDITS, root=root) as client:
        client.open(language, marked, (root / name).as_uri())
        await client.accept((await client.items(invoked=True))[0])
        (request,) = await until(lambda: client.heard("workspace/applyEdit"))
    ((edit,),) = request["edit"]["changes"].values()
    assert added in edit["newText"]

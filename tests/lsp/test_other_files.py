"""Next edits that follow a change into other files of the workspace."""

from contextlib import asynccontextmanager

import pytest

from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.next_edit.refactoring import tracking
from tests.daemon.workspace.test_choice import write
from tests.support.editor import editor

FILES = {
    "money.js": "export function fmt(cents) {}\nfmt(1);\n",
    "cart.js": "import { fmt } from './money';\n\nshow('🦊', fmt(2), date.fmt);\n",
    "dates.js": "function fmt(date) {}\nfmt(now);\n",
}
PLUGIN = {"plugin": True, "editsInOtherFiles": True}


@pytest.fixture
def root(tmp_path):
    write(folder := tmp_path / "my shop", FILES)
    return folder


@pytest.fixture
def opened(service, root, monkeypatch):
    workspaces, start = [], Workspace.__init__
    monkeypatch.setattr(Workspace, "__init__", lambda e, *a: workspaces.append(e) or start(e, *a))

    @asynccontextmanager
    async def opened(name="money.js", language="javascript", options=PLUGIN):
        async with editor(options=options, root=root) as client:
            await client.until_state("ready")
            client.visit(language, root / name)
            await client.next_edit()
            await workspaces[0].until_indexed()
            yield client

    return opened


async def accept_all(client, language="javascript"):
    """The name of each edit's file, and its note."""
    taken = []
    while edit := await client.next_edit():
        client.visit(language, client.path_of(edit))
        client.apply(edit)
        taken.append((client.path_of(edit).name, edit["more"]))
    return taken


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
async def test_a_rename_goes_on_in_a_file_that_is_not_open(opened, root, mark, ending):
    write(root, {"cart.js": mark + FILES["cart.js"].replace("\n", ending)})
    async with opened() as client:
        client.replace("fmt", "price")
        assert await accept_all(client) == [
            ("money.js", "2 in other files"),
            ("cart.js", "1 more"),
            ("cart.js", ""),
        ]
        assert client.text == FILES["cart.js"].replace("fmt", "price", 2).replace("\n", ending)


async def test_another_client_gets_it_only_on_arriving(opened, root):
    async with opened(options={}) as client:
        client.replace("fmt", "price")
        client.apply(await client.next_edit())
        assert await client.next_edit() is None
        client.visit("javascript", root / "dates.js")
        assert await client.next_edit() is None
        client.visit("javascript", root / "cart.js")
        assert (await client.next_edit())["text"] == "price"


async def test_the_targets_text_is_checked_on_arrival(opened, root):
    async with opened() as client:
        client.replace("fmt", "price")
        client.apply(await client.next_edit())
        assert (await client.next_edit())["range"]["start"]["line"] == 0
        write(root, {"cart.js": "// fmt\n" + FILES["cart.js"]})
        client.visit("javascript", root / "cart.js")
        assert (await client.next_edit())["range"]["start"]["line"] == 1


async def test_a_rename_that_was_closed_without_saving_is_over(opened, root):
    async with opened() as client:
        client.replace("fmt", "price")
        await client.next_edit()
        client.close_all()
        client.visit("javascript", root / "cart.js")
        assert await client.next_edit() is None


async def test_no_ignored_generated_or_secret_file_is_changed(opened, root, service):
    use = FILES["cart.js"]
    hidden = {"out.js": use, "made.js": f"// @generated\n{use}", "keys.js": use, "dist/a.js": use}
    write(root, hidden | {".gitignore": "out.js\n"})
    service.reconfigure(
        service.settings.model_copy(update={"secret_files": frozenset({"keys.js"})})
    )
    async with opened() as client:
        places = [{"uri": (root / each).as_uri(), "line": 0, "character": 9} for each in hidden]
        about = {"uri": client.uri, "line": 0, "name": "fmt", "references": places}
        client.notify("ghostfill/references", about)
        client.replace("fmt", "price")
        assert {name for name, _ in await accept_all(client)} == {"money.js", "cart.js"}


@pytest.mark.parametrize("has_server", [False, True])
async def test_the_editors_references_decide_where_the_type_is_unknown(opened, root, has_server):
    uses = "def f(cart, offer):\n    log('🦊', cart.total)\n    return offer.total\n"
    write(root, {"cart.py": "class Cart:\n    total = 0\n", "use.py": uses})
    async with opened("cart.py", "python") as client:
        places = [{"uri": (root / "use.py").as_uri(), "line": 1, "character": 19}] * has_server
        about = {"uri": client.uri, "line": 1, "name": "total", "references": places}
        client.notify("ghostfill/references", about)
        client.replace("total", "amount")
        assert len(await accept_all(client, "python")) == has_server
        assert not has_server or client.text == uses.replace("total", "amount", 1)


async def test_a_new_parameter_reaches_the_calls_in_other_files(opened, root):
    write(
        root,
        {"cart.js": "import { fmt } from './money';\nconst unit = 1;\nfmt(2);\ndate.fmt(3);\n"},
    )
    async with opened(options={"editsInOtherFiles": True}) as client:
        client.replace("cents", "cents, unit")
        edit = await client.next_edit()
        assert (client.path_of(edit).name, edit["text"]) == ("cart.js", ", unit")
        client.visit("javascript", root / "cart.js")
        client.apply(edit)
        assert await client.next_edit() is None


async def test_a_repeated_change_leads_to_the_next_file_with_the_same_text(opened, root):
    code = "function f(res) {{\n  res.sendfile('{0}.html');\n  res.sendfile('{0}.css');\n}}\n"
    write(root, {f"{each}.js": code.format(each) for each in "ab"})
    async with opened("a.js") as client:
        for _ in range(2):
            client.replace("sendfile", "sendFile")
        assert [name for name, _ in await accept_all(client)] == ["b.js", "b.js"]


async def test_all_of_a_rename_is_offered_only_if_it_is_certain(opened):
    async def rest():
        reply = await client.request("ghostfill/restOfRename", {"uri": client.uri})
        return {client.path_of({"textDocument": e}).name: len(e["edits"]) for e in reply["result"]}

    async with opened() as client:
        client.replace("fmt(1)", "price(1)")
        assert await client.next_edit()
        assert await rest() == {}
        client.replace("price", "fmt")
        client.replace("fmt", "price")
        await client.next_edit()
        assert await rest() == {"money.js": 1, "cart.js": 2}


@pytest.mark.parametrize(("parameter", "edits"), [("cost", 2), ("price", 0)])
async def test_a_name_clash_makes_a_rename_uncertain_outside_a_workspace(
    service, root, parameter, edits
):
    write(root, {"a.js": f"function fmt() {{}}\nfmt(1);\nuse(({parameter}) => fmt(2));\n"})
    async with editor(options=PLUGIN) as client:
        await client.until_state("ready")
        client.visit("javascript", root / "a.js")
        client.replace("fmt", "price")
        assert await client.next_edit()
        reply = await client.request("ghostfill/restOfRename", {"uri": client.uri})
        assert sum(len(each["edits"]) for each in reply["result"]) == edits


async def test_ghost_text_knows_the_new_name_in_another_file(opened, root):
    async with opened() as client:
        client.replace("fmt", "formatPrice")
        client.visit("javascript", root / "cart.js")
        client.cursor = client.text.index("fmt(2)")
        client.insert("", 3)
        assert await client.suggestions() == ["formatPrice"]


async def test_a_long_search_is_reported_as_incomplete_and_goes_on(opened, root, monkeypatch):
    monkeypatch.setattr(tracking, "_SLICE_S", 0)
    write(root, {f"a{number}.js": FILES["dates.js"] for number in range(120)})
    async with opened() as client:
        client.replace("fmt", "price")
        client.apply(await client.next_edit())
        replies = [(await client.ask_next_edit())["result"]]
        while replies[-1].get("isIncomplete"):
            replies.append((await client.ask_next_edit())["result"])
        assert len(replies) > 1
        assert client.path_of(replies[-1]["edits"][0]).name == "cart.js"

"""`textDocument/copilotInlineEdit`, and what the log keeps of it."""

import json

import pytest

from tests.support.editor import URI, editor, position_at
from tests.support.model import Gate
from tests.support.process import run
from tests.support.serving import records_in, until

SOURCE = """\
def price(items):
    total = 0
    for item in items:
        total += item.price
    print("🦊", total)
    return total
"""
RENAMED = SOURCE.replace("total", "amount")


def begin_rename(client, source=SOURCE, uri=URI):
    client.open("python", source + "█", uri)
    client.replace("total", "amount")


def line_of(edit):
    return edit["range"]["start"]["line"]


async def logged(home, name, count):
    def found():
        events = [e["event"][name] for e in records_in(home / "events") if name in e["event"]]
        return len(events) >= count and events

    return await until(found)


async def outcomes(home, count):
    return [each["kind"] for each in await logged(home, "next_edit_outcome", count)]


async def test_the_reply_has_the_form_that_copilots_clients_read(client):
    begin_rename(client)
    edit = await client.next_edit()
    command = edit.pop("command")
    assert edit == {
        "text": "amount",
        "range": {"start": {"line": 3, "character": 8}, "end": {"line": 3, "character": 13}},
        "textDocument": {"uri": URI, "version": 2},
    }
    assert command["command"] in client.capabilities["executeCommandProvider"]["commands"]
    del command["title"]
    assert "error" not in await client.request("workspace/executeCommand", command)


@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
async def test_accepting_each_finishes_a_rename_and_is_counted(client, service, home, mark, ending):
    begin_rename(client, mark + SOURCE.replace("\n", ending))
    for _ in range(3):
        client.apply(await client.next_edit())
    assert await client.next_edit() is None
    assert client.text == mark + RENAMED.replace("\n", ending)
    assert b'next_edit_seconds_count{result="shown"} 3' in service.metrics.exposition()
    assert await outcomes(home, 3) == ["accepted"] * 3
    await logged(home, "next_edit", 4)
    report = json.loads(run("stats", "--json").stdout)
    assert report["next_edits"]["by_source"]["rename"]["accepted"] == 3
    assert (report["next_edits"]["proposed"], report["completions"]) == (3, 0)
    assert "rename" in run("stats").stdout


async def test_it_survives_typing_that_agrees_with_it(client, home):
    begin_rename(client)
    first = await client.next_edit()
    client.replace("total", "")
    for typed, key in enumerate("amount"):
        rest = await client.next_edit()
        assert (rest["text"], rest["command"]) == ("amount"[typed:], first["command"])
        client.insert(key)
    assert await outcomes(home, 1) == ["typed_through"]


async def test_other_typing_ends_it_and_the_next_fits_the_new_text(client, home):
    begin_rename(client)
    await client.next_edit()
    client.replace("def", "# Adds up.\ndef")
    assert line_of(await client.next_edit()) == 4
    assert await outcomes(home, 1) == ["ignored"]


async def test_a_dismissed_edit_does_not_return_even_when_its_line_moves(client, home):
    begin_rename(client, SOURCE.replace('    print("🦊", total)\n    return total\n', ""))
    edit = await client.next_edit()
    client.notify("ghostfill/dismissNextEdit", {"id": edit["command"]["arguments"][0]})
    assert await client.next_edit() is None
    client.replace("def", "# Adds up.\ndef")
    assert await client.next_edit() is None
    assert await outcomes(home, 1) == ["dismissed"]


async def test_an_undone_edit_does_not_return(client, home):
    begin_rename(client)
    client.apply(await client.next_edit())
    client.replace("amount +=", "total +=")
    edit = await client.next_edit()
    assert edit is None or line_of(edit) != 3
    assert (await outcomes(home, 2))[:2] == ["accepted", "undone"]


async def test_a_request_about_an_older_version_or_an_unknown_file_gets_an_empty_list(client):
    begin_rename(client)
    client.version -= 1
    assert await client.next_edit() is None
    client.version += 1
    assert await client.next_edit()
    client.uri = "file:///other"
    assert await client.next_edit() is None


def error_at(client, word, message):
    at = client.text.index(word)
    span = {"start": position_at(client.text, at), "end": position_at(client.text, at + len(word))}
    return [{"range": span, "message": message}]


async def test_ghost_text_goes_first_and_a_change_drops_the_request(client, model, home):
    client.open("python", "def f(tags: str):\n    return tags.lower()\n█")
    client.replace("str", "list")
    gate = Gate(model)
    asked = client.ask_next_edit(diagnostics=error_at(client, "lower", "no such attribute"))
    await until(gate.reached.is_set)
    client.cursor = len(client.text)
    client.insert("x = ")
    model.wishes = [client.text + "1"]
    ghost = client.ask()
    gate.open()
    assert (await asked)["result"] == {"edits": []}
    assert (await ghost)["result"]["items"][0]["insertText"] == "1"


async def test_the_editors_errors_are_used(client):
    client.open("python", "def pad(text, length):\n    size = lenght + 1\n    return text\n█")
    client.replace("return text", "return text[:size]")
    edit = await client.next_edit(diagnostics=error_at(client, "lenght", '"lenght" is not defined'))
    assert (edit["text"], line_of(edit)) == ("length", 1)


@pytest.mark.parametrize("change", [{"next_edit": False}, {"paused": True}])
async def test_the_daemons_switches(client, service, change):
    service.reconfigure(service.settings.model_copy(update=change))
    begin_rename(client)
    assert await client.next_edit() is None


async def test_the_editors_switch(service):
    async with editor(options={"nextEdit": False}) as client:
        await client.until_state("ready")
        begin_rename(client)
        assert await client.next_edit() is None
        client.notify(
            "workspace/didChangeConfiguration", {"settings": {"ghostfill": {"nextEdit": True}}}
        )
        assert await client.next_edit()


async def test_a_secret_is_redacted_in_the_log_and_a_secret_file_gets_nothing(client, home):
    begin_rename(client, SOURCE, "file:///project/.env")
    assert await client.next_edit() is None
    begin_rename(client, SOURCE + "password = 'fake-canary-123'\n")
    await client.next_edit()
    (record,) = await logged(home, "next_edit", 1)
    assert (record["source"], record["choices"][0]["text"]) == ("rename", "amount")
    assert "password" in record["segments"]["suffix"]
    assert "canary" not in str(record)


@pytest.fixture
def no_logged_code(home):
    (home / "config.toml").write_text("log_code = false\n")


async def test_without_logged_code_a_record_has_only_figures(no_logged_code, client, home):
    begin_rename(client)
    await client.next_edit()
    (record,) = await logged(home, "next_edit", 1)
    assert (record["source"], record["characters"], record["replaces"]) == ("rename", 6, 5)
    assert not any(word in json.dumps(record) for word in ("amount", "item"))


@pytest.mark.parametrize(
    "step", ["editors.offers.Offers.show_next_edit", "service.next_edits.predict"]
)
async def test_a_bug_costs_one_reply(client, monkeypatch, step):
    begin_rename(client)
    with monkeypatch.context() as patch:
        patch.setattr(f"ghostfill.daemon.{step}", lambda *_: 1 / 0)
        assert await client.next_edit() is None
    assert (await client.next_edit())["text"] == "amount"

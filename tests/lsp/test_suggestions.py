import pytest

from tests.support.editor import URI, editor, position_at
from tests.support.model import Gate
from tests.support.serving import completions_in, until


def span(line, start, end):
    return {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}


async def last_record(home, count):
    return (await until(lambda: completions_in(home / "events")[count - 1 :]))[-1]


async def test_ghost_text_and_the_menu_are_never_offered_together(client, model):
    assert "inlineCompletionProvider" in client.capabilities
    assert "completionProvider" not in client.capabilities
    model.wishes = ["print(total_price + 1)"]
    async with editor(capabilities={}) as plain:
        assert "inlineCompletionProvider" not in plain.capabilities
        plain.open("python", "print(tot█)\n")
        menu = (await plain.request("textDocument/completion", plain.place()))["result"]
    assert menu["items"][0]["textEdit"] == {"range": span(0, 6, 9), "newText": "total_price + 1"}
    assert menu["isIncomplete"]


@pytest.mark.parametrize(
    ("language", "marked", "says", "replaced"),
    [
        ("python", "print(█)\n", "a, b", span(0, 6, 6)),
        ("python", "if size(█)\n", "q) > 0:", span(0, 8, 9)),
        ("go", "func f() {\n\tif size(█)\n\t}\n}\n", "q) > 0 {", span(1, 9, 10)),
        ("python", "\x0c\u2028\nt = '🦊東京é' + █\n", "name", span(1, 14, 14)),
    ],
)
async def test_an_item_has_a_range_that_covers_what_it_runs_past(
    client, model, language, marked, says, replaced
):
    model.wishes = [marked.partition("█")[0] + says]
    client.open(language, marked)
    (item,) = await client.items()
    assert (item["insertText"], item["range"]) == (says, replaced)


async def test_utf8_positions_are_negotiated(service, model):
    model.wishes = ["if size('🦊', q) > 0:"]
    abilities = {
        "textDocument": {"inlineCompletion": {}},
        "general": {"positionEncodings": ["utf-8"]},
    }
    async with editor(abilities) as client:
        client.open("python", "if size('🦊', █)\n")
        place = client.place() | {"position": {"line": 0, "character": 16}}
        params = place | {"context": {"triggerKind": 2}}
        reply = await client.request("textDocument/inlineCompletion", params)
    assert reply["result"]["items"][0]["range"] == span(0, 16, 17)


async def test_a_crlf_buffer_gets_no_carriage_returns(client, model):
    model.wishes = ["def f():\n    a = 1\n    return a"]
    client.open("python", "def f():\r\n    █\r\n")
    assert await client.suggestions() == ["a = 1\n    return a"]


async def test_the_item_selected_in_the_widget_is_extended(client, model):
    model.wishes = ["names.filter(Boolean)", ("names.find(f)", 9)]
    client.open("typescript", "names.fi█\n")
    selected = {"range": span(0, 6, 8), "text": "filter"}
    (item,) = await client.items(selectedCompletionInfo=selected)
    assert (item["insertText"], item["range"]) == ("filter(Boolean)", selected["range"])


async def test_an_invoked_request_offers_three_different_suggestions(client, model):
    model.wishes = [("x = g(1)", 5), ("x = h(1)", 3), ("x = g(2)", 2)]
    client.open("python", "x = █\n")
    first, *others = await client.suggestions(invoked=True)
    assert (first, sorted(others)) == ("g(1)", ["g(2)", "h(1)"])


async def test_an_unsaved_buffer_is_read_from_the_editor(client, model, home):
    model.wishes = ["const n: number = 4;"]
    client.open("typescript", "const n: number = █", uri="untitled:Untitled-1")
    assert await client.suggestions() == ["4;"]
    assert (await last_record(home, 1))["constraint"] == "full"


async def test_earlier_cells_are_context_and_offsets_stay_in_the_cell(client, model):
    model.wishes = ["rate = 0.2\n\ntax = 50 * rate"]
    cells = {"a": ("python", "rate = 0.2"), "b": ("markdown", "# Tax"), "c": ("python", "tax = 50")}
    notebook = {"uri": "file:///n.ipynb", "notebookType": "jupyter-notebook", "version": 1}
    opened = {
        "notebookDocument": notebook
        | {"cells": [{"kind": 2, "document": f"cell:{n}"} for n in cells]},
        "cellTextDocuments": [
            {"uri": f"cell:{name}", "languageId": language, "version": 1, "text": text}
            for name, (language, text) in cells.items()
        ],
    }
    client.notify("notebookDocument/didOpen", opened)
    typed = {
        "document": {"uri": "cell:c", "version": 2},
        "changes": [{"range": span(0, 8, 8), "text": " * "}],
    }
    change = {"notebookDocument": notebook, "change": {"cells": {"textContent": [typed]}}}
    client.notify("notebookDocument/didChange", change)
    client.uri, client.text, client.cursor = "cell:c", "tax = 50 * ", 11
    (item,) = await client.items()
    assert (item["insertText"], item["range"]) == ("rate", span(0, 11, 11))


async def test_an_edit_ends_the_request_before_it_with_nothing(client, model):
    model.wishes = ["a = 1", "a = bc"]
    gate = Gate(model)
    client.open("python", "a = █\n")
    stale = client.ask()
    await until(gate.reached.is_set)
    client.insert("b")
    assert (await stale)["result"] == {"items": []}
    gate.open()
    assert await client.suggestions() == ["c"]


async def test_a_cancelled_request_is_recorded(client, model, home, service):
    gate = Gate(model)
    client.open("python", "a = █\n")
    asked = client.ask()
    await until(gate.reached.is_set)
    client.notify("$/cancelRequest", {"id": client.last_id})
    assert (await asked)["error"]["code"] == -32800
    await until(lambda: all(each.cancellation.reason for each in service._running.values()))
    gate.open()
    assert (await last_record(home, 1))["silence"] == "cancelled"


async def test_work_starts_at_the_edit_and_is_recorded_once(no_idle_work, client, model, home):
    model.wishes = ["a = g(b)"]
    client.open("python", "a = g█\n")
    client.insert("(", closer=")")
    await until(lambda: any(each.endswith(b"g(b)") for each in model.answered))
    batches = list(model.batches)
    assert await client.suggestions() == ["b)"]
    assert model.batches[: len(batches)] == batches
    assert (await last_record(home, 1))["tokens"]["evaluated"] >= sum(batches)


async def test_a_resting_cursor_starts_work_too(client, model):
    client.open("python", "a = █\n")
    client.notify("ghostfill/cursor", {"uri": URI, "position": position_at(client.text, 4)})
    assert await until(lambda: model.batches)


async def test_tab_is_left_for_indenting(client, model, home):
    model.wishes = ["rows\n  .sort()\n"]
    client.open("javascript", "rows\n█.map(f)\n")
    assert await client.suggestions() == []
    assert (await last_record(home, 1))["silence"] == "ahead_of_code"
    assert model.batches == []


@pytest.mark.parametrize(
    ("settings", "config", "reason"),
    [
        ({"manualOnly": True}, "manual_only = true", "manual_only"),
        ({"paused": True}, "paused = true", "paused"),
        ({"disabledLanguages": ["python"]}, 'disabled_languages = ["python"]', "language_disabled"),
    ],
)
@pytest.mark.parametrize("source", ["editor", "file"])
async def test_what_is_switched_off_runs_no_model_and_logs_no_code(
    client, service, model, home, settings, config, reason, source
):
    if source == "editor":
        client.notify("workspace/didChangeConfiguration", {"settings": {"ghostfill": settings}})
    else:
        earlier = service.settings
        (home / "config.toml").write_text(config)
        await until(lambda: service.settings != earlier)
    model.wishes = ["total_price = total + 1"]
    client.open("python", "█\n")
    for key in "total_price = total ":
        client.insert(key)
        assert await client.suggestions() == []
    record = await last_record(home, 20)
    assert (record["silence"], record["segments"]["prefix"], model.batches) == (reason, "", [])
    assert await client.suggestions(invoked=True) == (["+ 1"] if reason == "manual_only" else [])


@pytest.mark.parametrize("config", ["low_power = true", "debounce_ms = 10000"])
async def test_a_quiet_setting_leaves_an_edit_alone(client, service, model, home, config):
    earlier = service.settings
    (home / "config.toml").write_text(config)
    await until(lambda: service.settings != earlier)
    client.open("python", "a = █\n")
    client.insert("b")
    # Messages are handled in order, so by this answer the edit has been seen.
    client.open("javascript", "█", uri="file:///other")
    await client.ask(invoked=True)
    record = await last_record(home, 1)
    assert sum(model.batches) == record["tokens"]["evaluated"]

"""Other projects' clients, each with its own messages and its own way to apply a suggestion."""

import asyncio

import pytest

from tests.support.clients import (
    CLIENTS,
    CopilotLua,
    Emacs,
    Lsp4ij,
    QtCreator,
    Sublime,
    Vim,
    connected,
)
from tests.support.editor import editor
from tests.support.serving import completions_in, records_in, until

URI = "file:///project/main.py"
# The text, what the model says, and the text after an accept.
CASES = [
    ("x = █\n", "f(a)", "x = f(a)\n"),
    ("print(█)\n", "len(str(x))", "print(len(str(x)))\n"),
    ("t = f('🦊東京é', █)\n", "g(name)", "t = f('🦊東京é', g(name))\n"),
    ("t = ['é', █, 'è']\n", "name", "t = ['é', name, 'è']\n"),
    ("def f():\n    █\n", "a = 1\n    return a", "def f():\n    a = 1\n    return a\n"),
]


async def accepted(client, model, marked, says):
    model.wishes = [marked.partition("█")[0] + says]
    client.open("python", marked, URI)
    await client.take(await client.suggest())
    return client.text


async def feedback(client, home):
    """A last request shows that the daemon has handled all before it."""
    await client.suggest()
    client.open("python", "the_end█", "file:///last.py")
    await client.suggest()
    await until(lambda: "the_end" in str(records_in(home / "events")))
    events = [each for record in records_in(home / "events") for each in record["event"].items()]
    kinds = ("select", "typed_through")
    return [(name, e.get("kind"), e["characters"]) for name, e in events if name in kinds]


@pytest.mark.parametrize("kind", CLIENTS.values())
async def test_each_client_ends_with_the_right_text_and_its_accepts_count(
    service, model, home, kind
):
    async with connected(kind) as client:
        assert "completionProvider" not in client.capabilities
        assert client.capabilities["positionEncoding"] == "utf-16"
        for marked, says, expected in CASES:
            assert await accepted(client, model, marked, says) == expected
            await client.suggest()
        assert await feedback(client, home) == [("select", None, len(e[1])) for e in CASES]
        past = await accepted(client, model, "if size(█)\n", "queue) > 0:")
        assert past == ("if size(queue)\n" if kind is Lsp4ij else "if size(queue) > 0:\n")
    records = completions_in(home / "events")
    assert {(each["language"], each["trigger"]) for each in records if each["characters"]} == {
        ("python", "automatic")
    }


async def test_each_client_is_named_and_needs_no_account(service, home):
    async with connected(Emacs) as emacs, connected(Sublime) as sublime, connected(QtCreator) as qt:
        for client in (emacs, sublime, qt):
            client.open("python", "x = █", URI)
            await client.suggest()
        assert await emacs.call("signOut", {}) == {"status": "NotSignedIn"}
        assert await emacs.call("checkStatus", None) == {
            "status": "OK",
            "user": "ghostfill (local)",
        }
        assert (await emacs.call("signInInitiate", {"dummy": 1}))["status"] == "AlreadySignedIn"
        assert "user" not in await sublime.call("signInInitiate", {})
        assert await emacs.call("copilot/models", {}) == []
        assert await emacs.call("notifyRejected", {"uuids": ["a"]}) == "OK"
        assert (await emacs.request("conversation/create", {}))["error"]["code"] == -32601
    names = {each["user_agent"] for each in completions_in(home / "events")}
    assert names == {"Emacs", "Sublime Text", "Qt Creator"}


async def test_the_status_tells_why_nothing_comes(service, home):
    async with connected(Emacs) as client:
        client.open("dotenv", "KEY=█", "file:///project/.env")
        await client.suggest()
        assert client.heard("didChangeStatus")[-1]["kind"] == "Inactive"
        (home / "config.toml").write_text("modle = 1\n")
        await until(lambda: client.heard("didChangeStatus")[-1]["kind"] == "Warning")
        assert "modle" in (await until(lambda: client.heard("statusNotification")[-1]))["message"]


async def test_a_resent_file_keeps_the_early_work_and_fast_typing_is_no_accept(
    service, model, home
):
    model.wishes = ["x = total_price + tax"]
    async with connected(Vim) as client:
        client.open("python", "x =█\ny = 2\n", URI)
        await client.call("checkStatus", {})
        await until(lambda: client.heard("didChangeStatus"))
        client.insert(" ")
        client.resend()
        await until(lambda: any(each.endswith(b"+ tax") for each in model.answered))
        evaluated = len([each for each in model.answered if each.endswith(b"x = total")])
        item = await client.suggest()
        assert len([each for each in model.answered if each.endswith(b"x = total")]) == evaluated
        client.insert("total")
        assert (await client.suggest())["insertText"] == "_price + tax"
        part = {"item": item, "acceptedLength": 6}
        client.notify("textDocument/didPartiallyAcceptCompletion", part)
        client.insert("_price")
        assert await feedback(client, home) == [("select", "line", 6)]
    assert [each["cached"] for each in completions_in(home / "events")][1:3] == [True, True]


async def test_a_file_that_is_resent_unchanged_cancels_no_request(service, model):
    model.wishes = ["x = total"]
    async with connected(Vim) as client:
        client.open("python", "x = █\n", URI)
        asked = client.ask()
        client.resend()
        assert (await asked)["result"]["items"]


async def test_cycling_is_asked_for_only_where_a_key_brings_it(service, model):
    model.wishes = [("x = g(1)", 5), ("x = h(1)", 4), ("x = k(2)", 4)]
    for kind, count in ((CopilotLua, 3), (QtCreator, 0)):
        async with connected(kind) as client:
            client.open("python", "x = █\n", URI)
            assert (len(await client.completions("getCompletionsCycling")) > 1) == (count > 1)


async def test_a_whole_line_is_never_made_from_an_older_text(service, model):
    model.wishes = ["x = total_price"]
    async with connected(Sublime) as client:
        client.open("python", "x = █\n", URI)
        document = client.document() | {"source": "x = t  # new\n"}
        document["position"]["character"] += 1
        asked = client.request("getCompletionsCycling", {"doc": document})
        await asyncio.sleep(0.05)
        client.insert("t", closer="  # new")
        assert (await asked)["result"]["completions"][0]["text"] == "x = total_price  # new"
        reply = await client.call("getCompletions", {"doc": document | {"source": "other"}})
        assert reply == {"completions": []}


async def test_emacs_takes_a_next_edit_and_tells_it_by_a_notification(service, home):
    async with connected(Emacs) as client:
        client.open("python", "█def f(total):\n    return total + 1\n", URI)
        await client.suggest()
        client.replace("total", "amount")
        edit = await client.next_edit()
        client.apply(edit)
        client.notify("workspace/executeCommand", edit["command"])
        assert client.text == "def f(amount):\n    return amount + 1\n"
        await until(lambda: "'kind': 'accepted'" in str(records_in(home / "events")))


async def test_the_editors_indentation_is_used(service, model):
    model.wishes = ["if a:\n    b = 1"]
    async with connected(Emacs) as client:
        client.open("python", "if █\n", URI)
        params = client.place() | {"formattingOptions": {"tabSize": 2, "insertSpaces": True}}
        reply = await client.call("textDocument/inlineCompletion", params)
        assert reply["items"][0]["insertText"] == "a:\n  b = 1"


async def test_a_null_capability_means_ghost_text(service):
    async with editor({"textDocument": {"inlineCompletion": None}}) as client:
        assert "inlineCompletionProvider" in client.capabilities
        assert "completionProvider" not in client.capabilities

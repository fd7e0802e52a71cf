"""What the user does with a suggestion reaches the events log."""

import pytest

from tests.support.serving import records_in, until


@pytest.fixture
async def item(client, model):
    model.wishes = ["x = total + g(a)"]
    client.open("python", "x = █\n")
    (shown,) = await client.items()
    return shown


async def feedback(client, home, item):
    """Each event about `item`. A last request shows that the daemon has handled all before it."""
    client.notify("textDocument/didClose", {"textDocument": {"uri": client.uri}})
    client.open("python", "the_end█", uri="file:///last")
    await client.ask()
    await until(lambda: "the_end" in str(records_in(home / "events")))
    events = [each for record in records_in(home / "events") for each in record["event"].items()]
    return [
        (name, fields.get("kind"), fields.get("characters"))
        for name, fields in events
        if name != "completion" and fields["completion_id"] == item["command"]["arguments"][0]
    ]


async def test_an_accept_is_recorded_once(client, home, item):
    await client.accept(item)
    assert await feedback(client, home, item) == [("view", None, None), ("select", None, 12)]


async def test_a_word_accept_and_the_rest(client, home, item):
    client.insert("total")
    (rest,) = await client.items()
    assert rest["insertText"] == " + g(a)"
    await client.accept(rest)
    assert (await feedback(client, home, item))[1:] == [("select", "line", 5), ("select", None, 7)]


async def test_typing_through_with_auto_closing(client, home, item, model):
    for key in "total + g(a)":
        client.insert(key, replaces=key == ")", closer=")" if key == "(" else "")
        await client.ask()
    await until(lambda: "typed_through" in str(records_in(home / "events")))
    assert (await feedback(client, home, item))[1:] == [("typed_through", None, 12)]


async def test_accepting_the_last_character_is_an_accept(client, home, item):
    for key in "total + g(a":
        client.insert(key)
    await client.accept(item | {"insertText": ")"})
    assert (await feedback(client, home, item))[1:] == [("select", None, 1)]


async def test_typing_something_else_dismisses(client, home, item):
    for key in "tox":
        client.insert(key)
    assert (await feedback(client, home, item))[1:] == [("dismiss", None, 2)]

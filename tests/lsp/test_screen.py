"""Reading what is on an editor's screen, ahead of a jump there."""

import pytest

from ghostfill.daemon.editors import screen
from tests.support.editor import URI
from tests.support.serving import completions_in, until

LINES = [f"value_{number} = g({number})\n" for number in range(300)]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(screen, "_SCROLLING_S", 0)
    monkeypatch.setattr(screen, "_TYPING_S", 0)


async def scroll(client, model, first, last):
    client.notify("ghostfill/screen", {"uri": URI, "firstLine": first, "lastLine": last})
    await until(lambda: any(each.endswith(LINES[last].encode()) for each in model.answered))


async def first_key(client, model, home, line):
    """What the model had to read for Enter and a letter at the end of that line."""
    client.cursor = len("".join(LINES[: line + 1])) - 1
    model.wishes = ["".join(LINES[: line + 1]) + "total = 1\n"]
    client.insert("\nt")
    assert await client.suggestions() == ["otal = 1"]
    (record,) = await until(lambda: completions_in(home / "events"))
    return record


@pytest.mark.parametrize("line", [100, 117, 130])
async def test_a_key_anywhere_on_the_screen_reads_little(whole_log, client, model, home, line):
    client.open("python", "█" + "".join(LINES))
    await scroll(client, model, 100, 130)
    record = await first_key(client, model, home, line)
    assert record["tokens"]["prompt"] - record["tokens"]["reused"] < 24
    assert LINES[94] in record["prompt"]
    assert LINES[line + 1][:8] in record["prompt"].partition(LINES[line])[2]


@pytest.mark.parametrize("line", [40, 200])
async def test_a_key_elsewhere_gets_the_small_window(client, model, home, line):
    client.open("python", "█" + "".join(LINES))
    await scroll(client, model, 100, 130)
    assert (await first_key(client, model, home, line))["tokens"]["prompt"] < 100


async def test_a_short_scroll_reads_only_the_new_lines(client, model):
    client.open("python", "█" + "".join(LINES))
    await scroll(client, model, 110, 140)
    read = sum(model.batches)
    await scroll(client, model, 113, 143)
    assert sum(model.batches) - read < read / 8


async def test_an_edit_has_the_screen_read_again(client, model):
    client.open("python", "█" + "".join(LINES))
    await scroll(client, model, 0, 30)
    client.replace("value_3 =", "other_3 =")
    last = LINES[30].encode()
    assert await until(lambda: any(b"other_3" in e and e.endswith(last) for e in model.answered))


@pytest.mark.parametrize("reason", ["low_power", "battery_saver", "manual_only", "busy", "secret"])
async def test_some_screens_are_left_unread(service, client, model, monkeypatch, reason):
    uri, tries = "file:///project/.env" if reason == "secret" else URI, []
    model.is_machine_busy = reason == "busy"
    if hasattr(service.settings, reason):
        service.reconfigure(service.settings.model_copy(update={reason: True}))
    read_screen = service.read_screen
    monkeypatch.setattr(service, "read_screen", lambda *e: tries.append(read_screen(*e)))
    client.open("python", "█" + "".join(LINES), uri)
    client.notify("ghostfill/screen", {"uri": uri, "firstLine": 0, "lastLine": 30})
    await until(lambda: tries and not [*service.host.model.pipeline._completer._prefetches])
    assert model.batches == []

"""What a pause is used for, and how that work gives way to a request."""

import asyncio
import threading

import pytest

from ghostfill.engine.model.backend import ModelError
from tests.support.model import ScriptedModel
from tests.support.serving import complete, completions_in, serving, until
from tests.support.wire import logged

FILE = "".join(f"value_{number} = g({number})\n" for number in range(300))


@pytest.fixture
def model():
    return ScriptedModel(FILE + "a = g(1)\n", (FILE + "a = h(2)\n", 0.5))


async def typing(client, typed):
    return await complete(client, "python", f"{FILE}{typed}█\n{FILE}", trigger="automatic")


async def until_idle_work_is_over(client):
    await asyncio.gather(*client.service.host.model.pipeline._completer._prefetches)


def hold_idle_work(model, size):
    """Stops the model inside the first batch of `size` tokens. Only an idle job makes those."""
    reached, opened, evaluate = threading.Event(), threading.Event(), model.evaluate
    results = []

    def held(spans, *, may_interrupt):
        is_first = len(spans[0].tokens) == size and not spans[0].outputs and not reached.is_set()
        if is_first:
            reached.set()
            assert opened.wait(30)
        rows = evaluate(spans, may_interrupt=may_interrupt)
        results.extend([rows] * is_first)
        return rows

    model.evaluate = held
    return reached, opened, results


async def test_an_answer_from_a_small_window_is_not_cached_as_final(model, tmp_path):
    async with serving(model, tmp_path) as client:
        await typing(client, "a = ")
        await until(lambda: any(len(e) > 700 and e.endswith(b"h(2)\n") for e in model.answered))
        for _ in range(2):
            await typing(client, "a = ")
    first, second, third = completions_in(tmp_path)
    assert first["tokens"]["prompt"] < 100 < 500 < second["tokens"]["prompt"]
    assert (second["cached"], third["cached"]) == (False, True)


async def test_a_pause_reads_each_larger_window_and_then_rests(model, tmp_path):
    async with serving(model, tmp_path) as client:
        await typing(client, "a = ")
        await until_idle_work_is_over(client)
        sizes = [len(each) for each in model.answered if each.endswith(b"a =")]
        assert len(sizes) == 3
        assert sizes == sorted(sizes)
        batches = len(model.batches)
        await typing(client, "a = ")
        await until_idle_work_is_over(client)
        assert len(model.batches) == batches


async def test_look_ahead_takes_the_likeliest_paths_within_its_steps(model, tmp_path):
    model.wishes = [(f"x = {digit}23456789", 0.5**digit) for digit in range(1, 10)]
    async with serving(model, tmp_path) as client:
        await complete(client, "python", "x = █", trigger="automatic", max_tokens=0)
        await until_idle_work_is_over(client)
    assert b"x = 123456789" in model.answered
    assert b"x = 223456789" in model.answered
    assert not any(each.startswith(b"x = 623") for each in model.answered)


async def test_look_ahead_goes_by_the_chances_given_what_was_typed(model, tmp_path):
    model.wishes = ["x = 1", ("x = z23456789", 1e-4)]
    async with serving(model, tmp_path) as client:
        await complete(client, "python", "x = z█", trigger="automatic", max_tokens=0)
        await until_idle_work_is_over(client)
    assert b"x = z23456789" in model.answered


@pytest.mark.parametrize("reason", ["battery", "busy"])
async def test_on_battery_or_a_busy_machine_pauses_are_used_sparingly(model, tmp_path, reason):
    model.wishes = [FILE + "a = g(1)\n", (FILE + "a = h(2)\n", 0.1)]
    model.is_machine_busy = reason == "busy"
    async with serving(model, tmp_path) as client:
        client.service.note_battery(reason == "battery")
        await typing(client, "a = ")
        await until_idle_work_is_over(client)
        assert 200 < max(map(len, model.answered)) < 700
        assert not any(each.endswith(b"h(2)") for each in model.answered)
        await typing(client, "a = g(1)\n" * 20)
        await until_idle_work_is_over(client)
        assert max(map(len, model.answered)) > 700


@pytest.mark.parametrize("size", [8, 10])
async def test_a_request_interrupts_an_idle_batch(model, tmp_path, size):
    reached, opened, results = hold_idle_work(model, size)
    async with serving(model, tmp_path) as client:
        await typing(client, "a = ")
        await until(reached.is_set)
        request = asyncio.create_task(typing(client, "a = h"))
        await until(lambda: model.is_interrupted)
        opened.set()
        assert await request == "(2)"
    assert results == [None]
    assert completions_in(tmp_path)[1]["tokens"]["prompt"] < 100


async def test_idle_work_gives_way_before_a_requests_body_has_come(model, tmp_path):
    reached, opened, results = hold_idle_work(model, 10)
    may_end = asyncio.Event()

    async def slow_body():
        yield b'{"prompt": '
        await may_end.wait()
        yield b'"a"}'

    async with serving(model, tmp_path) as client:
        await typing(client, "a = ")
        await until(reached.is_set)
        request = asyncio.ensure_future(client.post("/v1/completions", data=slow_body()))
        await until(lambda: model.is_interrupted)
        opened.set()
        # A client that stalls holds it up only for a moment.
        await until_idle_work_is_over(client)
        assert any(len(each) > 700 for each in model.answered)
        may_end.set()
        assert (await request).status == 200
    assert results == [None]


async def test_low_power_leaves_the_pauses_alone(model, tmp_path):
    async with serving(model, tmp_path, low_power=True) as client:
        await typing(client, "a = ")
        await until_idle_work_is_over(client)
        (record,) = await logged(client)
    assert sum(model.batches) == record["tokens"]["evaluated"] > 200


@pytest.mark.parametrize("error", [ModelError("Decoding failed"), KeyError("a bug")])
async def test_a_failure_of_idle_work_is_logged_and_counted(
    model, tmp_path, caplog, monkeypatch, error
):
    def fail(*_):
        raise error

    monkeypatch.setattr("ghostfill.engine.local.prefetcher.look_ahead", fail)
    async with serving(model, tmp_path) as client, asyncio.timeout(20):
        assert await typing(client, "a = ") == "g(1)"
        await until(lambda: "Preparing for the next keystroke failed" in caplog.text)
        metrics = await (await client.get("/metrics")).text()
    assert error.args[0] in caplog.text
    assert "ghostfill_idle_failures_total 1.0" in metrics

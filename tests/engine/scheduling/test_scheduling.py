"""One thread owns the model, reuses its state, and drops stale work within a chunk."""

import asyncio
import threading

import numpy as np
import pytest

from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.scheduling.scheduler import Scheduler
from tests.support.model import Gate, ScriptedModel
from tests.support.serving import body, complete, completions_in, records_in, serving, until
from tests.support.wire import text

LONG_FILE = "".join(f"value_{number} = g({number})\n" for number in range(2000))


async def test_concurrent_clients_get_their_own_answers_from_one_thread(tmp_path):
    model = ScriptedModel("a = [1, 2]", ("b = {3: 4}", 1))
    gate = Gate(model)
    async with serving(model, tmp_path) as client:
        both = asyncio.gather(
            complete(client, "python", "a = [█]"), complete(client, "python", "b = {█}")
        )
        await until(gate.reached.is_set)
        assert (await client.get("/v1/health")).status == 200
        gate.open()
        assert await both == ["1, 2", "3: 4"]
    assert model.is_closed
    assert len(model.threads) == 1
    assert threading.main_thread() not in model.threads


async def test_a_disconnect_stops_the_prompt_within_a_chunk(tmp_path):
    model = ScriptedModel("b = 2")
    gate = Gate(model)
    async with serving(model, tmp_path) as client:
        stale = asyncio.create_task(complete(client, "python", LONG_FILE + "a = █"))
        await until(gate.reached.is_set)
        stale.cancel()
        await until(lambda: not client.server.handler.connections)
        await asyncio.sleep(0)
        gate.open()
        # A request that came sooner would interrupt the chunk.
        await until(lambda: model.batches)
        assert await complete(client, "python", "b = █") == "2"
    cancelled, _ = completions_in(tmp_path)
    assert cancelled["silence"] == "cancelled"
    assert cancelled["tokens"]["evaluated"] == model.batches[0] < cancelled["tokens"]["prompt"] / 2


async def test_the_newest_request_for_a_document_wins(tmp_path):
    model = ScriptedModel(LONG_FILE + "ab = 2")
    gate = Gate(model)
    async with serving(model, tmp_path) as client:
        stale = asyncio.create_task(complete(client, "python", LONG_FILE + "a█", "f.py"))
        await until(gate.reached.is_set)
        fresh = asyncio.create_task(complete(client, "python", LONG_FILE + "ab█", "f.py"))
        await until(lambda: client.server.handler.requests_count == 2)
        await client.get("/v1/health")
        gate.open()
        assert (await stale, await fresh) == ("", " = 2")
    superseded, _ = completions_in(tmp_path)
    assert superseded["silence"] == "superseded"
    assert superseded["tokens"]["evaluated"] == 0


async def test_a_keystroke_evaluates_a_few_tokens(no_idle_work, tmp_path):
    lines = "total = sum(a)\nprint(total)"
    model = ScriptedModel()
    async with serving(model, tmp_path) as client:
        for typed in range(len(lines)):
            closer = ")" * (lines[:typed].count("(") - lines[:typed].count(")"))
            marked = f"{LONG_FILE}{lines[:typed]}█{closer}\n{LONG_FILE}"
            await complete(client, "python", marked, trigger="automatic")
    first, *later = (record["tokens"] for record in completions_in(tmp_path))
    assert first["evaluated"] > 100
    assert max(tokens["evaluated"] for tokens in later) <= 4


async def test_nothing_cached_passes_between_callers(tmp_path):
    async with serving(ScriptedModel("a = 1"), tmp_path) as client:
        for user in ("first", "first", "second"):
            assert await complete(client, "python", "a = █", user=user) == "1"
    _, repeat, other = completions_in(tmp_path)
    assert repeat["cached"]
    assert (other["cached"], other["tokens"]["reused"]) == (False, 0)


def _fail():
    raise ModelError("Decoding failed with status 1")


async def test_a_failed_step_costs_one_request(tmp_path, monkeypatch):
    model = ScriptedModel("a = 1", "b = 2")
    async with serving(model, tmp_path) as client:
        with monkeypatch.context() as patch:
            patch.setattr(model, "before_evaluating", _fail)
            reply = await client.post("/v1/completions", json=body("python", "a = █"))
        assert reply.status == 500
        assert "status 1" in (await reply.json())["error"]["message"]
        assert await complete(client, "python", "a = █") == "1"
    assert [record["stop"] for record in completions_in(tmp_path)] == ["failed", "end_token"]


@pytest.mark.parametrize(
    ("logits", "silence", "cause"),
    [
        (lambda size: np.full(size, np.nan), "garbage", "not a number"),
        (lambda size: np.eye(size)[ord("!")] * 50, "garbage", "repeats one token"),
        (lambda size: np.eye(size)[ord("G")] * 50, "loop", ""),
    ],
)
async def test_garbage_is_an_empty_answer_with_a_reason(tmp_path, logits, silence, cause):
    model = ScriptedModel("b = 2")
    async with serving(model, tmp_path) as client:
        model.logits = lambda: logits(len(model.vocabulary)).astype(np.float32)
        assert await complete(client, "python", "a = 1  # █") == ""
        del model.logits
        assert await complete(client, "python", "b = █") == "2"
    record, _ = completions_in(tmp_path)
    assert record["silence"] == silence
    assert cause in (record["error"] or "")


async def test_a_token_for_each_digit_is_no_garbage(tmp_path):
    model = ScriptedModel(f'null = "{"0" * 40}"')
    assert len(model.vocabulary.encode(b"0" * 40)) == 40
    async with serving(model, tmp_path) as client:
        assert await complete(client, "python", 'null = "█"\n') == "0" * 40


async def test_one_callers_crowd_does_not_keep_another_waiting(tmp_path, monkeypatch):
    submitted, submit = [], Scheduler.submit
    monkeypatch.setattr(Scheduler, "submit", lambda *each: submit(*each) or submitted.append(1))
    model = ScriptedModel()
    model.logits = lambda: np.eye(len(model.vocabulary), dtype=np.float32)[ord("a")] * 50
    gate = Gate(model)
    async with serving(model, tmp_path) as client:
        crowd = asyncio.gather(
            *(text(client, prompt=f"{n}", user="crowd", max_tokens=40) for n in range(24))
        )
        await until(lambda: len(submitted) == 24)
        other = asyncio.create_task(text(client, prompt="?", user="other", max_tokens=2))
        await until(lambda: len(submitted) == 25)
        gate.open()
        await asyncio.gather(other, crowd)
    assert records_in(tmp_path)[0]["user"] == "other"


async def test_a_long_request_gives_way_to_a_keystroke_and_is_not_starved(tmp_path, monkeypatch):
    submitted, submit = [], Scheduler.submit
    monkeypatch.setattr(Scheduler, "submit", lambda *each: submit(*each) or submitted.append(1))
    model, widths = ScriptedModel("b = [1, 2, 3, 4, 5, 6, 7, 8, 9]"), []
    gate, evaluate = Gate(model), model.evaluate
    model.evaluate = lambda spans, **how: widths.append(len(spans)) or evaluate(spans, **how)
    async with serving(model, tmp_path) as client:
        long = asyncio.create_task(complete(client, "python", LONG_FILE + "█", user="long"))
        await until(gate.reached.is_set)
        key = asyncio.create_task(complete(client, "python", "b = █", trigger="automatic"))
        await until(lambda: len(submitted) == 2)
        gate.open()
        await asyncio.gather(long, key)
    # The first batch is the long request's own, which the keystroke interrupts.
    assert widths[:11] == [1, *[1, 1, 1, 1, 2] * 2]
    assert model.batches[0] < 10

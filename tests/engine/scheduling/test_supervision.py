"""The model's thread does nothing slow but run the model, and a crash of it is survived."""

import asyncio
import threading

import pytest

from ghostfill.daemon.models import host
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.model.backend import DeviceError
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.scheduler import Scheduler
from ghostfill.grammars.parsing.syntax import SyntaxCheck
from tests.support.model import Gate, ScriptedModel
from tests.support.serving import body, complete, serving, until
from tests.support.wire import refusal, streamed, text


def break_truncate(model):
    """The scheduler calls it outside any job and any batch."""

    def fail(*_):
        raise RuntimeError("the KV cache is gone")

    model.truncate = fail


async def test_a_crash_fails_the_waiting_requests_with_its_cause_and_the_model_is_reloaded(
    tmp_path,
):
    model = ScriptedModel("a = 1")
    gate, model.interrupt = Gate(model), lambda: None
    async with serving(model, tmp_path) as client, asyncio.timeout(20):
        running = asyncio.create_task(text(client, prompt="a", max_tokens=1))
        await until(gate.reached.is_set)
        waiting = [
            refusal(client, "/v1/completions", 500, **body("python", "a = █", user=e)) for e in "ab"
        ]
        waiting = asyncio.gather(*waiting)
        await until(lambda: len(client.service._running) == 3)
        break_truncate(model)
        model.close = lambda: vars(model).pop("truncate", None)
        gate.open()
        await running
        assert ["RuntimeError: the KV cache is gone" in each for each in await waiting] == [
            True
        ] * 2
        await until(lambda: len(model.threads) == 2 and "truncate" not in vars(model))
        assert await complete(client, "python", "a = █") == "1"
        assert client.service.status.problem is None


async def test_a_model_that_keeps_crashing_is_not_reloaded_at_every_key(tmp_path, monkeypatch):
    model = ScriptedModel("a = 1")
    break_truncate(model)
    async with serving(model, tmp_path) as client, asyncio.timeout(20):
        for status in (500, 500, 503):
            cause = await refusal(client, "/v1/completions", status, **body("python", "a = █"))
            assert "the KV cache is gone" in cause
        assert (client.service.status.state, len(model.threads)) == ("failed", 2)
        del model.truncate
        monkeypatch.setattr(host, "_RETRY_S", 0)
        assert await complete(client, "python", "a = █") == "1"


@pytest.mark.parametrize("is_streamed", [False, True])
async def test_a_slow_syntax_check_holds_up_nobody_else(tmp_path, monkeypatch, is_streamed):
    reached, released, judge = threading.Event(), threading.Event(), SyntaxCheck.judge

    def slow_judge(check, generated, replaces=0):
        if b"slow" in generated:
            reached.set()
            assert released.wait(20)
        return judge(check, generated, replaces)

    monkeypatch.setattr(SyntaxCheck, "judge", slow_judge)
    lines = "slow()\n    g()" if is_streamed else "slow()"
    async with serving(ScriptedModel(f"def f():\n    {lines}", ("b = 2", 1)), tmp_path) as client:
        gap = {"prompt": "def f():\n    ", "suffix": "\n", "language": "python"}
        slow = asyncio.create_task((streamed if is_streamed else text)(client, **gap))
        await until(reached.is_set)
        assert await complete(client, "python", "b = █", user="other") == "2"
        assert not slow.done()
        released.set()
        assert "".join(await slow) == lines


async def test_a_gpu_that_fails_while_serving_is_opened_again(tmp_path):
    def fail():
        model.before_evaluating = lambda: None
        raise DeviceError("Insufficient Memory")

    model = ScriptedModel("a = 1")
    model.before_evaluating = fail
    async with serving(model, tmp_path) as client, asyncio.timeout(20):
        told = await refusal(client, "/v1/completions", 500, **body("python", "a = █"))
        assert "Insufficient Memory" in told
        await until(lambda: len(model.threads) == 2)
        assert await complete(client, "python", "a = █") == "1"


async def test_a_job_that_is_cancelled_while_idle_work_is_held_back_ends_once():
    scheduler = Scheduler(ScriptedModel().load)
    await scheduler.until_loaded()
    scheduler.delay_idle_jobs(3600)
    held, *cancelled = (
        Job("", lambda _: iter(()), CancellationToken(), is_idle=True) for _ in "abc"
    )
    scheduler.submit(held)
    for job in cancelled:
        job.cancellation.cancel()
        scheduler.submit(job)
        await asyncio.wrap_future(job.done)
    assert [(job.aborted, job.error) for job in cancelled] == [("cancelled", None)] * 2
    assert not held.done.done()
    await scheduler.close()

"""Second tries at an invoked completion."""

import asyncio
import threading

from tests.support.model import ScriptedModel
from tests.support.serving import complete, completions_in, serving, until
from tests.support.wire import logged


class ThrownByHalfAWord(ScriptedModel):
    def logits(self):
        is_thrown = self.vocabulary.decode(self.tokens).startswith(b"ls)")
        self.wishes = ["a = g(v" if is_thrown else "a = g(vowels)"]
        return super().logits()


async def test_the_model_is_also_asked_without_the_rest_of_the_line(tmp_path):
    async with serving(ThrownByHalfAWord(), tmp_path) as client:
        assert await complete(client, "python", "a = g(v█ls)\n") == "owe"


async def test_a_request_that_is_cancelled_while_it_is_scored_caches_nothing(tmp_path):
    model, marked = ScriptedModel(("a = g(1) + b", 1), ("a = h(2) + b", 0.9)), "a = █ + b\n"
    reached, opened, evaluate = threading.Event(), threading.Event(), model.evaluate

    def held(spans, **options):
        # Only the texts that are scored start without a marker.
        if spans[0].position == 0 and model.vocabulary.pieces[spans[0].tokens[0]]:
            reached.set()
            assert opened.wait(30)
        return evaluate(spans, **options)

    model.evaluate = held
    async with serving(model, tmp_path) as client:
        abandoned = asyncio.create_task(complete(client, "python", marked))
        await until(reached.is_set)
        abandoned.cancel()
        await until(
            lambda: all(each.cancellation.reason for each in client.service._running.values())
        )
        opened.set()
        await logged(client)
        assert await complete(client, "python", marked) == "g(1)"
    cancelled, repeated = completions_in(tmp_path)
    assert (cancelled["silence"], repeated["cached"]) == ("cancelled", False)

"""However a model remembers its prompt, reused state gives the logits of a fresh read."""

import random
import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from ghostfill.engine.local.generator import LocalGenerator, PromptOptions
from ghostfill.engine.model.backend import Span
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.native import llama_cpp
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString, unpack
from ghostfill.engine.scheduling.kv import Batch, KvState
from ghostfill.engine.scheduling.scheduler import Scheduler
from tests.support.device import DEVICE
from tests.support.serving import complete, completions_in, serving
from tests.support.tiny_models import KINDS, write_tiny_model


class Reader:
    def __init__(self, backend, reference):
        self.backend, self.kv, self._reference = backend, KvState(backend), reference
        self._rng = random.Random(0)

    def tokens(self, count):
        return tuple(self._rng.choices(range(3, 259), k=count))

    def step(self, *wanted, may_interrupt=False):
        batch = Batch()
        for each in wanted:
            self.kv.add(batch, "", each, 128)
        return self.kv.run(batch, may_interrupt=may_interrupt)

    def check(self, *wanted):
        unread = list(wanted)
        for _ in range(100):
            for each in [e for e in unread if self.kv.knows("", e)]:
                assert np.abs(self.kv.known("", each).whole_row() - self._fresh(each)).max() < 0.02
                unread.remove(each)
            if not unread:
                return
            self.step(*unread)
        pytest.fail("Reading makes no progress.")

    def _fresh(self, string):
        self._reference.truncate(0, 0)
        span = Span(0, 0, unpack(string.text), 1)
        return Scores.of_logits(*self._reference.evaluate([span], may_interrupt=False)).whole_row()


@pytest.fixture(params=KINDS)
def reader(request, tmp_path):
    path = write_tiny_model(request.param, tmp_path / "tiny.gguf")
    with (
        closing(LlamaBackend(path, DEVICE, 1, 1024)) as backend,
        closing(LlamaBackend(path, DEVICE, 1, 1024)) as reference,
    ):
        yield Reader(backend, reference)


def test_a_gpu_reads_a_first_token_alone(reader, monkeypatch):
    backend, tokens, sizes = reader.backend, reader.tokens(6), []
    expected = np.array(backend.evaluate([Span(0, 0, tokens, 6)], may_interrupt=False))
    backend.truncate(0, 0)
    backend.profile, decode = replace(backend.profile, offloads_layers=True), llama_cpp.llama_decode
    monkeypatch.setattr(
        llama_cpp, "llama_decode", lambda *each: sizes.append(each[1].n_tokens) or decode(*each)
    )
    rows = backend.evaluate([Span(0, 0, tokens, 6), Span(1, 0, tokens[:4], 1)], may_interrupt=False)
    assert sizes == [1, 1, 5 + 3]
    np.testing.assert_allclose(rows, [*expected, expected[3]], atol=0.02)


def test_after_interruptions(reader):
    prompt, is_over = TokenString.of(reader.tokens(900)), threading.Event()
    reader.step(prompt)
    reader.backend.interrupt()
    assert not reader.step(prompt, may_interrupt=True)

    def interrupt():
        while not is_over.wait(0.0002):
            reader.backend.interrupt()

    threading.Thread(target=interrupt).start()
    try:
        for _ in range(6):
            reader.backend.resume()
            reader.step(prompt, may_interrupt=True)
    finally:
        is_over.set()
    reader.check(prompt)


def test_after_other_prompts_have_filled_the_cache(reader):
    long = reader.tokens(600)
    others = [reader.tokens(size) for size in (*[10] * 22, 400)]
    for each in (reader.tokens(10), long, *others, long[:300] + reader.tokens(200)):
        reader.check(TokenString.of(each))


def test_after_any_branching_and_eviction(reader):
    rng, pool = random.Random(1), [()]
    for _ in range(60):
        wanted = []
        for _ in range(rng.randint(1, 3)):
            start = rng.choice(pool[-8:])
            start = start[: max(len(start) - rng.choice((0, 1, 5, 200)), 0)][:600]
            pool.append(start + reader.tokens(rng.choice((1, 3, 20, 300))))
            wanted.append(TokenString.of(pool[-1]) + reader.tokens(rng.randrange(3)))
        reader.check(*wanted)


class Tiny:
    """What `serving` needs of a model."""

    def __init__(self, path):
        self._path = path

    async def generator(self, _options):
        scheduler = Scheduler(lambda: LlamaBackend(self._path, DEVICE, 1))
        return LocalGenerator(scheduler, await scheduler.until_loaded(), PromptOptions())


@pytest.mark.parametrize("kind", ["hybrid", "recurrent"])
@pytest.mark.parametrize("lines", [10, 70])
async def test_a_key_costs_the_same_few_tokens_whatever_the_prompt(tmp_path, kind, lines):
    above, line = "".join(f"v{n} = g({n})\n" for n in range(lines)), "total = 10"
    typed = [line[:size] for size in (*range(1, len(line) + 1), len(line) - 1)]
    async with serving(Tiny(write_tiny_model(kind, tmp_path / "tiny.gguf")), tmp_path) as client:
        for each in typed:
            await complete(client, "python", f"{above}{each}█", max_tokens=3)
    first, *later = (each["tokens"] for each in completions_in(tmp_path))
    assert first["evaluated"] > 7 * lines
    assert max(each["evaluated"] for each in later) <= 12

"""The KV bookkeeping against the real runtime."""

import threading

import numpy as np
import pytest

from ghostfill.engine.model import llama
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.scheduling.kv import Batch, KvState
from tests.support.device import DEVICE

START = b"def mean(values):\n    total = sum(values)\n    "


@pytest.fixture(scope="module")
def backend(granite):
    loaded = LlamaBackend(granite, DEVICE, 1)
    yield loaded
    loaded.close()


def chances(state, caller, *sequences):
    batch = Batch()
    for tokens in sequences:
        assert state.add(batch, caller, tokens, len(tokens))
    assert state.run(batch, may_interrupt=False)
    return [np.exp(state.known(caller, tokens).whole_row()) for tokens in sequences]


def test_copied_and_batched_state_agrees_with_a_cold_start(backend):
    state = KvState(backend)
    first, *branches = (
        TokenString.of(backend.vocabulary.encode(START + end))
        for end in (b"count = len", b"return total /", b"if not", b"count = total")
    )
    chances(state, "warm", first)
    for number, warm in enumerate(chances(state, "warm", *branches)):
        (cold,) = chances(state, f"cold {number}", branches[number])
        # Batches of different sizes round differently.
        assert np.abs(warm - cold).max() < 0.06


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU finishes any batch that it has begun")
def test_an_interrupted_batch_leaves_the_state_as_it_was(backend):
    state, tokens = (
        KvState(backend),
        TokenString.of(backend.vocabulary.encode(START * 8 + b"return")),
    )
    batch, is_over = Batch(), threading.Event()
    state.add(batch, "a", tokens, len(tokens))

    def interrupt():
        while not is_over.wait(0.001):
            backend.interrupt()

    threading.Thread(target=interrupt).start()
    try:
        assert not state.run(batch, may_interrupt=True)
    finally:
        is_over.set()
    assert np.abs(chances(state, "a", tokens)[0] - chances(state, "b", tokens)[0]).max() < 0.06


def test_an_interruption_just_before_a_batch_is_not_lost(backend):
    state, tokens = KvState(backend), TokenString.of(backend.vocabulary.encode(START))
    batch = Batch()
    state.add(batch, "a", tokens, len(tokens))
    backend.interrupt()
    assert not state.run(batch, may_interrupt=True)
    backend.resume()
    assert state.run(batch, may_interrupt=True)


@pytest.mark.parametrize(("features", "repacks"), [(b"", True), (b"AMX_INT8 = 1 | ", False)])
def test_a_build_with_amx_is_kept_off_it_and_no_other_loses_repacking(
    granite, monkeypatch, features, repacks
):
    """llama.cpp reaches AMX only through its extra buffer types."""
    about = b"CPU : AVX512 = 1 | AVX512_VNNI = 1 | %bLLAMAFILE = 1 | REPACK = 1 | " % features
    monkeypatch.setattr(llama.llama_cpp, "llama_print_system_info", lambda: about)
    monkeypatch.setattr(llama, "load_model", lambda _, parameters: parameters)
    assert llama._load_on([], granite).use_extra_bufts is repacks

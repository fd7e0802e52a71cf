"""How the device profile follows the measured speed and the memory."""

import time
from dataclasses import replace

import pytest

from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.profile import profile_of
from ghostfill.engine.model.speed import Speed, measure_costs
from tests.support.model import ScriptedModel

GIGABYTE = 10**9


@pytest.mark.parametrize(
    ("tokens_per_s", "context", "windows"),
    [
        (100, 4096, [80, 368, 992]),
        (400, 4096, [80, 368, 992]),
        (3000, 4096, [368, 992, 2176]),
        (20_000, 4096, [2176]),
        (20_000, 16_384, [2176, 8704]),
        (20_000, 32_768, [2176, 8704, 17_408]),
    ],
)
def test_the_windows_grow_with_the_speed_and_the_context(tokens_per_s, context, windows):
    costs = Costs(0.01, 0.01, 0.001, 1 / tokens_per_s)
    assert [each.tokens for each in profile_of("cuda").window_sizes(costs, context)] == windows


@pytest.mark.parametrize(("free", "context"), [(20, 16_384), (1, 8192), (0.1, 4096)])
def test_the_context_leaves_half_of_the_free_memory(free, context):
    assert profile_of("cuda").context_within(free * GIGABYTE, 28_672) == context


@pytest.mark.parametrize(
    ("device", "step_s", "token_s", "expected"),
    [("cpu", 0.02, 0.004, (8, 40, 2)), ("cuda", 0.0015, 0.00005, (24, 66, 4))],
)
def test_speculative_work_follows_the_costs_at_load(monkeypatch, device, step_s, token_s, expected):
    model = ScriptedModel()
    model.device = device
    monkeypatch.setattr(
        time, "perf_counter", lambda: sum(step_s + (e - 1) * token_s for e in model.batches)
    )
    model.costs = replace(model.costs, step_s=1, prompt_token_s=1)
    measure_costs(model)
    speed = Speed.of(model)
    assert (speed.step_s, 1 / speed.prompt_tokens_per_s) == pytest.approx((step_s, token_s))
    assert (speed.draft_tokens, speed.lookahead_steps, speed.alternatives) == expected
    assert not any(model.held.values())


def test_a_very_slow_device_is_timed_on_single_steps_alone(monkeypatch):
    model = ScriptedModel()
    monkeypatch.setattr(time, "perf_counter", lambda: 2.0 * sum(model.batches))
    measure_costs(model)
    assert (model.batches, model.costs.step_s) == ([1, 1], pytest.approx(2))

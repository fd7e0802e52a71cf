"""Each mechanism that saves time, counted in tokens and batches."""

import asyncio
import random

import pytest

from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.scheduling.kv import Batch, KvState
from ghostfill.engine.scheduling.scheduler import Scheduler
from ghostfill.grammars.constraint import Constraint
from tests.support.model import Gate, ScriptedModel
from tests.support.serving import ask, complete, completions_in, serving, until

FILE = "".join(f"value_{number} = g({number})\n" for number in range(2000))
OTHER_FILE = FILE.replace("value", "other")


async def typing(client, above, typed):
    return await complete(client, "python", f"{above}{typed}█\n{above}", trigger="automatic")


async def test_typing_backspace_and_switching_files_stay_warm(no_idle_work, tmp_path):
    line = "total = 0"
    async with serving(ScriptedModel(), tmp_path) as client:
        await typing(client, OTHER_FILE, "a")
        for size in [*range(len(line) + 1), len(line) - 1, len(line) - 2]:
            await typing(client, FILE, line[:size])
        await typing(client, OTHER_FILE, "ab")
        await typing(client, FILE, line + "1")
    evaluated = [record["tokens"]["evaluated"] for record in completions_in(tmp_path)]
    assert min(evaluated[:2]) > 100
    assert max(evaluated[2:]) <= 4
    assert evaluated[-4:-2] == [0, 0]


async def test_a_model_that_cannot_drop_its_last_tokens_still_answers(tmp_path):
    model = ScriptedModel("a = g(1)", ("a = h(2)", 0.5))
    model.is_recurrent = True
    async with serving(model, tmp_path) as client:
        texts = [await complete(client, "python", f"a = {each}█") for each in ("", "h", "g")]
    assert texts == ["g(1)", "(2)", "(1)"]


async def test_typing_along_a_suggestion_needs_no_model(tmp_path):
    async with serving(ScriptedModel("a = total + g(1)"), tmp_path) as client:
        places = ("a = █", "a = tot█", "a = total + g(█)")
        texts = [await complete(client, "python", each, trigger="automatic") for each in places]
    assert texts == ["total + g(1)", "al + g(1)", "1"]
    assert [record["cached"] for record in completions_in(tmp_path)] == [False, True, True]


async def test_identical_requests_in_flight_share_one_generation(tmp_path):
    model = ScriptedModel("a = 1")
    gate = Gate(model)
    async with serving(model, tmp_path) as client:
        three = asyncio.gather(*(complete(client, "python", "a = █") for _ in range(3)))
        await until(lambda: client.server.handler.requests_count == 3)
        gate.open()
        assert await three == ["1"] * 3
    assert [each["tokens"]["evaluated"] for each in completions_in(tmp_path)] == [
        sum(model.batches)
    ] * 3


async def test_drafts_save_steps_and_leave_the_text_alone(tmp_path):
    line = "quotient = numerator // denominator"
    steps = []
    for draft_token_s in (1, 0.001):
        model = ScriptedModel(f"{line}\n{line}")
        model.costs = Costs(0.025, 0.025 + draft_token_s, draft_token_s, 0.005)
        async with serving(model, tmp_path) as client:
            assert await complete(client, "python", f"{line}\nq█") == line[1:]
        steps.append(len(model.batches))
    assert steps[1] < steps[0] / 3


async def test_generations_share_batches_and_a_long_prompt_does_not_starve_them(
    tmp_path, monkeypatch
):
    submitted, submit = [], Scheduler.submit
    monkeypatch.setattr(Scheduler, "submit", lambda *each: submit(*each) or submitted.append(1))
    model = ScriptedModel(*((f"{name} = [1, 2, 3]", 1) for name in "abc"))
    gate = Gate(model)
    async with serving(model, tmp_path) as client:
        long = asyncio.create_task(complete(client, "python", FILE + "█", user="long"))
        await until(gate.reached.is_set)
        short = [complete(client, "python", f"{name} = █", user=name) for name in "abc"]
        everything = asyncio.gather(long, *short)
        await until(lambda: len(submitted) == 4)
        gate.open()
        assert (await everything)[1:] == ["[1, 2, 3]"] * 3
    assert model.widest == 4
    assert completions_in(tmp_path)[-1]["tokens"]["prompt"] > 400


async def test_the_first_window_is_small_and_a_pause_brings_the_full_one(tmp_path):
    model = ScriptedModel(FILE + "a = g(1)\n", (FILE + "a = h(2)\n", 0.5))
    async with serving(model, tmp_path) as client:
        assert await typing(client, FILE, "a = ") == "g(1)"
        await until(lambda: any(len(e) > 700 and e.endswith(b"h(2)\n") for e in model.answered))
        assert await typing(client, FILE, "a = h") == "(2)"
    first, runner_up = (record["tokens"] for record in completions_in(tmp_path))
    assert first["prompt"] < 100 < 500 < runner_up["prompt"]
    assert runner_up["evaluated"] == 0


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_needs_gets_the_right_state_within_the_capacity(seed):
    rng, model = random.Random(seed), ScriptedModel()
    model.sequences, model.capacity_tokens = 4, 260
    state, pool = KvState(model), [()]
    for _ in range(300):
        wanted = rng.choice(pool)[: rng.randrange(100)] + tuple(
            rng.choices(range(9), k=rng.randint(1, 70))
        )
        pool.append(wanted)
        caller = rng.choice("ab")
        if not state.knows(caller, TokenString.of(wanted)):
            batch = Batch()
            span = state.add(batch, caller, TokenString.of(wanted), len(wanted))
            state.run(batch, may_interrupt=False)
            assert tuple(model.held[span.sequence]) == wanted
        starts = {
            tuple(held[:end]) for held in model.held.values() for end in range(1, len(held) + 1)
        }
        assert len(starts) <= model.capacity_tokens


def test_the_constraint_looks_at_one_token_a_step_unless_it_refuses(monkeypatch):
    looked_at, allows = [], Constraint.allows
    monkeypatch.setattr(Constraint, "allows", lambda *each: looked_at.append(1) or allows(*each))
    outcome = ask("python", "v = f([{█}])\n", model_says="'key': value_of_it", trigger="automatic")
    assert outcome.text == "'key': value_of_it"
    assert len(looked_at) <= outcome.record["tokens"]["generated"] + 8
    assert outcome.record["timings_ms"]["sampling"] > 0


async def test_a_crlf_twin_shares_the_cached_suggestion(tmp_path):
    async with serving(ScriptedModel("if a:\n    g()\n    h()"), tmp_path) as client:
        texts = [
            await complete(client, "python", f"if a:{end}    █{end}") for end in ("\n", "\r\n")
        ]
    assert texts == ["g()\n    h()", "g()\r\n    h()"]
    assert completions_in(tmp_path)[1]["cached"]


@pytest.mark.usefixtures("no_idle_work")
async def test_text_from_beyond_the_window_is_drafted_too(tmp_path):
    line, steps = "quotient = numerator // denominator", []
    for above in (FILE, f"{line}\n{FILE}"[:40_000].rpartition("\n")[0] + "\n"):
        model = ScriptedModel(f"{above}{line}")
        model.costs = Costs(0.025, 0.026, 0.001, 0.005)
        async with serving(model, tmp_path) as client:
            assert await complete(client, "python", f"{above}q█", trigger="automatic") == line[1:]
        steps.append(len(model.batches))
    assert steps[1] < steps[0] / 2


async def test_what_the_model_wrote_before_is_drafted_for_the_same_caller_only(tmp_path):
    line, steps = "quotient = numerator // denominator", []
    model = ScriptedModel(f"a\n{line}", (f"b\n{line}", 1))
    model.costs = Costs(0.025, 0.026, 0.001, 0.005)
    async with serving(model, tmp_path) as client:
        for above, user in (("a", "first"), ("b", "first"), ("b", "second")):
            model.batches.clear()
            assert await complete(client, "python", f"{above}\nq█", user=user) == line[1:]
            steps.append(len(model.batches))
    assert steps[1] < min(steps[0], steps[2]) / 2

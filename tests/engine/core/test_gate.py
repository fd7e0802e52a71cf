"""The gate decides what is shown, and the log says why."""

import math
from dataclasses import replace

import pytest

from ghostfill.engine.core.gain import ExpectedGainGate
from ghostfill.engine.core.gate import ConfidenceGate
from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.core.suggestion import Signals, Word
from ghostfill.engine.pipeline.pipeline import Pipeline
from tests.support.model import ScriptedModel
from tests.support.requests import gap_request
from tests.support.serving import ask

LETTERS = "cdefghijklmnopq"


def test_a_hidden_suggestion_is_logged_with_its_signals_and_the_decision():
    wishes = [(letter, 1) for letter in LETTERS]
    settings = {"trigger": "automatic", "min_confidence": 0.25}
    record = ask("python", "x = g(█)\n", model_says=wishes, settings=settings).record
    assert (record["choices"][0]["text"], record["generated"]) == ("", "c")
    assert sum(record["signals"]["logprobs"]) == pytest.approx(math.log(1 / 15), abs=0.01)
    assert record["gate"] == {
        "show": False,
        "probability": pytest.approx(1 / 15, abs=0.001),
        "limit": 0,
        "reason": "unsure",
        "acceptance": None,
    }


def test_the_decision_can_be_made_again_from_the_log():
    wishes = [(f"total + {letter}", 1) for letter in LETTERS]
    record = ask("python", "x = █\n", model_says=wishes, trigger="automatic").record
    signals = Signals(words=tuple(Word(*each) for each in record["signals"]["words"]))
    again = ExpectedGainGate().judge(record["generated"].encode(), signals)
    assert (
        (again.show, again.limit) == (record["gate"]["show"], record["gate"]["limit"]) == (True, 5)
    )


def test_a_request_that_reaches_no_gate_has_no_decision():
    record = ask("python", "x = █\n", model_says="1", settings={"paused": True}).record
    assert (record["signals"], record["gate"]) == (None, None)


@pytest.mark.parametrize(
    ("min_confidence", "shown"), [(0.1, "total + c"), (0.9, "total"), (1.1, "")]
)
async def test_what_is_shown_does_not_depend_on_where_decoding_stops(min_confidence, shown):
    model = ScriptedModel(*((f"x = total + {letter}", 1) for letter in "cde"))
    generator = await model.generator()
    policy = replace(
        choose_policy(Trigger.AUTOMATIC), stop_below=0, gate=ConfidenceGate(min_confidence)
    )
    completion = await Pipeline(generator).complete(
        gap_request("", "x = ", "\n", "python", policy=policy)
    )
    await generator.close()
    assert (completion.generated, completion.stop) == ("total + c", "end_token")
    assert completion.text == shown
    assert completion.silence == (None if shown else "unsure")

"""The gate's predictions are set against what the user wrote."""

import json

import numpy as np
import pytest

from benchmarks import fit_gate
from ghostfill.engine.core.calibration import Features
from tests.support.model import ScriptedModel
from tests.support.process import run
from tests.support.serving import complete, serving

WISHES = ("x = grand_total", 7), ("x = net_price", 3)


async def type_lines(folder, written, **settings):
    """Each line is asked for, and then written as given."""
    async with serving(ScriptedModel(*WISHES), folder, **settings) as client:
        for number, text in enumerate(written):
            await complete(client, "python", "x = █\n", f"{number}.py", trigger="automatic")
            await complete(client, "python", f"x = {text}█\n", f"{number}.py", max_tokens=0)
            client.service.outcomes.record_all()


@pytest.mark.parametrize("log_code", [True, False])
async def test_stats_sets_predicted_against_actual(tmp_path, log_code):
    await type_lines(
        tmp_path, ["grand_total", "other", "grand", "grand_total + 1"], log_code=log_code
    )
    (band,) = json.loads(run("stats", "--json", "--events", tmp_path).stdout)["calibration"]
    assert (band["from"], band["suggestions"], band["actual"]) == (0.6, 4, 0.5)
    assert band["predicted"] == pytest.approx(0.7, abs=0.02)
    assert "60% to 80% 4 70% 50%" in " ".join(run("stats", "--events", tmp_path).stdout.split())


def test_the_fit_recovers_known_weights():
    rng, true = np.random.default_rng(1), Features(-0.5, 0.7, 0.4, -1, 0, 0.5, -0.3, -2)
    features = rng.integers(0, 2, (20_000, len(true))).astype(float)
    features[:, 0], features[:, 1] = 1, rng.normal(1, 2, len(features))
    labels = rng.random(len(features)) < 1 / (1 + np.exp(-features @ true))
    assert fit_gate.fit(features, labels) == pytest.approx(true, abs=0.12)


async def test_the_fit_reads_its_labels_from_a_log(tmp_path):
    await type_lines(tmp_path, ["grand_total", "other"])
    assert [label for _, label in fit_gate.labelled_words(tmp_path)] == [True, False]

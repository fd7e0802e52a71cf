"""What a release stored, every later one reads. A fixture is added to, and never changed."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest

from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.models.store import ModelStore
from tests.support.process import run

V1 = Path(__file__).parents[1] / "fixtures/v1"


def test_events():
    ran = run("stats", "--json", "--events", V1 / "events")
    report = json.loads(ran.stdout)
    assert ran.stderr == ""
    counts = ("completions", "suggestions", "viewed", "accepted", "characters_saved", "constrained")
    assert [report[each] for each in counts] == [3, 2, 2, 1, 3, 1]
    assert report["silences"] == {"secret_file": 1}
    assert [round(each, -1) for each in report["latency_ms"].values()] == [50, 200, 200, 200]
    assert (
        report["by_language"]["go"]["acceptance"] == report["by_user"]["second"]["acceptance"] == 1
    )


@pytest.mark.parametrize("folder", ["events", "0.2"])
def test_masking_a_released_log_changes_no_figure(folder, tmp_path):
    events = shutil.copytree(V1 / folder, tmp_path / "events")
    before = run("stats", "--json", "--events", events)
    assert (before.stderr, run("scrub", "--events", events).returncode) == ("", 0)
    assert run("stats", "--json", "--events", events).stdout == before.stdout
    (log,) = (each.read_text() for each in events.glob("*.json"))
    assert ("import numpy as " in log, "swordfish" in log) == (True, False)


def test_config_with_the_settings_of_the_second_release(caplog):
    settings = load_settings(V1 / "0.2/config.toml")
    assert (settings.log_code, settings.next_edit_format, caplog.text) == (True, "sweep", "")


def test_config(caplog):
    settings = load_settings(V1 / "config.toml")
    assert settings.model_fields_set == tomllib.loads((V1 / "config.toml").read_text()).keys()
    assert (settings.port, settings.retention.days, caplog.text) == (8099, 30, "")


def test_keys():
    assert KeyStore(V1 / "keys.json").user_of("fixture") == "first"


def test_the_model_store(tmp_path):
    paths = [tmp_path / each for each in (V1 / "models.txt").read_text().split()]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    names = ["acme/coder:tiny-q8_0.gguf", "granite-4.0-350m"]
    assert ModelStore(tmp_path).installed() == dict(zip(names, paths, strict=True))
    assert list(map(ModelStore(tmp_path).find, names)) == paths

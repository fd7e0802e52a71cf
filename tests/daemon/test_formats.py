"""What a release stored, every later one reads. A fixture is added to, and never changed."""

import json
import tomllib
from pathlib import Path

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

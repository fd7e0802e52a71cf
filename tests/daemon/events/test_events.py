import json
import stat

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.events.log import EventLog
from tests.support.model import ScriptedModel
from tests.support.serving import complete, records_in, serving
from tests.support.systems import needs_modes


async def test_a_record_tells_the_whole_story(tmp_path):
    async with serving(ScriptedModel("a = g(1))", "a = g(1)"), tmp_path) as client:
        await complete(client, "python", "a = █\n", "f.py", user="owner")
    (record,) = records_in(tmp_path)
    assert (record["version"], record["user"]) == (1, "owner")
    fields = record["event"]["completion"]
    assert fields["segments"] == {"prefix": "a = ", "suffix": "\n", "filepath": "f.py"}
    assert fields["prompt"] == "<|fim_prefix|><|fim_suffix|>\n<|fim_middle|>a = "
    assert fields["choices"] == [{"index": 0, "text": "g(1)"}]
    assert (fields["model"], fields["stop"], fields["silence"]) == ("scripted", "end_token", None)
    assert fields["rejected"] == ["))", ")"]
    assert fields["tokens"]["evaluated"] >= fields["tokens"]["prompt"] > 0
    assert fields["timings_ms"].keys() == {"total", "queue", "model", "sampling", "syntax"}


@needs_modes
def test_the_log_is_for_its_owner_only(tmp_path):
    log = EventLog(tmp_path / "events", Retention())
    log.add("view", {})
    log.close()
    (file,) = (tmp_path / "events").iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file.parent, file)] == [0o700, 0o600]


def test_a_torn_line_does_not_take_the_next_record_with_it(tmp_path):
    for number in range(2):
        log = EventLog(tmp_path, Retention())
        log.add("view", {"number": number})
        log.close()
        (file,) = tmp_path.glob("*.json")
        last = file.read_text().splitlines()[-1]
        assert json.loads(last)["event"] == {"view": {"number": number}}
        file.write_text(last[:10])


async def test_a_failed_write_never_fails_a_completion(tmp_path, caplog):
    (tmp_path / "taken").write_text("a file, where the folder should be")
    async with serving(ScriptedModel("a = 1"), tmp_path / "taken/events") as client:
        assert [await complete(client, "python", "a = █") for _ in range(2)] == ["1", "1"]
    assert caplog.text.count("Cannot write the events log") == 1

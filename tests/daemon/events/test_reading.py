"""Outcomes, `stats`, `replay`, retention and metrics."""

import json
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.events import stats
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.reader import find_files, read_records
from ghostfill.daemon.events.schema import Record
from ghostfill.daemon.link.errors import UserError
from tests.daemon.test_formats import V1
from tests.support.editor import editor
from tests.support.model import ScriptedModel
from tests.support.process import run
from tests.support.serving import complete, records_in, serving

LOG = (V1 / "events/2026-12-01.json").read_bytes()
TABBY = [
    {"completion": {"completion_id": "c", "language": "rust", "prompt": "", "user_agent": None}},
    {"view": {"completion_id": "c", "choice_index": 0}},
    {"select": {"completion_id": "c", "choice_index": 0, "kind": "line"}},
    {"chat_completion": {}},
]
TABBY[0]["completion"]["choices"] = [{"index": 0, "text": "one\ntwo"}]


def outcomes_in(folder):
    events = (record["event"] for record in records_in(folder))
    return [each["outcome"]["written"] for each in events if "outcome" in each]


async def test_an_outcome_is_read_from_a_stateless_clients_later_text(tmp_path):
    above = "".join(f"v{n} = {n}\n" for n in range(50))
    async with serving(ScriptedModel(), tmp_path) as client:
        await complete(client, "python", f"{above}a = g(█)\nz\n")
        await complete(client, "python", f"{above[20:]}a = g(b, c)\nd█\nz\n")
    assert outcomes_in(tmp_path) == ["b, c"]


async def test_an_outcome_follows_an_editors_edits(service, model, home):
    model.wishes = ["a = 1"]
    async with editor() as client:
        client.open("python", "a = █\n")
        assert await client.suggestions() == ["1"]
        client.insert("total")
        client.open("python", "█", "file:///other")
        await client.items()
    await service.close()
    service.events.close()
    assert outcomes_in(home / "events") == ["total"]


def test_tabbys_own_log_is_read(tmp_path):
    lines = (json.dumps({"user": None, "ts": 1, "event": each}) for each in TABBY)
    (tmp_path / "2024-01-01.json").write_text("\n".join(lines))
    report = json.loads(run("stats", "--json", "--events", tmp_path).stdout)
    assert (report["by_language"]["rust"]["accepted"], report["characters_saved"]) == (1, 3)
    assert "No completions" in run("stats", "--events", tmp_path, "--since", "7d").stdout
    assert "--since takes" in run("stats", "--since", "lately").stderr


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (b"\xef\xbb\xbf" + LOG.replace(b"\n", b"\r\n\r\n"), ""),
        (LOG[:50] + b"\n" + LOG, "line 1 of"),
        (LOG + b'{"version": 2, "ts": 1, "event": {}}', "a newer Ghostfill"),
        (LOG + b'{"ts": 1, "event": {"view": {"completion_id": 5}}}', "view.completion_id"),
    ],
    ids=["windows", "torn", "newer", "mistyped"],
)
def test_a_bad_line_costs_only_itself(tmp_path, caplog, content, warning):
    (tmp_path / "log").write_bytes(content)
    assert len(list(read_records([tmp_path / "log"], Record))) == LOG.count(b"\n")
    assert warning in caplog.text if warning else not caplog.text


def test_a_log_in_utf16_is_told_so(tmp_path):
    (tmp_path / "log").write_bytes(LOG.decode().encode("utf-16"))
    with pytest.raises(UserError, match="not UTF-8"):
        list(read_records([tmp_path / "log"], Record))


def test_ten_times_the_log_takes_no_more_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(stats, "_OPEN_COMPLETIONS", 100)
    monkeypatch.setattr(stats, "_BATCH_CHUNKS", 1)
    peaks = []
    for copies in (300, 3000):
        numbered = (
            LOG.replace(b"cmpl-", b"%d-" % n).replace(b'"go"', b'"%d"' % n) for n in range(copies)
        )
        (tmp_path / "log").write_bytes(b"".join(numbered))
        tracemalloc.start()
        summed = stats.Stats()
        summed.add_files([tmp_path / "log"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert summed.report()["accepted"] == copies
    assert peaks[1] < 1.2 * peaks[0]


def test_logged_names_are_text_on_the_terminal(tmp_path):
    (tmp_path / "log").write_bytes(LOG.replace(b'"go"', b'"[red]\\u001b[2J"'))
    shown = run("stats", "--events", tmp_path / "log").stdout
    assert "[red] [2J" in shown
    assert "secret_file 1 This file may hold secrets" in " ".join(shown.split())


def test_requests_that_nobody_saw_answered_are_not_completions(tmp_path):
    last = LOG.splitlines(keepends=True)[-2]
    more = (last.replace(b"secret_file", each) for each in (b"superseded", b"cancelled"))
    (tmp_path / "log").write_bytes(LOG + b"".join(more))
    report = json.loads(run("stats", "--json", "--events", tmp_path / "log").stdout)
    assert (report["completions"], report["abandoned"]) == (3, 2)
    shown = " ".join(run("stats", "--events", tmp_path / "log").stdout.split())
    assert "All 3 67%" in shown
    assert "Not counted: 2" in shown


def test_replay_sets_a_model_beside_the_log_and_what_was_written(granite, home):
    replay = ("replay", "--events", V1 / "events", "--model", granite)
    report = json.loads(run(*replay, "--json").stdout)
    assert report["cases"][0]["suggested"] == {"as logged": "numpy", granite.stem: "np"}
    assert [each["exact"] for each in report["scores"].values()] == [0, 1]
    assert "silent 0 1 requests with no suggestion" in " ".join(
        run(*replay, "--set", "min_confidence=1").stdout.split()
    )
    assert "Did you mean 'layout'" in run(*replay, "--set", "lay_out=usual").stderr
    assert not (home / "events").exists()


async def test_replay_uses_a_masked_log_and_says_what_it_lacks(granite, tmp_path):
    code = "import pandas as pd  # data\nimport numpy as "
    async with serving(ScriptedModel(), tmp_path, log_code="masked") as client:
        for marked in ("█\n", "np█\n", 'np\nname = "█"\n', 'np\nname = "ann█"\n'):
            await complete(client, "python", code + marked, "a.py")
    ran = run("replay", "--events", tmp_path, "--model", granite, "--json")
    assert json.loads(ran.stdout)["cases"][0]["written"] == "np"
    assert "left out since what you wrote is hidden. `log_code = true` would" in ran.stderr


def test_five_megabytes_of_records_stay_under_a_cap_of_one_megabyte(tmp_path, monkeypatch):
    monkeypatch.setattr("ghostfill.daemon.events.log._BACKLOG", 0)
    log = EventLog(tmp_path, Retention(megabytes=1))
    for number in range(5000):
        log.add("view", {"completion_id": str(number)}, user="a" * 900)
    log.close()
    assert 700_000 < sum(each.stat().st_size for each in tmp_path.glob("*.json")) <= 1_000_000
    kept = [
        int(each.event.view.completion_id) for each in read_records(find_files(tmp_path), Record)
    ]
    assert kept == list(range(kept[0], 5000))


def test_old_days_go_and_other_files_stay(tmp_path):
    days = [f"{datetime.now(UTC).date() - timedelta(age)}.json" for age in (40, 20, 0)]
    for name in (*days[:2], "notes.json"):
        (tmp_path / name).write_bytes(LOG)
    log = EventLog(tmp_path, Retention(days=30))
    log.add("view", {})
    log.close()
    assert sorted(each.name for each in tmp_path.glob("*.json")) == [*days[1:], "notes.json"]


async def test_metrics_count_completions_by_result(tmp_path):
    async with serving(ScriptedModel("a = 1"), tmp_path) as client:
        for marked in ("a = █", "a = █", "a = 1█"):
            await complete(client, "python", marked)
        shown = await (await client.get("/metrics")).text()
    assert 'ghostfill_completions_total{protocol="tabby",result="shown"} 2.0' in shown
    assert 'ghostfill_completion_seconds_count{protocol="tabby"} 3.0' in shown

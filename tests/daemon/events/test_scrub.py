"""`ghostfill scrub`, on a log that was written under weaker rules."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.events import files
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.rewrite import scrub_file
from ghostfill.daemon.events.scrub import Scrubber
from tests.support.process import run
from tests.support.serving import records_in

PW = "fake-pw-1"
DIES_BEFORE_THE_SWAP = """
import os
os.replace = lambda *_: os._exit(9)
from ghostfill.__main__ import main
main()
"""


def line_of(kind, **fields):
    return json.dumps({"version": 1, "user": None, "ts": 1, "event": {kind: fields}}) + "\n"


def completion(name, prefix, path="a.py"):
    segments, choices = {"prefix": prefix, "suffix": "", "filepath": path}, [{"text": "b"}]
    return line_of("completion", completion_id=name, segments=segments, choices=choices)


def files_beside(log):
    """Without the lock file that Windows needs."""
    return [each for each in log.parent.iterdir() if each.name != ".lock"]


@pytest.fixture
def log(home):
    (home / "events").mkdir()
    lines = [
        completion("clean", "a = "),
        completion("named", f'DB_PASS = "{PW}"\n'),
        completion("backup", "NAME=swordfish\n", ".env~"),
        line_of("outcome", completion_id="backup", written="swordfish"),
        completion("typed", "password: ", "a.yml"),
        line_of("outcome", completion_id="typed", written="swordfish"),
        completion("torn", f'a\nDB_PASS = "{PW}"\nb')[:-70],
    ]
    (path := home / "events/2026-01-01.json").write_text("".join(lines))
    return path


@pytest.mark.usefixtures("whole_log")
def test_secrets_go_and_all_else_stays(log):
    before = log.read_text().split("\n")
    assert "out of 6 of 7 lines" in run("scrub").stdout
    after = log.read_text().split("\n")
    assert (PW in str(after), "swordfish" in str(after)) == (False, False)
    assert (len(after), after[0]) == (7, before[0])
    assert "out of 0 of 6 lines" in run("scrub").stdout


def test_with_log_code_off_all_code_goes(log):
    run("scrub", GHOSTFILL_LOG_CODE="0")
    assert records_in(log.parent)[0]["event"]["completion"]["segments"]["prefix"] == ""


def test_by_default_it_masks_what_is_code_and_empties_the_rest(home):
    lines = [
        completion("code", 'import db\n\ndb.login("ann", "swordfish")  # swordfish\nb = "'),
        line_of("outcome", completion_id="code", written='swordfish" + c'),
        completion("window", "swordfish\nb = "),
        line_of("outcome", completion_id="window", written="swordfish"),
        line_of("outcome", completion_id="gone", written="swordfish", later_field="swordfish"),
        completion("config", "a: swordfish\n", "a.yml"),
    ]
    (log := home / "log").write_text("".join(lines))
    assert "out of 6 of 6 lines" in run("scrub", "--events", log).stdout
    events = [next(iter(json.loads(e)["event"].values())) for e in log.read_text().splitlines()]
    assert "sword" not in log.read_text()
    assert events[0]["segments"]["prefix"].endswith(
        'db.login("•••", "•••••••••")  # •••••••••\nb = "'
    )
    assert events[1]["written"] == '•••••••••" + c'
    assert [events[at]["masking"] for at in (0, 2, 5)] == ["masked", "unknown_start", "not_code"]
    assert "out of 0 of 6 lines" in run("scrub", "--events", log).stdout


@pytest.mark.parametrize("setting", ["log_codes = true", "log_mode = 'x'", "log_code = 'mask'"])
def test_a_mistyped_setting_makes_it_refuse(log, home, setting):
    (home / "config.toml").write_text(setting)
    before, ran = log.read_bytes(), run("scrub")
    assert (ran.returncode, setting.split()[0] in ran.stderr, log.read_bytes()) == (1, True, before)


@pytest.mark.parametrize("log_code", ["false", "masked", "true"])
def test_a_torn_record_is_emptied_wherever_it_was_cut(home, log_code):
    whole = completion("torn", "swordfish", "a.secret")
    (log := home / "log").write_text("".join(f"{whole[:n]}\n" for n in range(1, len(whole) - 1)))
    ran = run("scrub", "--events", log, GHOSTFILL_LOG_CODE=log_code)
    assert (ran.returncode, log.read_text().strip()) == (0, "")


@pytest.mark.parametrize("line", ["my own notes\n", '{"version": 2, "event": {"a": {"b": "c"}}}\n'])
def test_a_line_that_is_no_record_of_ours_is_left_and_reported(home, line):
    (log := home / "log").write_text(line)
    ran = run("scrub", "--events", log)
    assert (ran.returncode, "Code may remain" in ran.stderr, log.read_text()) == (1, True, line)


def test_a_kill_leaves_the_log_whole_and_the_next_run_tidies_up(log):
    before = log.read_bytes()
    assert subprocess.run([sys.executable, "-c", DIES_BEFORE_THE_SWAP, "scrub"]).returncode == 9
    assert (log.read_bytes(), len(files_beside(log))) == (before, 2)
    run("scrub")
    assert (PW in log.read_text(), files_beside(log)) == (False, [log])


def test_a_record_that_waits_for_the_lock_reaches_the_new_file(home):
    events = EventLog(home, Retention())
    events.add("view", {"completion_id": "first"})
    events.close()
    (path,) = files.log_files(home)
    path.write_text(completion("named", f'DB_PASS = "{PW}"\n'))

    class Interrupted(Scrubber):
        def scrub(self, record, log_code):
            self.events = EventLog(home, Retention())
            self.events.add("view", {"completion_id": "meanwhile"})
            self.events._writer.join(0.5)
            return super().scrub(record, log_code)

    scrub_file(path, scrubber := Interrupted(), True)
    scrubber.events.close()
    assert [next(iter(each["event"])) for each in records_in(home)] == ["completion", "view"]


@pytest.mark.usefixtures("whole_log")
def test_a_released_log_is_left_as_it_is(home):
    released = Path(__file__).parents[2] / "fixtures/v1/events"
    shutil.copytree(released, home / "events")
    assert run("scrub").returncode == 0
    assert records_in(home / "events") == records_in(released)

"""Kills, full disks and crashes: nothing earlier is lost, and the next start works."""

import asyncio
import errno
import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.events import files, log
from ghostfill.daemon.events.reader import find_files, read_records
from ghostfill.daemon.events.schema import Record
from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.daemon.models import granite as conversion
from ghostfill.daemon.models.host import OpenedModel
from tests.daemon.models.test_models import CONTENT
from tests.editors.cases import wait_for
from tests.support.editor import editor
from tests.support.model import Gate, ScriptedModel
from tests.support.process import GHOSTFILL, daemon, has_ended, run
from tests.support.serving import complete, completions_in, serving, until
from tests.support.systems import IS_WINDOWS, needs_limits, needs_signals

OBVIOUS = "import pandas as pd\nimport numpy as █\n"
WRITER = """
import sys
from pathlib import Path
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.config.retention import Retention
log = EventLog(Path(sys.argv[1]), Retention())
for number in range(int(sys.argv[3])):
    log.add("outcome", {"completion_id": f"{sys.argv[2]} {number}", "written": "a " * 20_000})
log.close()
"""
SLOW_CONVERSION = """
import time
from ghostfill.__main__ import main
from ghostfill.daemon.models import granite
def convert(sources, output, report):
    output.write_bytes(b"GGUF, half written")
    time.sleep(%d)
    output.write_bytes(b"GGUF, whole")
granite.convert = convert
main()
"""
HANG = """
import asyncio, re
from ghostfill.daemon.server import watchdog
watchdog._HANG_S = 0.2
async def main():
    with watchdog.Watchdog() as dog:
        dog.arm()
        re.match("(a+)+b", "a" * 99)
asyncio.run(main())
"""
STOPPED = """
import asyncio, os, signal
from ghostfill.daemon.server import watchdog
watchdog._HANG_S = 0.2
async def main():
    with watchdog.Watchdog() as dog:
        dog.arm()
        await asyncio.sleep(0.05)
        os.kill(os.getpid(), signal.SIGSTOP)
        await asyncio.sleep(0.1)
asyncio.run(main())
"""
WILL_NOT_END = """
import asyncio, os, signal, threading
from ghostfill.daemon.server import lifecycle, watchdog
watchdog._SHUTDOWN_S = 0.2
async def main():
    lifecycle._stop_on_signals()
    os.kill(os.getpid(), signal.SIGTERM)
    await asyncio.to_thread(threading.Event().wait)
asyncio.run(main())
"""


def writer(folder, name, count):
    return subprocess.Popen([sys.executable, "-c", WRITER, folder, name, str(count)])


def ids_in(folder):
    return [each.event.outcome.completion_id for each in read_records(find_files(folder), Record)]


def size_of(files):
    return sum(each.stat().st_size for each in files)


def test_sigkill_during_a_log_write_loses_no_earlier_record(tmp_path):
    with writer(tmp_path, "killed", 9000) as process:
        wait_for(lambda: size_of(tmp_path.glob("*.json")) > 500_000, True)
        process.kill()
    assert writer(tmp_path, "next", 1).wait() == 0
    *killed, last = ids_in(tmp_path)
    assert 10 < len(killed) < 9000
    assert (killed, last) == ([f"killed {n}" for n in range(len(killed))], "next 0")


def test_two_daemons_write_one_log_without_mixing_lines(tmp_path, caplog):
    both = [writer(tmp_path, name, 150) for name in "ab"]
    assert [each.wait() for each in both] == [0, 0]
    assert sorted(ids_in(tmp_path)) == sorted(f"{name} {n}" for name in "ab" for n in range(150))
    assert caplog.text == ""


def test_a_new_date_starts_a_new_file(tmp_path, monkeypatch):
    events, midnight = log.EventLog(tmp_path, Retention(days=0)), 1_798_761_600
    for now in (midnight - 0.001, midnight):
        monkeypatch.setattr(log.time, "time", lambda now=now: now)
        events.add("view", {})
    events.close()
    assert [each.name for each in find_files(tmp_path)] == ["2026-12-31.json", "2027-01-01.json"]


async def test_a_read_only_disk_costs_records_but_no_completion(tmp_path, monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(files, "open_owner_only", refuse)
    async with serving(ScriptedModel("a = 1"), tmp_path) as client:
        assert [await complete(client, "python", "a = █") for _ in range(3)] == ["1"] * 3
    assert caplog.text.count("Read-only file system") == 1


@needs_limits
def test_a_disk_that_fills_in_mid_record_and_is_freed(granite, home):
    with daemon("--model", granite, GHOSTFILL_SELF_CHECK="0") as server:
        limit, unlimited = psutil.Process(server.process.pid).rlimit, psutil.RLIM_INFINITY
        assert server.complete("python", OBVIOUS, user="before", max_tokens=1) == "np"
        wait_for(lambda: len(completions_in(home / "events")), 1)
        limit(psutil.RLIMIT_FSIZE, (size_of(home.glob("events/*")) + 100, unlimited))
        assert server.complete("python", OBVIOUS, user="full", max_tokens=1) == "np"
        assert "Cannot write the events log" in server.process.stderr.readline()
        limit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        server.complete("python", OBVIOUS, user="after", max_tokens=1)
    # SIGTERM came at once, and finished the log.
    records = read_records(find_files(home / "events"), Record)
    assert [each.user for each in records] == ["before", "after"]


@needs_limits
def test_a_full_disk_ends_a_download_with_its_cause_and_it_resumes(hub, home):
    hub.files = {("acme/coder", "c.gguf"): CONTENT}
    full = subprocess.run(
        [GHOSTFILL, "models", "pull", "acme/coder"],
        preexec_fn=lambda: psutil.Process().rlimit(psutil.RLIMIT_FSIZE, (100_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert (full.returncode, "File too large" in full.stderr) == (1, True)
    assert run("models", "pull", "acme/coder").returncode == 0
    assert hub.requests[-1][2] == "bytes=100000-"


def test_sigkill_during_a_download_leaves_no_model_and_it_resumes(hub, home):
    hub.files, hub.breaks_after = {("acme/coder", "c.gguf"): CONTENT}, 200_000
    hub.may_hang_up.clear()
    with subprocess.Popen([GHOSTFILL, "models", "pull", "acme/coder"]) as process:
        wait_for(lambda: size_of(home.glob("models/.partial/**/*.d/*")) > 100_000, True)
        process.kill()
    hub.may_hang_up.set()
    assert run("models", "path", "acme/coder").returncode == 1
    assert run("models", "pull", "acme/coder").returncode == 0
    assert hub.requests[-1][2].startswith("bytes=")
    assert (home / "models/acme/coder/c.gguf").read_bytes() == CONTENT


def test_sigkill_during_a_conversion_leaves_no_model_and_keeps_the_download(hub, home):
    hub.files = {("ibm-granite/granite-4.0-350m", each): b"x" for each in conversion.SOURCE_FILES}
    pull = ("models", "pull", "granite-4.0-350m")
    with subprocess.Popen([sys.executable, "-c", SLOW_CONVERSION % 300, *pull]) as process:
        wait_for(lambda: len(list(home.glob("models/.partial/**/converted"))), 1)
        process.kill()
    assert run("models", "path", "granite-4.0-350m").returncode == 1
    hub.requests.clear()
    subprocess.run([sys.executable, "-c", SLOW_CONVERSION % 0, *pull], check=True)
    assert [each.read_bytes() for each in home.glob("models/ibm*/*/*.gguf")] == [b"GGUF, whole"]
    assert [path for method, path, _ in hub.requests if method == "GET" and "resolve" in path] == []


@pytest.mark.parametrize("content", ["", "{", '{"url": 5}', "[]"])
def test_a_damaged_runtime_file_means_no_daemon(home, content):
    RuntimeFiles().log.with_suffix(".json").write_text(content)
    assert json.loads(run("status", "--json").stdout)["state"] == "stopped"


@needs_signals
async def test_a_native_crash_is_recovered_from_and_a_crash_loop_is_reported_and_left(
    editors_start_the_daemon,
):
    async with editor() as client:
        client.open("python", OBVIOUS)
        for _ in range(4):
            assert await client.suggestions() == ["np"]
            pid = RuntimeFiles().read().pid
            psutil.Process(pid).rlimit(psutil.RLIMIT_CORE, (0, 0))
            os.kill(pid, signal.SIGSEGV)
            await until(lambda: client.heard("ghostfill/status")[-1]["state"] != "ready")
        assert await client.suggestions() == []
        *causes, last = (each["message"] for each in client.heard("window/showMessage"))
    assert causes and all("died of SIGSEGV" in each and "opened" not in each for each in causes)
    assert "The daemon keeps ending" in last
    assert has_ended(RuntimeFiles().read().pid)


def test_a_hang_that_holds_the_interpreter_ends_the_daemon():
    hung = subprocess.run([sys.executable, "-c", HANG], capture_output=True, text=True, timeout=120)
    assert (hung.returncode, "in main" in hung.stderr) == (
        1 if IS_WINDOWS else -signal.SIGPROF,
        True,
    )


@needs_signals
def test_a_daemon_that_was_stopped_for_long_carries_on():
    with subprocess.Popen([sys.executable, "-c", STOPPED]) as process:
        wait_for(psutil.Process(process.pid).status, psutil.STATUS_STOPPED)
        time.sleep(0.6)
        process.send_signal(signal.SIGCONT)
    assert process.returncode == 0


@needs_signals
def test_sigterm_ends_a_daemon_whose_thread_never_returns():
    ended = subprocess.run([sys.executable, "-c", WILL_NOT_END], capture_output=True, timeout=60)
    assert (ended.returncode, b"Timeout" in ended.stderr) == (1, True)


async def test_requests_under_way_outlive_a_change_of_model(tmp_path):
    old, new = ScriptedModel("a = 'old'"), ScriptedModel("a = 'new'")
    gate = Gate(old)

    async def load_new(*_):
        return OpenedModel("new", await new.generator())

    async with serving(old, tmp_path) as client:
        service = client.service
        begun = asyncio.gather(*(complete(client, "python", "a = █", user=e) for e in "abcd"))
        await until(lambda: len(service._running) == 4 and gate.reached.is_set())
        service.host._loader = load_new
        service.reconfigure(service.settings.model_copy(update={"model": "new"}))
        await until(lambda: service.host.name == "new")
        assert await complete(client, "python", "a = █") == "'new'"
        gate.open()
        assert await begun == ["'old'"] * 4
        await until(lambda: old.is_closed)
    assert [each["model"] for each in completions_in(tmp_path)] == ["new", *["scripted"] * 4]

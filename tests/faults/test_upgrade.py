"""An editor or a daemon of the previous release, after an upgrade."""

import json

import filelock
import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.support.process import daemon, run
from tests.support.systems import IS_WINDOWS


def test_after_stop_the_previous_release_cannot_take_the_lock_that_it_starts_a_daemon_under():
    earlier = filelock.FileLock(RuntimeFiles().log.with_suffix(".start.lock"))
    with earlier:
        pass
    assert run("stop").returncode == 0
    with pytest.raises(OSError if IS_WINDOWS else IsADirectoryError):
        earlier.acquire(blocking=False)


def test_status_says_that_a_daemon_is_of_an_earlier_release(editors_start_the_daemon):
    with daemon():
        address = RuntimeFiles().log.with_suffix(".json")
        address.write_text(json.dumps(json.loads(address.read_text()) | {"version": "0.2.0"}))
        status = run("status")
    assert (status.returncode, "an earlier release" in status.stdout) == (1, True)

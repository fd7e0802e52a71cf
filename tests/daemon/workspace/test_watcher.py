import sys

import pytest
import watchfiles

from ghostfill.daemon.workspace.watcher import Watcher
from tests.support.serving import until
from tests.support.systems import needs_recursive_watches


@pytest.fixture
def watching(tmp_path):
    watchers, heard = [], []

    def start(*folders):
        watchers.append(Watcher(tmp_path, heard.append, heard.append))
        watchers[-1].watch(folders)
        return watchers[-1], heard

    yield start
    for each in watchers:
        each._stop.set()


@pytest.mark.skipif(
    sys.platform != "linux", reason="Wine lacks inotify, which needs a watch for each folder"
)
async def test_a_folder_that_cannot_be_watched_is_noticed(watching):
    watcher, heard = watching("", "gone/")
    await until(lambda: heard)
    assert (watcher.folders, heard) == (frozenset(), [{"", "gone/"}])


@needs_recursive_watches
async def test_a_mac_has_one_watch_for_any_number_of_folders(watching, tmp_path, monkeypatch):
    calls, watch = [], watchfiles.watch
    monkeypatch.setattr(watchfiles, "watch", lambda *e, **k: calls.append(e) or watch(*e, **k))
    for name in ("new", "ignored"):
        (tmp_path / name).mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        watcher, heard = watching("", *(f"{number}/" for number in range(5000)))
    await until(lambda: heard)
    watcher.watch([*watcher.folders, "new/"])
    for name in ("ignored", "new"):
        (tmp_path / name / "a.py").touch()
    await until(lambda: heard[1:])
    assert (calls, heard[1:]) == ([(tmp_path,)], [{"new/"}])

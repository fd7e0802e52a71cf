"""What goes wrong on Windows and under WSL. `scripts/wine` runs these against its real rules."""

import asyncio
import errno
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import watchfiles

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.http.sockets import listen
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.runtime import Address, RuntimeFiles
from ghostfill.daemon.workers import Worker
from ghostfill.daemon.workspace.watcher import polling_choice
from ghostfill.engine.model.loadable import Loadable
from tests.editors.cases import wait_for
from tests.support.process import GHOSTFILL
from tests.support.serving import records_in

ADDRESS = Address("http://127.0.0.1:1", "token", "proof", 1, "0.2.0", 1, True)


def test_the_address_file_is_replaced_and_deleted_while_a_client_reads_it(home):
    files = RuntimeFiles()
    files.publish(ADDRESS)
    (path,) = (e for e in files.folder.iterdir() if e.is_file() and b"proof" in e.read_bytes())
    for change in (lambda: files.publish(ADDRESS), files.withdraw):
        threading.Timer(0.1, path.open().close).start()
        change()
    assert files.read() is None


def test_no_record_is_lost_while_the_log_is_read_and_it_rotates_afterwards(tmp_path):
    log = EventLog(folder := tmp_path / "events", Retention(code=False, megabytes=0.008))

    def add(count):
        expected = len(records_in(folder)) + count
        for _ in range(count):
            log.add("select", {"completion_id": "a" * 100})
        wait_for(lambda: len(records_in(folder)), expected)

    try:
        add(1)
        with next(folder.iterdir()).open():
            add(12)
        add(2)
    finally:
        log.close()
    assert len(list(folder.glob("*.json"))) > 1


def read_from_a_child(_state):
    child = [sys.executable, "-c", "import sys; print(len(sys.stdin.read()))"]
    return subprocess.check_output(child, timeout=60).strip()


async def test_a_workers_child_does_not_share_its_pipe(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    worker = Worker(id)
    try:
        assert await asyncio.wait_for(worker.call(read_from_a_child), 90) == b"0"
    finally:
        await worker.close()


def test_a_reserved_port_is_given_up_by_an_editors_daemon_and_named_by_another(monkeypatch):
    create = socket.create_server

    def reserving(address, **options):
        if address[1]:
            raise OSError(errno.EACCES, "forbidden by its access permissions", None, 10013)
        return create(address, **options)

    monkeypatch.setattr(socket, "create_server", reserving)
    with listen(Settings(), takes_any_port=True, has_named_keys=False) as listener:
        assert listener.getsockname()[1] != Settings().port
    with pytest.raises(UserError, match="the system reserves that port"):
        listen(Settings(), takes_any_port=False, has_named_keys=False)


def test_no_back_end_is_loaded_by_its_path(tmp_path, monkeypatch):
    """MSVC's build reads a path in the ANSI code page. Wine's, by MinGW, would hide that."""
    (folder := tmp_path / "José 田中").mkdir()
    (folder / "ggml-cpu.dll").touch()
    calls, library = [], object()
    monkeypatch.setattr("ctypes.CDLL", lambda _: library)
    function = lambda place: lambda *given: calls.append((place[0], *given)) or 7  # noqa: E731
    monkeypatch.setattr("ctypes.CFUNCTYPE", lambda *_: function)
    assert Loadable(folder, None).load_cpu() is library
    assert calls == [("ggml_backend_init",), ("ggml_backend_register", 7)]


def test_a_toolkit_that_is_gone_does_not_stop_llama_cpp(tmp_path):
    stale = dict.fromkeys(("CUDA_PATH", "HIP_PATH"), str(tmp_path / "v11.8"))
    code = "import ghostfill.engine.model.native"
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | stale).returncode == 0


def test_piped_output_is_utf_8_whatever_the_code_page(tmp_path):
    (model := tmp_path / "田中.gguf").touch()
    printed = subprocess.check_output([GHOSTFILL, "models", "path", model])
    assert printed.decode().strip() == str(model)


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux, and Wine is not")
@pytest.mark.parametrize(("folder", "polls"), [("/home/a/code", False), ("/mnt/c/code", True)])
def test_under_wsl_only_a_windows_drive_is_polled(monkeypatch, folder, polls):
    mounts = [SimpleNamespace(mountpoint=a, fstype=b) for a, b in (("/", "ext4"), ("/mnt/c", "9p"))]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    wsl = SimpleNamespace(system="Linux", release="5.15.167.4-microsoft-standard-WSL2")
    monkeypatch.setattr("platform.uname", lambda: wsl)
    assert watchfiles.main._default_force_polling(polling_choice(Path(folder))) is polls

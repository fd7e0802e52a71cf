"""What differs on Windows and macOS, as far as Linux can stand in for them."""

import nturl2path
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import machineid
import pytest

from ghostfill.daemon.link import runtime, uris
from ghostfill.engine.model import native
from scripts.bundle import release

ROOT = Path(__file__).parents[2]
ADDRESS = runtime.Address("http://127.0.0.1:1", "token", "proof", 1, "0.2.0", 1, True)


@pytest.fixture
def files_on(monkeypatch):
    def files(machine, host):
        monkeypatch.setattr(machineid, "id", lambda: machine)
        monkeypatch.setattr(socket, "gethostname", lambda: host)
        runtime._machine.cache_clear()
        return runtime.RuntimeFiles()

    yield files
    runtime._machine.cache_clear()


def test_the_daemon_is_found_under_another_host_name_but_not_from_another_machine(files_on):
    files_on("laptop", "at-home").publish(ADDRESS)
    assert files_on("laptop", "dhcp-17").read() == ADDRESS
    assert files_on("desktop", "at-home").read() is None


def test_a_checkout_without_symbolic_links_imports(tmp_path):
    package = shutil.copytree(ROOT / "src/ghostfill", tmp_path / "src/ghostfill", symlinks=True)
    for name in ("daemon", "engine", "grammars", "lsp"):
        (package / name).unlink()
        (package / name).write_text(f"../../{name}")
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.pyc"))
    code = "import ghostfill.lsp.buffer as module; print(module.__file__)"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "src", text=True)
    assert found.strip() == str(tmp_path / "lsp/buffer.py")


def test_the_bundles_libraries_keep_the_search_paths_that_they_were_built_with(
    tmp_path, monkeypatch
):
    (built := tmp_path / "built").mkdir()
    (built / "libllama.dylib").write_text("@loader_path")
    bundled = tmp_path / release.NAME / "bin/_internal/llama_cpp/lib/libllama.dylib"

    def run(*command, **_):
        if "PyInstaller" in command:
            # On macOS it leaves only the bundle's top folder.
            bundled.parent.mkdir(parents=True)
            bundled.write_text("@loader_path/../..")

    monkeypatch.setattr(release, "run", run)
    release._freeze(Path(sys.executable), built, tmp_path)
    assert bundled.read_text() == "@loader_path"


def test_a_name_is_looked_up_in_the_library_that_defines_it(monkeypatch):
    libraries = [
        SimpleNamespace(ggml_backend_dev_count=1),
        SimpleNamespace(ggml_backend_reg_name=1),
    ]
    monkeypatch.setattr(native, "_ggml_libraries", libraries)
    monkeypatch.setattr(native, "CFUNCTYPE", lambda *_: lambda place: place[1])
    names = ("ggml_backend_dev_count", "ggml_backend_reg_name")
    assert [native.ggml_function(each, None) for each in names] == libraries


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///c%3A/my%20code/a.py", r"C:\my code\a.py"),
        ("file:///C:/code/a.py", r"C:\code\a.py"),
        ("file://server/share/a.py", r"\\server\share\a.py"),
        ("diffview:///C:/code/.git/:0:/a.py", "None"),
        ("file:///C:/code/.git/:0:/a.py", "None"),
    ],
)
def test_a_windows_editor_names_drives_and_shares(monkeypatch, uri, path):
    monkeypatch.setattr(uris, "url2pathname", nturl2path.url2pathname)
    monkeypatch.setattr(uris, "os", SimpleNamespace(name="nt"))
    assert str(uris.path_of(uri)) == path

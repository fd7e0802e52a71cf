"""`:GhostfillInstall`, with a small bundle whose program runs this checkout's."""

import hashlib
import shlex
import tarfile

import pytest

from scripts.bundle.common import NAME
from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.neovim import running_neovim
from tests.support.process import GHOSTFILL

pytestmark = pytest.mark.usefixtures("editors_start_the_daemon")


@pytest.fixture
def bundle(tmp_path):
    (program := tmp_path / "program").write_text(f'#!/bin/sh\nexec {shlex.quote(GHOSTFILL)} "$@"\n')
    program.chmod(0o755)
    (folder := tmp_path / "my downloads").mkdir()
    with tarfile.open(packed := folder / f"{NAME}.tar.gz", "w:gz") as archive:
        archive.add(program, f"{NAME}/bin/ghostfill")
    checksum = hashlib.sha256(packed.read_bytes()).hexdigest()
    (folder / f"{packed.name}.sha256").write_text(f"{checksum}  {packed.name}\n")
    return packed


@pytest.fixture
def neovim(installed, tmp_path, monkeypatch):
    with running_neovim(installed, tmp_path, monkeypatch, has_program=False) as editor:
        editor.open(cases.AREAS, attaches=False)
        yield editor


def test_it_is_offered_once_and_gives_ghost_text_in_the_open_file(neovim, bundle):
    neovim.nvim.command("edit other.py | edit #")
    assert neovim.messages().count("Run :GhostfillInstall") == 1
    for times in (1, 2):
        neovim.nvim.command(f"GhostfillInstall {bundle.parent}")
        wait_for(lambda: neovim.messages().count("Ghostfill: installed."), times)
    neovim.start_typing()
    neovim.press(cases.CALL_TYPED)
    wait_for(neovim.ghost, cases.CALL_REST + ")")


def install(neovim, bundle):
    before = neovim.messages().count("Ghostfill: installed.")
    neovim.nvim.command(f"GhostfillInstall {bundle}")
    wait_for(lambda: neovim.messages().count("Ghostfill: installed."), before + 1)


IN_USE = """
local rename = vim.uv.fs_rename
vim.uv.fs_rename = function(from, to)
  if vim.endswith(from, '/bundle') then return nil, 'EPERM' end
  return rename(from, to)
end
"""


def test_an_upgrade_leaves_whole_what_may_still_be_running(neovim, bundle, tmp_path):
    (data := tmp_path / "DATA/nvim/ghostfill").joinpath("bundle/bin").mkdir(parents=True)
    (data / "bundle/bin/library").touch()
    neovim.nvim.exec_lua(IN_USE)
    for _ in range(3):
        install(neovim, bundle)
    assert sorted(e.name for e in data.iterdir()) == ["bundle", "bundle-000002", "bundle-000003"]
    assert (data / "bundle/bin/library").exists()
    assert (
        neovim.lua("require('ghostfill.install').find()") == f"{data}/bundle-000003/bin/ghostfill"
    )


ON_A_MAC = """
local system, executable, uname = vim.system, vim.fn.executable, vim.uv.os_uname()
vim.uv.os_uname = function() return vim.tbl_extend('force', uname, { sysname = 'Darwin' }) end
vim.fn.executable = function(name) return name == '/usr/bin/xattr' and 1 or executable(name) end
ran = {}
vim.system = function(command, ...)
  table.insert(ran, table.concat(command, ' '))
  return system(command[1] == '/usr/bin/xattr' and { 'true' } or command, ...)
end
"""


def test_on_a_mac_the_quarantine_is_lifted_before_the_program_runs(neovim, bundle):
    neovim.nvim.exec_lua(ON_A_MAC)
    install(neovim, bundle)
    _unpacked, lifted, tried, *_ = neovim.lua("ran")
    folder = lifted.removeprefix("/usr/bin/xattr -dr com.apple.quarantine ")
    assert tried == f"{folder}/bin/ghostfill --version"


def test_it_fetches_from_an_address(neovim, bundle, hub):
    hub.files = {("a/b", each.name): each.read_bytes() for each in bundle.parent.iterdir()}
    neovim.nvim.command(f"GhostfillInstall {hub.url}/a/b/resolve/main/missing.tar.gz")
    wait_for(lambda: "returned error: 403" in neovim.messages(), True)
    neovim.nvim.command(f"GhostfillInstall {hub.url}/a/b/resolve/main/")
    wait_for(lambda: "Ghostfill: installed." in neovim.messages(), True)


@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda bundle: bundle.write_bytes(bundle.read_bytes() + b"0"), "does not match"),
        (lambda bundle: bundle.with_suffix(".gz.sha256").unlink(), ".sha256: No such file"),
    ],
    ids=["changed", "no checksum"],
)
def test_an_unchecked_bundle_is_refused(neovim, bundle, tmp_path, spoil, told):
    spoil(bundle)
    neovim.nvim.command(f"GhostfillInstall {bundle}")
    wait_for(lambda: told in neovim.messages(), True)
    assert not list(tmp_path.glob("DATA/nvim/ghostfill/*"))

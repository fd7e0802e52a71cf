"""Installing from a checkout."""

import re

import pytest

from scripts import bootstrap, install


def test_without_a_compiler_a_ready_made_wheel_is_asked_for_and_then_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / "ghostfill/wheels/cpu-any"
    with pytest.raises(SystemExit, match=re.escape(f"put a ready-made wheel in {folder}")):
        bootstrap.cached_wheel("llama-cpp-python", "cpu-any", "")
    (folder / "llama_cpp_python.whl").touch()
    assert bootstrap.cached_wheel("llama-cpp-python", "cpu-any", "").parent == folder


def test_the_compile_shows_its_progress_in_a_few_lines(capsys):
    said = bootstrap.show_progress(f"  [{each}/400] Building\n" for each in range(1, 401))
    shown = capsys.readouterr().err.splitlines()
    assert (len(shown), shown[-1]) == (11, "Compiling: 100%")
    assert said.endswith("[400/400] Building\n")


def test_install_links_the_command_and_uninstall_names_what_remains(
    tmp_path, home, capsys, monkeypatch
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(install, "ROOT", tmp_path)
    link = tmp_path / ".local/bin/ghostfill"
    (home / "models").mkdir()
    for _ in range(2):
        install.install(link)
    assert link.read_bytes() == install.PROGRAM.read_bytes()
    install.uninstall(link)
    assert not [*link.parent.iterdir()]
    assert str(home / "models") in capsys.readouterr().out


def test_another_program_of_that_name_is_left_alone(tmp_path):
    (link := tmp_path / "ghostfill").write_text("pipx's")
    with pytest.raises(SystemExit, match="exists already"):
        install.install(link)
    install.uninstall(link)
    assert link.read_text() == "pipx's"

"""The route that needs no compiler."""

import pytest

from scripts import bootstrap


def test_without_a_compiler_a_ready_made_wheel_is_asked_for_and_then_used(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = tmp_path / "ghostfill/wheels/cpu-any"
    with pytest.raises(SystemExit, match=f"put a ready-made wheel in {folder}"):
        bootstrap.cached_wheel("llama-cpp-python", "cpu-any", "")
    (folder / "llama_cpp_python.whl").touch()
    assert bootstrap.cached_wheel("llama-cpp-python", "cpu-any", "").parent == folder

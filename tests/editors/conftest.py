import shutil

import pytest

from tests.editors.neovim import running_neovim
from tests.support.process import run


@pytest.fixture(scope="module")
def shared_home(granite, tmp_path_factory):
    """The first Neovim starts a daemon here, which the others share, since it is slow to start."""
    home = tmp_path_factory.mktemp("home")
    (home / "config.toml").write_text(f'model = "{granite}"\nport = 0\nself_check = false\n')
    yield home
    run("stop", GHOSTFILL_HOME=str(home))


@pytest.fixture
def neovim(installed, shared_home, home, tmp_path, monkeypatch):
    monkeypatch.setenv("GHOSTFILL_HOME", str(shared_home))
    shutil.rmtree(shared_home / "events", ignore_errors=True)
    with running_neovim(installed, tmp_path, monkeypatch) as editor:
        editor.home = shared_home
        yield editor

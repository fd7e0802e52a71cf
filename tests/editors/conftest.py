import os
import shutil
from pathlib import Path

import pytest

_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


@pytest.fixture(scope="session")
def installed(pytestconfig):
    """Finds what `scripts/editors` installs. Without it the test is skipped, except in CI."""

    def find(name):
        folders = None if name == "chromium" else _CACHE / "ghostfill/editors/bin"
        found = shutil.which(name, path=folders) if isinstance(name, str) else name
        if found is None or not Path(found).exists():
            give_up = pytest.fail if pytestconfig.getoption("--require-editors") else pytest.skip
            give_up(f"{name} is missing: run scripts/editors")
        return Path(found)

    return find

"""These test what `scripts/release` has built, and run only with `--release`."""

import shutil
import tarfile

import pytest

from scripts.bundle.common import NAME, ROOT


@pytest.fixture(scope="session")
def packed(pytestconfig):
    if not pytestconfig.getoption("--release"):
        pytest.skip("needs --release")
    path = ROOT / f"dist/{NAME}.tar.gz"
    assert path.exists(), "run scripts/release"
    return path


@pytest.fixture(scope="session")
def program(packed, tmp_path_factory):
    with tarfile.open(packed) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("a bündle"), filter="data")
    return folder / NAME / "bin/ghostfill"


@pytest.fixture
def tool(packed):
    return lambda name: shutil.which(name) or pytest.fail(f"{name} is missing: see docs/install.md")

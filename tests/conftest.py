import asyncio
import os
import shutil
from pathlib import Path

import pytest

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.server import lifecycle
from tests.support.hub import running_hub
from tests.support.model import ScriptedModel
from tests.support.process import run
from tests.support.serving import loader_of, until

# Read before any test replaces the folders, so that the model is fetched once for all runs.
_USER_MODELS = find_folders().models
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghostfill"
# These need a model, an editor or another process, or try very many inputs.
_SLOW_FIXTURES = {"granite", "installed", "hub", "service"}
_SLOW_PATHS = (
    *("benchmarks/", "editors/", "faults/", "quality/", "release/", "systems/", "team/"),
    *("daemon/cli/", "daemon/dashboard/", "daemon/events/", "daemon/models/", "daemon/server/"),
    *("daemon/test_formats", "daemon/workspace/test_context", "daemon/workspace/test_watcher"),
    *("daemon/protocols/", "daemon/upstream/"),
    *("engine/model/", "grammars/test_linear_work", "grammars/test_properties"),
    *("engine/next_edit/test_any_history", "grammars/test_brackets", "grammars/test_text"),
    "daemon/workspace/test_ignored",
)
_FROM_THE_SYSTEM = ("chromium", "haproxy", "openssl")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps each test away from the user's own settings, log and daemon."""
    for name in [name for name in os.environ if name.startswith("GHOSTFILL_")]:
        monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("GHOSTFILL_HOME", str(folder))
    # `doctor` looks for Ollama only on this machine, so with this it asks nobody.
    monkeypatch.setenv("OLLAMA_HOST", "elsewhere.invalid")
    return folder


@pytest.fixture
def whole_log(home, monkeypatch):
    """For a test that reads prompts from the log. Ask for it before `service`."""
    monkeypatch.setenv("GHOSTFILL_LOG_CODE", "true")


@pytest.fixture(scope="session")
def granite():
    return ModelStore(_USER_MODELS).pull("granite-4.0-350m", lambda *_: None)


@pytest.fixture
def hub(monkeypatch):
    """Child processes fetch their models from this."""
    with running_hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "made-up")
        yield server


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def no_idle_work(monkeypatch):
    """For a test that counts tokens, or needs a fixed prompt window. Ask for it first."""
    monkeypatch.setattr(ScriptedModel, "works_when_idle", False)


@pytest.fixture
async def service(model, monkeypatch):
    """The whole daemon, in this process, around the scripted model."""
    monkeypatch.setattr(lifecycle, "make_loader", lambda *_, **__: loader_of(model))
    folders, services = find_folders(), []
    serving = asyncio.create_task(
        lifecycle.serve(
            lambda: load_settings(folders.config_file, port=0),
            folders,
            services.append,
            for_editors=False,
        )
    )
    await until(lambda: RuntimeFiles().read() and services[0].status.state == "ready")
    yield services[0]
    serving.cancel()
    await serving


@pytest.fixture
def editors_start_the_daemon(home, granite, monkeypatch):
    monkeypatch.setenv("GHOSTFILL_PORT", "0")
    # Each test has a new home, so each would pay seconds for the check. tests/faults covers it.
    monkeypatch.setenv("GHOSTFILL_SELF_CHECK", "0")
    (home / "config.toml").write_text(f"model = '{granite}'\n", "utf-8")
    yield
    run("stop")


@pytest.fixture(scope="session")
def installed(pytestconfig):
    """Finds what `scripts/programs` installs. Without it the test is skipped, except in CI."""

    def find(name):
        is_system = name in _FROM_THE_SYSTEM
        folders = [*os.get_exec_path(), "/usr/sbin"] if is_system else CACHE.glob("*/bin")
        path = os.pathsep.join(map(str, folders))
        found = shutil.which(name, path=path) if isinstance(name, str) else name
        if found is None or not Path(found).exists():
            give_up = pytest.fail if pytestconfig.getoption("--require-programs") else pytest.skip
            on_windows = "scripts/programs has no build of it for Windows or Wine"
            give_up(
                f"{name} is missing: {on_windows if os.name == 'nt' else 'run scripts/programs'}"
            )
        return Path(found)

    return find


@pytest.fixture(scope="session")
def real_vocabulary(installed):
    # Imported here, so that other tests run without llama.cpp.
    from tests.support.tokenizers import load_vocabulary

    return lambda name: load_vocabulary(installed(CACHE / f"vocabularies/ggml-vocab-{name}.gguf"))


@pytest.fixture(scope="session")
def qwen_vocabulary(installed):
    return installed(CACHE / "vocabularies/ggml-vocab-qwen2.gguf")


def pytest_collection_modifyitems(items):
    for item in items:
        path = item.path.relative_to(Path(__file__).parent).as_posix()
        if path.startswith(_SLOW_PATHS) or not _SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "granite" in item.fixturenames:
            item.add_marker(pytest.mark.real_model)


def pytest_addoption(parser):
    parser.addoption("--release", action="store_true", help="test what scripts/release has built")
    parser.addoption("--require-programs", action="store_true", help="fail where one is missing")

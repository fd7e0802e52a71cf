import asyncio

import pytest

from ghostfill.daemon import lifecycle
from ghostfill.daemon.folders import find_folders
from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.daemon.settings import load_settings
from tests.support.editor import editor
from tests.support.model import ScriptedModel
from tests.support.serving import loader_of, until


@pytest.fixture
def model():
    return ScriptedModel()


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
async def client(service):
    async with editor() as connected:
        await connected.until_state("ready")
        yield connected

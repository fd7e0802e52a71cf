import pytest

from tests.support.editor import editor


@pytest.fixture
async def client(service):
    async with editor() as connected:
        await connected.until_state("ready")
        yield connected

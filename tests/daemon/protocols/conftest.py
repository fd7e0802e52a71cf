import pytest

from tests.support.serving import serving


@pytest.fixture
async def client(model, tmp_path):
    async with serving(model, tmp_path) as client:
        yield client

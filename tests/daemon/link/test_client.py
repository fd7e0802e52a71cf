import aiohttp
import pytest

from ghostfill.daemon.cli import control
from ghostfill.daemon.link.client import DaemonClient
from ghostfill.daemon.link.errors import UserError


@pytest.fixture(autouse=True)
def a_start_that_times_out(monkeypatch):
    async def find_or_start(_client):
        raise TimeoutError

    monkeypatch.setattr(DaemonClient, "find_or_start", find_or_start)


async def test_an_editor_is_told_that_the_start_timed_out():
    async with aiohttp.ClientSession() as http:
        with pytest.raises(UserError, match="Cannot reach the daemon: it timed out"):
            await DaemonClient(http).connect()


def test_a_command_is_told_that_the_start_timed_out():
    with pytest.raises(UserError, match="Cannot start the daemon: it timed out"):
        control.dashboard(browser=False)

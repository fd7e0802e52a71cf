import asyncio
import json
from types import SimpleNamespace

import psutil
import pytest

from ghostfill.daemon.server import battery
from tests.support.process import run
from tests.support.serving import until


@pytest.fixture
def supply(monkeypatch):
    """Ask for it before `service`."""
    found = SimpleNamespace(power_plugged=False)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: found)
    monkeypatch.setattr(battery, "_EVERY_S", 0.01)
    return found


async def test_status_says_when_the_battery_is_spared(supply, service):
    await until(lambda: service.status.saves_power)
    assert "Power    Saving the battery" in (await asyncio.to_thread(run, "status")).stdout
    supply.power_plugged = True
    await until(lambda: not service.status.saves_power)
    said = await asyncio.to_thread(run, "status", "--json")
    assert json.loads(said.stdout)["saves_power"] is False


@pytest.mark.parametrize("is_on", [True, False])
async def test_the_setting_overrules_the_power_supply(service, is_on):
    service.reconfigure(service.settings.model_copy(update={"battery_saver": is_on}))
    service.note_battery(not is_on)
    assert service.status.saves_power is is_on


@pytest.mark.parametrize("found", [None, SimpleNamespace(power_plugged=None), OSError("no /sys")])
def test_an_unknown_supply_counts_as_mains(monkeypatch, found):
    def read():
        if isinstance(found, OSError):
            raise found
        return found

    monkeypatch.setattr(psutil, "sensors_battery", read)
    assert battery._is_discharging() is False

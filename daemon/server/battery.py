"""Following whether the machine runs on its battery."""

import asyncio
from collections.abc import Callable

import psutil

_EVERY_S = 30


async def follow_battery(note: Callable[[bool], None]) -> None:
    while True:
        # Some firmware takes a good part of a second to answer.
        note(await asyncio.to_thread(_is_discharging))
        await asyncio.sleep(_EVERY_S)


def _is_discharging() -> bool:
    try:
        battery = psutil.sensors_battery()
    except (OSError, ValueError):  # as in a container, or with an odd driver
        return False
    return battery is not None and battery.power_plugged is False

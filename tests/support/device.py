"""The device that the real runtime is tested on. A software GPU is used only if it is named."""

import os

from ghostfill.engine.local.loading import find_device
from ghostfill.engine.model.devices import Device, satisfies

_WANTED = Device(os.environ.get("GHOSTFILL_DEVICE", Device.AUTO))
DEVICE = find_device(_WANTED)
assert _WANTED is Device.AUTO or satisfies(DEVICE, _WANTED), f"There is no {_WANTED} device."

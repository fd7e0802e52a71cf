"""The device that the real runtime is tested on. A software GPU is used only if it is named."""

import os

from ghostfill.engine.local.loading import find_device
from ghostfill.engine.model.devices import Device

DEVICE = find_device(Device(os.environ.get("GHOSTFILL_DEVICE", Device.AUTO)))

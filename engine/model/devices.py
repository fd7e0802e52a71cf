"""Choosing between the GPU and the CPU."""

import logging
from collections.abc import Collection
from enum import StrEnum

from ghostfill.engine.model.backend import ModelError

_log = logging.getLogger(__name__)


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    METAL = "metal"


def choose_device(requested: Device, gpus: Collection[Device]) -> Device:
    """`gpus` are those that this build of llama.cpp can use on this machine."""
    if requested is Device.AUTO:
        return next((each for each in (Device.CUDA, Device.METAL) if each in gpus), Device.CPU)
    if requested is not Device.CPU and requested not in gpus:
        raise ModelError(
            f"llama.cpp finds no {requested} device: either there is none, or llama-cpp-python was "
            f"built without it. Use --device cpu, or reinstall with: {install_command(requested)}"
        )
    return requested


def install_command(device: Device) -> str:
    flags = "" if device is Device.CPU else f"CMAKE_ARGS=-DGGML_{device.upper()}=ON "
    return f"{flags}pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python==0.3.38"


def device_in_use(chosen: Device, offloaded_layers: int) -> Device:
    """What really does the work, given how many layers llama.cpp says it moved to the GPU."""
    if chosen is not Device.CPU and offloaded_layers == 0:
        _log.warning("No layer of the model was offloaded to %s, so it runs on the CPU.", chosen)
        return Device.CPU
    return chosen

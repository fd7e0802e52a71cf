"""Choosing between the GPU and the CPU."""

from collections.abc import Collection
from enum import StrEnum


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    METAL = "metal"


def choose_device(requested: Device, gpus: Collection[str]) -> str:
    """`gpus` names the ggml back ends that have a GPU here. CUDA and Metal are preferred."""
    if requested is Device.AUTO:
        return min(gpus, key=lambda name: (name not in tuple(Device), name), default=Device.CPU)
    return requested if requested in gpus else Device.CPU


def install_command(device: str) -> str:
    flags = "" if device == Device.CPU else f"CMAKE_ARGS=-DGGML_{device.upper()}=ON "
    return f"{flags}pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python==0.3.38"


def not_offloaded(wanted: str) -> str:
    return (
        f"The model runs on the CPU: either there is no {wanted} device, or llama-cpp-python was "
        f"built without it. Reinstall that with: {install_command(wanted)}"
    )

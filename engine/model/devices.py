"""Choosing between the GPU and the CPU."""

import os
import sys
from collections.abc import Collection
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    METAL = "metal"
    VULKAN = "vulkan"


_ROCM = "rocm"
_PREFERRED = (Device.CUDA, Device.METAL, _ROCM)
_GPU_LIBRARIES = ("cuda", "hip", "metal", "musa", "opencl", "sycl", "vulkan")


def build_has_gpus() -> bool:
    """Told from llama.cpp's files, since its import may already open a driver."""
    package = find_spec("llama_cpp")
    usual = Path(package.origin).with_name("lib") if package and package.origin else None
    folder = os.environ.get("LLAMA_CPP_LIB_PATH") or usual
    return bool(folder and any(any(Path(folder).glob(f"*ggml-{e}.*")) for e in _GPU_LIBRARIES))


def choose_device(requested: Device, gpus: Collection[str]) -> str:
    """`gpus` names the ggml back ends that have a GPU here. A maker's own is preferred."""
    if requested is Device.AUTO:
        return min(gpus, key=lambda name: (name not in _PREFERRED, name), default=Device.CPU)
    return next((each for each in gpus if satisfies(each, requested)), Device.CPU)


def satisfies(device: str, requested: str) -> bool:
    """ROCm runs llama.cpp's CUDA code, so `cuda` asks for it too."""
    return requested in (device, Device.CUDA if device == _ROCM else None)


def how_to_get(device: str) -> str:
    """Advice for a build of llama.cpp that cannot use `device`."""
    # In the self-contained program, pip can replace nothing.
    if hasattr(sys, "frozen"):
        if device == Device.CPU:
            return "Install the bundle again, or build from source."
        return "Install the GPU's Vulkan driver and leave `device` at auto, or build from source."
    option = "HIP" if device == _ROCM else device.upper()
    flags = "" if device == Device.CPU else f"CMAKE_ARGS=-DGGML_{option}=ON "
    pip = "pip install --force-reinstall --no-deps --no-cache-dir llama-cpp-python==0.3.38"
    return f"Build llama.cpp on this machine: {flags}{pip}"


def not_offloaded(wanted: str, reason: str | None) -> str:
    if reason:
        return f"The model runs on the CPU, and not on {wanted}: {reason}."
    return (
        f"The model runs on the CPU: either there is no {wanted} device, or llama.cpp was "
        f"built without it. {how_to_get(wanted)}"
    )

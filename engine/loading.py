"""The daemon's way in to llama.cpp. Importing the library is slow, so it waits until here."""

from functools import partial
from pathlib import Path

from ghostfill.engine.decoding.local import LocalGenerator, Options
from ghostfill.engine.model.devices import Device, choose_device
from ghostfill.engine.model.threads import usable_threads


def find_device(requested: Device) -> Device:
    from ghostfill.engine.model import llama

    return choose_device(requested, llama.available_gpus())


async def load_model(
    path: Path, device: Device, threads: int | None, options: Options
) -> LocalGenerator:
    from ghostfill.engine.model import llama

    backend = partial(llama.LlamaBackend, path, device, threads or usable_threads())
    return await LocalGenerator.start(backend, options)

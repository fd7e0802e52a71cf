"""Loading a GGUF file as a generator. llama.cpp is slow to import, so each function imports it."""

from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from ghostfill.engine.local.generator import LocalGenerator, PromptOptions
from ghostfill.engine.model.backend import Backend, ModelError
from ghostfill.engine.model.devices import (
    Device,
    build_has_gpus,
    choose_device,
    not_offloaded,
    satisfies,
)
from ghostfill.engine.model.optional_parts import OptionalPart, parts_in_use
from ghostfill.engine.model.self_check import Diagnosis, open_checked
from ghostfill.engine.model.speed import Speed, measure_costs
from ghostfill.engine.model.threads import usable_threads
from ghostfill.engine.prompts.planner import PromptLayout
from ghostfill.engine.scheduling.scheduler import Scheduler

# A smaller context holds too few lines to complete from.
_SMALL_CONTEXT_TOKENS = 256
_USUAL_LAYOUT = (
    "This model fills gaps badly in the anchored layout, so the usual one is used. Keys will be "
    'slower. Set layout = "usual" to hide this notice.'
)


@dataclass(frozen=True)
class Runtime:
    device: Device
    threads: int | None = None
    context_tokens: int | None = None


@dataclass(frozen=True)
class Loaded:
    generator: LocalGenerator
    # None if the wanted GPU could not be used at all, so that it is tried again next time.
    diagnosis: Diagnosis | None
    warnings: tuple[str, ...]
    speed: Speed
    # What is left of the memory that the model is in.
    free_bytes: int


def find_device(requested: Device) -> str:
    # A driver may abort as early as the import.
    part = OptionalPart.GPU if build_has_gpus() and not OptionalPart.GPU.why_off else None
    with parts_in_use.opening(), parts_in_use.using(part):
        from ghostfill.engine.model import gpus

        if requested is Device.CPU:
            return requested
        found = gpus.available_gpus(with_software=requested is not Device.AUTO)
    return choose_device(requested, found)


def unused_backends() -> dict[str, str]:
    """For each GPU back end that this build could load but cannot use, the reason."""
    from ghostfill.engine.model import gpus

    return gpus.unused_backends()


def build_of_runtime() -> str:
    """A description of all that could change llama.cpp's results: version, kernels, features."""
    from ghostfill.engine.model import llama

    return llama.describe_build()


async def load_model(
    path: Path, runtime: Runtime, options: PromptOptions, known: Diagnosis | None
) -> Loaded:
    """With a `known` diagnosis no self-check is run."""
    from ghostfill.engine.model import gpus, llama, native

    device, warnings = find_device(runtime.device), []
    diagnosis, is_auto = Diagnosis(), runtime.device is Device.AUTO

    def measured(where: str) -> Backend:
        threads = runtime.threads or usable_threads()
        backend = llama.LlamaBackend(path, where, threads, runtime.context_tokens)
        try:
            measure_costs(backend)
        except BaseException:
            backend.close()
            raise
        return backend

    def open_on(where: str) -> Backend:
        try:
            return measured(where)
        # On Windows, ctypes turns an exception in native code into an OSError.
        except (ModelError, OSError) as error:
            if where == Device.CPU:
                raise
            # If the file is at fault, this fails as well.
            fallback = measured(Device.CPU)
            warnings.append(
                f"The model runs on the CPU. On {where}, which may be out of memory: {error}"
            )
            return fallback

    def load() -> Backend:
        nonlocal diagnosis
        with parts_in_use.opening():
            backend, diagnosis = open_checked(open_on, device, known, may_choose=is_auto)
        return backend

    scheduler = Scheduler(load)
    backend = await scheduler.until_loaded()
    wanted = device if is_auto else runtime.device
    picks_cpu = diagnosis.picks_cpu(may_choose=is_auto)
    warnings += _parts_off(runtime.device, backend.device)
    if not satisfies(backend.device, wanted) and not (warnings or picks_cpu):
        warnings.append(not_offloaded(wanted, gpus.unused_backends().get(wanted)))
    if native.kernel_warning and backend.device == Device.CPU:
        warnings.append(native.kernel_warning)
    options = replace(options, marker_order=diagnosis.marker_order)
    if diagnosis.needs_usual_layout and options.layout is PromptLayout.AUTO:
        options = replace(options, layout=PromptLayout.USUAL)
        warnings.append(_USUAL_LAYOUT)
    return Loaded(
        LocalGenerator(scheduler, backend, options),
        diagnosis if backend.device == device or picks_cpu else None,
        (*warnings, *diagnosis.findings, *_context_warnings(runtime.context_tokens, backend)),
        Speed.of(backend),
        sum(each.free_bytes for each in gpus.gpus_of(backend.device))
        or psutil.virtual_memory().available,
    )


def _parts_off(requested: Device, used: str) -> list[str]:
    missed = {
        OptionalPart.GPU: requested is not Device.CPU,
        OptionalPart.KERNELS: used == Device.CPU,
    }
    return [part.notice for part, is_missed in missed.items() if is_missed and part.why_off]


def _context_warnings(wanted: int | None, backend: Backend) -> list[str]:
    used = backend.context_tokens
    if wanted is not None and wanted > used:
        return [f"context_tokens = {wanted} is larger than the model's context, so {used} is used."]
    if used < _SMALL_CONTEXT_TOKENS:
        fix = "Raise context_tokens" if wanted == used else "Choose another model"
        return [f"A context of {used} tokens is too small for useful completions. {fix}."]
    return []

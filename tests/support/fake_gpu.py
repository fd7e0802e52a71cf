"""A Vulkan GPU at llama.cpp's own interface. The CPU does its sums.

As the real ones do, it ignores the abort callback, fails by ending the process, and, being
integrated, reports all of the machine's heaps as free.
"""

import ctypes
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

from ghostfill.engine.local import loading

_INTEGRATED = 2


@dataclass
class FakeGpu:
    step_s: float = 0.004
    prompt_tokens_per_s: float = 10_000
    kind: int = _INTEGRATED
    name: bytes = b"Vulkan"
    # `search`, `load`, or `use`, which is once the file at `trigger` exists.
    aborts_in: str = ""
    trigger: str = ""
    # Its own clock, which only its batches advance.
    now_s: float = 0.0
    batches: list[int] = field(default_factory=list)

    def install(self, patch=setattr):
        from ghostfill.engine.model import gpus, llama, speed

        native, load_model = llama.llama_cpp, llama.load_model
        decode, set_callback = native.llama_decode, native.llama_set_abort_callback
        offloaded = [False]

        def load(path, parameters):
            offloaded[0] = bool(parameters.n_gpu_layers)
            self._abort_if(offloaded[0] and self.aborts_in == "load")
            none = (ctypes.c_void_p * 1)()
            parameters.n_gpu_layers, parameters.devices = 0, ctypes.addressof(none)
            model = load_model(path, parameters)
            llama.native_log.offloaded_layers = int(offloaded[0])
            return model

        def run(context, batch):
            if offloaded[0]:
                self._abort_if(self.aborts_in == "use" and Path(self.trigger).exists())
                self.batches.append(batch.n_tokens)
                self.now_s += self.step_s + (batch.n_tokens - 1) / self.prompt_tokens_per_s
            return decode(context, batch)

        patch(gpus, "ggml_function", lambda name, *_: self._functions()[name])
        patch(llama, "load_model", load)
        patch(native, "llama_decode", run)
        patch(native, "llama_set_abort_callback", lambda *e: offloaded[0] or set_callback(*e))
        clock = SimpleNamespace(perf_counter=lambda: self.now_s)
        for module in () if self.aborts_in else (llama, speed):
            patch(module, "time", clock)

    def _functions(self):
        def memory(_device, free, total):
            free._obj.value = total._obj.value = 2**40

        return {
            "ggml_backend_dev_count": lambda: self._abort_if(self.aborts_in == "search") or 1,
            "ggml_backend_dev_get": lambda index: index + 1,
            "ggml_backend_dev_type": lambda _: self.kind,
            "ggml_backend_dev_description": lambda _: b"Fake GPU",
            "ggml_backend_dev_backend_reg": lambda device: device,
            "ggml_backend_reg_name": lambda _: self.name,
            "ggml_backend_dev_memory": memory,
        }

    def _abort_if(self, is_due):
        if is_due:
            abort()


def abort():
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.abort()


def install_at_first_use(**options):
    """For a child process, in which llama.cpp must not be imported earlier than usual."""

    def build_has_gpus():
        loading.build_has_gpus = lambda: True
        FakeGpu(**options).install()
        return True

    loading.build_has_gpus = build_has_gpus

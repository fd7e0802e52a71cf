"""The llama.cpp runtime, through llama-cpp-python's low-level API."""

import ctypes
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ghostfill.engine.model.backend import Logits, ModelError, Span
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.gguf_file import load_model, native_log, read_vocabulary
from ghostfill.engine.model.native import kernels, libggml, llama_cpp
from ghostfill.engine.model.profile import profile_of

_CONTEXT_TOKENS = 4096
_LEAST_CAPACITY_TOKENS = 2048
_BATCH_TOKENS = 2048
_ABORTED = 2
_ALL_LAYERS = 999
# Values of `ggml_backend_dev_type`: a discrete GPU, and an integrated one.
_GPU_TYPES = (1, 2)
# The `device` setting calls these back ends by another name than ggml does.
_SETTING_NAMES = {"rocm": Device.CUDA, "mtl": Device.METAL}


def available_gpus() -> set[str]:
    """The names of the back ends in this build that have a GPU on this machine."""
    llama_cpp.llama_backend_init()
    count = _ggml("ggml_backend_dev_count", ctypes.c_size_t)
    device = _ggml("ggml_backend_dev_get", ctypes.c_void_p, ctypes.c_size_t)
    backend = _ggml("ggml_backend_dev_backend_reg", ctypes.c_void_p, ctypes.c_void_p)
    name = _ggml("ggml_backend_reg_name", ctypes.c_char_p, ctypes.c_void_p)
    kind = _ggml("ggml_backend_dev_type", ctypes.c_int, ctypes.c_void_p)
    gpus = (each for each in map(device, range(count())) if kind(each) in _GPU_TYPES)
    names = (name(backend(each)).decode().lower() for each in gpus)
    return {_SETTING_NAMES.get(each, each) for each in names}


def describe_build() -> str:
    features = llama_cpp.llama_print_system_info().decode(errors="replace").strip(" |")
    ours = f"Ghostfill's {kernels.name} kernels" if kernels else "its own kernels"
    return f"llama-cpp-python {llama_cpp.__version__} with {ours}, {features}"


class LlamaBackend:
    def __init__(
        self, path: Path, device: str, threads: int, context_tokens: int | None = None
    ) -> None:
        parameters = llama_cpp.llama_model_default_params()
        parameters.n_gpu_layers = _ALL_LAYERS if profile_of(device).offloads_layers else 0
        self._model = load_model(path, parameters)
        self.device: str = device if native_log.offloaded_layers else Device.CPU
        self.context_tokens = min(
            llama_cpp.llama_model_n_ctx_train(self._model), context_tokens or _CONTEXT_TOKENS
        )
        is_recurrent = llama_cpp.llama_model_is_recurrent(self._model)
        is_recurrent = is_recurrent or llama_cpp.llama_model_is_hybrid(self._model)
        profile = replace(profile_of(self.device), threads=threads)
        self.profile = profile = profile.without_rollback() if is_recurrent else profile
        self.costs = replace(profile.costs)
        self.capacity_tokens = max(
            self.context_tokens * (1 if is_recurrent else 2), _LEAST_CAPACITY_TOKENS
        )

        options = llama_cpp.llama_context_default_params()
        options.n_ctx = self.capacity_tokens
        options.n_seq_max = profile.sequences
        # With a unified cache, sequences share cells, so copying one costs nothing.
        options.kv_unified = True
        options.n_batch = _BATCH_TOKENS
        options.n_ubatch = profile.micro_batch_tokens
        options.n_threads = options.n_threads_batch = profile.threads
        options.offload_kqv = options.op_offload = profile.offloads_layers
        # Without a full cache, a sliding-window model cannot drop its last tokens.
        options.swa_full = True
        context = llama_cpp.llama_init_from_model(self._model, options)
        if not context:
            llama_cpp.llama_model_free(self._model)
            raise ModelError(f"Cannot run {path} on {device}: {native_log.first_error()}")
        self._context = context
        self._memory: Any = llama_cpp.llama_get_memory(context)
        self._interruption = ctypes.create_string_buffer(2)
        self._no_interruption = ctypes.create_string_buffer(1)
        self._abort_callback = _native_abort_callback()
        self._batch = llama_cpp.llama_batch_init(_BATCH_TOKENS, 0, 1)
        self.vocabulary = read_vocabulary(self._model)

    def evaluate(self, spans: Sequence[Span], *, may_interrupt: bool) -> list[Logits] | None:
        outputs = self._fill_batch(spans)
        native_log.errors.clear()
        signal = self._interruption if may_interrupt else self._no_interruption
        llama_cpp.llama_set_abort_callback(
            self._context, self._abort_callback, ctypes.cast(signal, ctypes.c_void_p)
        )
        started = time.perf_counter()
        status = llama_cpp.llama_decode(self._context, self._batch)
        if status == _ABORTED:
            for span in spans:
                self.truncate(span.sequence, span.position)
            return None
        if status:
            raise ModelError(f"Decoding failed with status {status}: {native_log.first_error()}")
        llama_cpp.llama_synchronize(self._context)
        self.costs.note(self._batch.n_tokens, len(outputs), time.perf_counter() - started)
        rows: list[Any] = [llama_cpp.llama_get_logits_ith(self._context, each) for each in outputs]
        return [np.ctypeslib.as_array(row, (len(self.vocabulary),)).copy() for row in rows]

    def interrupt(self) -> None:
        self._interruption.value = b"!"

    def resume(self) -> None:
        self._interruption.value = b""

    def truncate(self, sequence: int, length: int) -> int:
        if length > 0 and llama_cpp.llama_memory_seq_rm(self._memory, sequence, length, -1):
            return length
        # A recurrent model cannot drop only its last tokens.
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)
        return 0

    def copy(self, source: int, target: int, length: int) -> None:
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._context)
        llama_cpp.llama_model_free(self._model)

    def _fill_batch(self, spans: Sequence[Span]) -> list[int]:
        """Returns the indices in the batch of the tokens whose logits are wanted."""
        batch: Any = self._batch
        if sum(len(span.tokens) for span in spans) > _BATCH_TOKENS:
            raise ValueError(f"A batch holds at most {_BATCH_TOKENS} tokens")
        index, outputs = 0, []
        for span in spans:
            for offset, token in enumerate(span.tokens):
                is_output = offset >= len(span.tokens) - span.outputs
                batch.token[index] = token
                batch.pos[index] = span.position + offset
                batch.n_seq_id[index] = 1
                batch.seq_id[index][0] = span.sequence
                batch.logits[index] = is_output
                outputs += [index] * is_output
                index += 1
        batch.n_tokens = index
        return outputs


def _native_abort_callback() -> Any:
    """C's `strlen`, so that llama.cpp aborts once the buffer that it is given is not empty.

    A Python callback would take the GIL between every two operations, a thousand times a step.
    """
    library = ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)
    return llama_cpp.ggml_abort_callback(("strlen", library))


def _ggml(name: str, result: type, *arguments: type) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, libggml))

"""The llama.cpp runtime, through llama-cpp-python's low-level API."""

import ctypes
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ghostfill.engine.model.backend import DeviceError, Logits, ModelError, Span
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.free_cores import FreeCores
from ghostfill.engine.model.gguf_file import file_type, load_model, read_vocabulary
from ghostfill.engine.model.gpus import Gpu, gpus_of
from ghostfill.engine.model.memory import AttentionMemory, RecurrentMemory
from ghostfill.engine.model.native import kernels, llama_cpp, native_log
from ghostfill.engine.model.native_batch import MOST_TOKENS, NativeBatch
from ghostfill.engine.model.optional_parts import OptionalPart, parts_in_use
from ghostfill.engine.model.profile import capacity_for, profile_of

_ABORTED = 2
_ALL_LAYERS = 999
_Q4_K_FILES = (llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_S, llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_K_M)
_DO_BARRIERS_SLEEP = (
    sys.platform == "linux" and b"OPENMP = 1" in llama_cpp.llama_print_system_info()
)


def describe_build() -> str:
    features = llama_cpp.llama_print_system_info().decode(errors="replace").strip(" |")
    ours = f"Ghostfill's {kernels.name} kernels" if kernels else "its own kernels"
    return f"llama-cpp-python {llama_cpp.__version__} with {ours}, {features}"


class LlamaBackend:
    def __init__(
        self, path: Path, device: str, threads: int, context_tokens: int | None = None
    ) -> None:
        gpus = gpus_of(device)
        self._part = OptionalPart.GPU if gpus else _optional_kernels()
        parts_in_use.note(self._part)
        self._model = model = _load_on(gpus, path)
        self.device: str = device if native_log.offloaded_layers else Device.CPU
        profile = replace(profile_of(self.device), threads=threads)
        if llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model):
            profile = profile.for_recurrent_model()
        self.profile, self.costs = profile, replace(profile.costs)
        fitting = profile.context_within(sum(e.free_bytes for e in gpus), _kv_token_bytes(model))
        trained = llama_cpp.llama_model_n_ctx_train(model)
        self.context_tokens = min(trained, context_tokens or fitting)
        self.capacity_tokens = capacity_for(self.context_tokens)
        context = llama_cpp.llama_init_from_model(model, self._context_options())
        if not context:
            llama_cpp.llama_model_free(model)
            raise ModelError(f"Cannot run {path} on {device}: {native_log.first_error()}")
        self._context = context
        self._memory = (
            RecurrentMemory(context)
            if profile.needs_checkpoints
            else AttentionMemory(context, llama_cpp.llama_model_n_swa(model))
        )
        self._interruption = ctypes.create_string_buffer(2)
        self._no_interruption = ctypes.create_string_buffer(1)
        self._abort_callback = _native_abort_callback()
        self._batch = NativeBatch()
        self._free_cores = FreeCores()
        self.vocabulary = read_vocabulary(model)

    @property
    def is_machine_busy(self) -> bool:
        is_on_cpu = not self.profile.offloads_layers
        return is_on_cpu and self._free_cores.count() <= self.profile.threads // 2

    def follow_free_cores(self) -> None:
        if not self.profile.offloads_layers:
            # A second thread wins a larger share of a busy machine, unless barriers only spin.
            least = 2 if _DO_BARRIERS_SLEEP else 1
            threads = min(max(self._free_cores.count(), least), self.profile.threads)
            llama_cpp.llama_set_n_threads(self._context, threads, threads)

    def evaluate(self, spans: Sequence[Span], *, may_interrupt: bool) -> list[Logits] | None:
        parts_in_use.note(self._part)
        if may_interrupt and self._interruption.value:
            return None
        if self.profile.offloads_layers and any(not each.position for each in spans):
            return self._run_first_tokens_apart(spans)
        return self._run(spans, may_interrupt=may_interrupt)

    def interrupt(self) -> None:
        self._interruption.value = b"!"

    def resume(self) -> None:
        self._interruption.value = b""

    def resumable(self, sequence: int, length: int) -> int:
        return self._memory.resumable(sequence, length)

    def truncate(self, sequence: int, length: int) -> None:
        self._memory.truncate(sequence, length)

    def copy(self, source: int, target: int, length: int) -> None:
        self._memory.copy(source, target, length)

    def close(self) -> None:
        parts_in_use.note(self._part)
        llama_cpp.llama_free(self._context)
        llama_cpp.llama_model_free(self._model)
        parts_in_use.note(None)

    def _context_options(self) -> llama_cpp.llama_context_params:
        options: llama_cpp.llama_context_params = llama_cpp.llama_context_default_params()
        profile = self.profile
        options.n_ctx = self.capacity_tokens
        options.n_seq_max = profile.sequences
        # With a unified cache, sequences share cells, so copying one costs nothing.
        options.kv_unified = True
        options.n_batch = MOST_TOKENS
        options.n_ubatch = profile.micro_batch_tokens
        options.n_threads = options.n_threads_batch = profile.threads
        options.offload_kqv = options.op_offload = profile.offloads_layers
        # Without a full cache, a sliding-window model cannot drop its last tokens.
        options.swa_full = True
        return options

    def _run_first_tokens_apart(self, spans: Sequence[Span]) -> list[Logits]:
        """A first token's activations are huge, and overflow the 16-bit floats that a GPU uses
        in a batch of several tokens. Granite then writes nonsense.
        """
        parts = [part for each in spans for part in _first_token_apart(each)]
        batches = [[e] for e in parts if not e.position] + [[e for e in parts if e.position]]
        rows: dict[int, list[Logits]] = {}
        for batch in filter(None, batches):
            unread = iter(self._run(batch, may_interrupt=False) or ())
            rows |= {id(e): [next(unread).copy() for _ in range(e.outputs)] for e in batch}
        return [row for each in parts for row in rows[id(each)]]

    def _run(self, spans: Sequence[Span], *, may_interrupt: bool) -> list[Logits] | None:
        outputs = self._batch.fill(spans)
        started = time.perf_counter()
        # A recurrent batch that stopped halfway would leave other sequences' states damaged too.
        if not self._decode(may_interrupt=may_interrupt and not self.profile.needs_checkpoints):
            for span in spans:
                self.truncate(span.sequence, span.position)
            return None
        tokens, seconds = self._batch.struct.n_tokens, time.perf_counter() - started
        self.costs.note(tokens, len(outputs), seconds, self.profile.chunk_at(self.costs))
        for span in spans:
            self._memory.note(span)
        rows: list[Any] = [llama_cpp.llama_get_logits_ith(self._context, each) for each in outputs]
        return [np.ctypeslib.as_array(row, (len(self.vocabulary),)) for row in rows]

    def _decode(self, *, may_interrupt: bool) -> bool:
        """False if it was interrupted."""
        native_log.errors.clear()
        signal = self._interruption if may_interrupt else self._no_interruption
        llama_cpp.llama_set_abort_callback(
            self._context, self._abort_callback, ctypes.cast(signal, ctypes.c_void_p)
        )
        status = llama_cpp.llama_decode(self._context, self._batch.struct)
        if status == _ABORTED:
            return False
        if status:
            raise ModelError(f"Decoding failed with status {status}: {native_log.first_error()}")
        native_log.errors.clear()
        llama_cpp.llama_synchronize(self._context)
        # Out of memory, Metal reports success and only logs an error. Every later batch then fails.
        if native_log.errors and self.profile.offloads_layers:
            raise DeviceError(f"The {self.device} device failed: {native_log.first_error()}")
        return True


def _first_token_apart(span: Span) -> list[Span]:
    if span.position or len(span.tokens) == 1:
        return [span]
    first = Span(span.sequence, 0, span.tokens[:1], outputs=int(span.outputs == len(span.tokens)))
    outputs = span.outputs - first.outputs
    return [first, replace(span, position=1, tokens=span.tokens[1:], outputs=outputs)]


def _load_on(gpus: list[Gpu], path: Path) -> llama_cpp.llama_model_p:
    parameters = llama_cpp.llama_model_default_params()
    parameters.n_gpu_layers = _ALL_LAYERS if gpus else 0
    # Without this list, a build with several back ends would use them all.
    handles = (ctypes.c_void_p * (len(gpus) + 1))(*(each.handle for each in gpus))
    parameters.devices = ctypes.addressof(handles)
    parameters.use_extra_bufts = _may_repack(path)
    return load_model(path, parameters)


def _optional_kernels() -> OptionalPart | None:
    return None if OptionalPart.KERNELS.why_off else OptionalPart.KERNELS


def _may_repack(path: Path) -> bool:
    """Whether llama.cpp may rearrange the weights for its special CPU kernels."""
    if OptionalPart.KERNELS.why_off:
        return False
    # GCC 12 drops the stores to AMX's tile configuration, and the first product dies of SIGILL.
    # A build does not tell which compiler made it, so none uses AMX.
    if b"AMX_INT8 = 1" in llama_cpp.llama_print_system_info():
        return False
    # For these quantisations, llama.cpp's kernels are slower than ours.
    return not (kernels and file_type(path) in _Q4_K_FILES)


def _kv_token_bytes(model: llama_cpp.llama_model_p) -> int:
    """An estimate: a key and a value of 16-bit floats in each layer."""
    heads = max(llama_cpp.llama_model_n_head(model), 1)
    width = llama_cpp.llama_model_n_embd(model) // heads
    shared_heads = llama_cpp.llama_model_n_head_kv(model) or heads
    return int(4 * llama_cpp.llama_model_n_layer(model) * shared_heads * width)


def _native_abort_callback() -> Any:
    """C's `strlen`, so that llama.cpp aborts once the buffer that it is given is not empty.

    A Python callback would take the GIL between every two operations, a thousand times a step.
    """
    library = ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)
    return llama_cpp.ggml_abort_callback(("strlen", library))

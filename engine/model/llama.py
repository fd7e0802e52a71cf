"""The llama.cpp runtime, through llama-cpp-python's low-level API."""

import ctypes
import re
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp._ggml import libggml

from ghostfill.engine.model.backend import Logits, ModelError
from ghostfill.engine.model.devices import Device, device_in_use
from ghostfill.engine.model.fim import is_marker
from ghostfill.engine.model.vocabulary import Vocabulary

_CONTEXT_TOKENS = 4096
_BATCH_TOKENS = 512
_ALL_LAYERS = 999
_GGML_ERROR = 4
_BACKEND_NAMES = {b"CUDA": Device.CUDA, b"ROCm": Device.CUDA, b"MTL": Device.METAL}
_METADATA_KEYS = ("general.architecture", "general.name", "general.basename")


class _NativeLog:
    """Keeps what we need of llama.cpp's log. Its own quiet mode would mute the whole process."""

    def __init__(self) -> None:
        self.errors: deque[str] = deque(maxlen=8)
        self.offloaded_layers = 0
        self._callback = llama_cpp.llama_log_callback(self._receive)
        llama_cpp.llama_log_set(self._callback, ctypes.c_void_p(0))

    def first_error(self) -> str:
        return self.errors[0] if self.errors else "llama.cpp gave no reason"

    def _receive(self, level: int, text: bytes, _user_data: object) -> None:
        if level == _GGML_ERROR:
            self.errors.append(text.decode(errors="replace").strip())
        elif offloaded := re.search(rb"offloaded (\d+)/\d+ layers", text):
            self.offloaded_layers = int(offloaded.group(1))


_native_log = _NativeLog()


def available_gpus() -> set[Device]:
    llama_cpp.llama_backend_init()
    count = _ggml("ggml_backend_dev_count", ctypes.c_size_t)
    device = _ggml("ggml_backend_dev_get", ctypes.c_void_p, ctypes.c_size_t)
    backend = _ggml("ggml_backend_dev_backend_reg", ctypes.c_void_p, ctypes.c_void_p)
    name = _ggml("ggml_backend_reg_name", ctypes.c_char_p, ctypes.c_void_p)
    names = {name(backend(device(index))) for index in range(count())}
    return {gpu for known, gpu in _BACKEND_NAMES.items() if known in names}


def load_vocabulary(path: Path) -> Vocabulary:
    """Only the tokenizer of a GGUF file. It stays in memory until the process ends."""
    parameters = llama_cpp.llama_model_default_params()
    parameters.vocab_only = True
    return _read_vocabulary(_load_model(path, parameters))


class LlamaBackend:
    def __init__(self, path: Path, device: Device, threads: int) -> None:
        parameters = llama_cpp.llama_model_default_params()
        parameters.n_gpu_layers = 0 if device is Device.CPU else _ALL_LAYERS
        self._model = _load_model(path, parameters)
        self.device: str = device_in_use(device, _native_log.offloaded_layers)
        self.context_tokens = min(llama_cpp.llama_model_n_ctx_train(self._model), _CONTEXT_TOKENS)

        options = llama_cpp.llama_context_default_params()
        options.n_ctx = self.context_tokens
        options.n_batch = options.n_ubatch = _BATCH_TOKENS
        options.n_threads = options.n_threads_batch = threads
        options.offload_kqv = options.op_offload = self.device != Device.CPU
        # A sliding-window model can go back over its last tokens only with a full cache.
        options.swa_full = True
        context = llama_cpp.llama_init_from_model(self._model, options)
        if not context:
            llama_cpp.llama_model_free(self._model)
            raise ModelError(f"Cannot run {path} on {device}: {_native_log.first_error()}")
        self._context = context
        self._batch = llama_cpp.llama_batch_init(_BATCH_TOKENS, 0, 1)
        self.vocabulary = _read_vocabulary(self._model)

    def evaluate(self, tokens: Sequence[int], position: int, *, want_logits: bool) -> Logits | None:
        if len(tokens) > _BATCH_TOKENS:
            raise ValueError(f"A batch holds at most {_BATCH_TOKENS} tokens")
        batch: Any = self._batch
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index] = token
            batch.pos[index] = position + index
            batch.n_seq_id[index] = 1
            batch.seq_id[index][0] = 0
            batch.logits[index] = want_logits and index == len(tokens) - 1
        _native_log.errors.clear()
        if status := llama_cpp.llama_decode(self._context, batch):
            raise ModelError(f"Decoding failed with status {status}: {_native_log.first_error()}")
        if not want_logits:
            return None
        logits: Any = llama_cpp.llama_get_logits_ith(self._context, -1)
        return np.array(np.ctypeslib.as_array(logits, (len(self.vocabulary),)), dtype=np.float32)

    def truncate(self, length: int) -> int:
        memory = llama_cpp.llama_get_memory(self._context)
        assert memory is not None
        if length > 0 and llama_cpp.llama_memory_seq_rm(memory, 0, length, -1):
            return length
        # A recurrent model cannot drop only its last tokens.
        llama_cpp.llama_memory_clear(memory, False)
        return 0

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._context)
        llama_cpp.llama_model_free(self._model)


def _ggml(name: str, result: type, *arguments: type) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, libggml))


def _load_model(path: Path, parameters: llama_cpp.llama_model_params) -> llama_cpp.llama_model_p:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}") from error
    if magic != b"GGUF":
        raise ModelError(f"{path} is not a GGUF file: it does not start with the GGUF signature.")
    llama_cpp.llama_backend_init()
    _native_log.errors.clear()
    _native_log.offloaded_layers = 0
    model: llama_cpp.llama_model_p | None
    model = llama_cpp.llama_model_load_from_file(bytes(path), parameters)
    if not model:
        raise ModelError(
            f"Cannot load {path}; it may be corrupt or incomplete: {_native_log.first_error()}"
        )
    return model


def _read_vocabulary(model: llama_cpp.llama_model_p) -> Vocabulary:
    vocab = llama_cpp.llama_model_get_vocab(model)
    assert vocab is not None
    buffer = ctypes.create_string_buffer(4096)
    pieces, specials = [], {}
    for token in range(llama_cpp.llama_vocab_n_tokens(vocab)):
        length = llama_cpp.llama_token_to_piece(vocab, token, buffer, len(buffer), 0, False)
        piece = ctypes.string_at(buffer, max(length, 0))
        pieces.append(piece)
        if not piece or piece.endswith((b">", b"]")):
            spelling = llama_cpp.llama_vocab_get_text(vocab, token).decode(errors="replace")
            if not piece or is_marker(spelling) or llama_cpp.llama_vocab_is_eog(vocab, token):
                specials[spelling] = token

    def tokenize(text: bytes) -> list[int]:
        tokens = (llama_cpp.llama_token * (len(text) * 3 + 8))()
        count = llama_cpp.llama_tokenize(vocab, text, len(text), tokens, len(tokens), False, False)
        return list(tokens[: max(count, 0)])

    metadata = {
        key: buffer.value.decode(errors="replace")
        for key in _METADATA_KEYS
        if llama_cpp.llama_model_meta_val_str(model, key.encode(), buffer, len(buffer)) >= 0
    }
    fim = (
        llama_cpp.llama_vocab_fim_pre(vocab),
        llama_cpp.llama_vocab_fim_suf(vocab),
        llama_cpp.llama_vocab_fim_mid(vocab),
    )
    bos = llama_cpp.llama_vocab_bos(vocab)
    return Vocabulary(
        pieces,
        specials,
        tokenize,
        bos=bos if bos >= 0 else None,
        adds_bos=llama_cpp.llama_vocab_get_add_bos(vocab),
        declared_fim=fim if min(fim) >= 0 else None,
        metadata=metadata,
    )

"""Opening a GGUF file with llama.cpp, and reading its vocabulary."""

import ctypes
from pathlib import Path

from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.model.fim import is_marker
from ghostfill.engine.model.native import ggml_function, llama_cpp, native_log
from ghostfill.engine.model.vocabulary import CHAT_TEMPLATE, Vocabulary

_GGUF_UINT32 = 4
_METADATA_KEYS = ("general.architecture", "general.name", "general.basename")


class _ReadOptions(ctypes.Structure):
    _fields_ = (("no_alloc", ctypes.c_bool), ("context", ctypes.c_void_p))


def file_type(path: Path) -> int | None:
    """A `llama_ftype`, such as Q4_K_M's. Only the file's header is read."""
    pointer, index, text = ctypes.c_void_p, ctypes.c_int64, ctypes.c_char_p
    read = ggml_function("gguf_init_from_file", pointer, text, _ReadOptions)
    if not (header := read(bytes(path), _ReadOptions(True, None))):
        return None
    key = ggml_function("gguf_find_key", index, pointer, text)(header, b"general.file_type")
    # Reading a missing key, or one of another type, would end the process.
    kind = ggml_function("gguf_get_kv_type", ctypes.c_int, pointer, index)
    value = ggml_function("gguf_get_val_u32", ctypes.c_uint32, pointer, index)
    found = value(header, key) if key >= 0 and kind(header, key) == _GGUF_UINT32 else None
    ggml_function("gguf_free", None, pointer)(header)
    return found


def load_model(path: Path, parameters: llama_cpp.llama_model_params) -> llama_cpp.llama_model_p:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}") from error
    if magic != b"GGUF":
        raise ModelError(f"{path} is not a GGUF file: it does not start with the GGUF signature.")
    llama_cpp.llama_backend_init()
    native_log.errors.clear()
    native_log.offloaded_layers = 0
    model: llama_cpp.llama_model_p | None
    model = llama_cpp.llama_model_load_from_file(bytes(path), parameters)
    if not model:
        raise ModelError(
            f"Cannot load {path}; it may be corrupt or incomplete: {native_log.first_error()}"
        )
    return model


def read_vocabulary(model: llama_cpp.llama_model_p) -> Vocabulary:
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
    if template := llama_cpp.llama_model_chat_template(model, None):
        metadata[CHAT_TEMPLATE] = template.decode(errors="replace")
    bos, eos = llama_cpp.llama_vocab_bos(vocab), llama_cpp.llama_vocab_eos(vocab)
    return Vocabulary(
        pieces,
        specials,
        tokenize,
        bos=bos if bos >= 0 else None,
        eos=eos if eos >= 0 else None,
        adds_bos=llama_cpp.llama_vocab_get_add_bos(vocab),
        declared_fim=fim if min(fim) >= 0 else None,
        metadata=metadata,
    )

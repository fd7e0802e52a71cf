"""Stand-ins for Qwen2.5-Coder, whose weights have not been to hand. Both have its vocabulary."""

from functools import cache

import gguf
import numpy as np

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
# Qwen2.5 gave these to the first of Qwen2's padding tokens.
_FIRST_ADDED = 151_646
_ADDED = (
    *("object_ref_start", "object_ref_end", "box_start", "box_end", "quad_start", "quad_end"),
    *("vision_start", "vision_end", "vision_pad", "image_pad", "video_pad", "tool", "tool_end"),
    *("fim_prefix", "fim_middle", "fim_suffix", "fim_pad", "repo_name", "file_sep"),
)
_GRANITE_SPELLINGS = {"<|endoftext|>": "<|end_of_text|>", "<|file_sep|>": "<|filename|>"}
# Those of the 0.5B, which has 24 such layers.
_WIDTH, _HEADS, _SHARED_HEADS, _HIDDEN, _LAYERS = 896, 14, 2, 4864, 2
_SHARED_WIDTH = _WIDTH // _HEADS * _SHARED_HEADS
_MATRICES = {
    **{f"attn_{each}": (_WIDTH, _WIDTH) for each in ("q", "output")},
    **{f"attn_{each}": (_SHARED_WIDTH, _WIDTH) for each in "kv"},
    **{f"ffn_{each}": (_HIDDEN, _WIDTH) for each in ("gate", "up")},
    "ffn_down": (_WIDTH, _HIDDEN),
}


def write_qwen_shapes(vocabulary, path):
    """Qwen2's architecture with random weights."""
    writer, rng = gguf.GGUFWriter(path, "qwen2"), np.random.default_rng(0)
    writer.add_context_length(32_768)
    writer.add_embedding_length(_WIDTH)
    writer.add_block_count(_LAYERS)
    writer.add_feed_forward_length(_HIDDEN)
    writer.add_head_count(_HEADS)
    writer.add_head_count_kv(_SHARED_HEADS)
    writer.add_rope_freq_base(1e6)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)

    def add_matrix(name, rows, columns):
        blocks = rng.integers(0, 256, (rows, columns // 32, 34), np.uint8)
        blocks[..., :2] = np.float16([columns**-0.5 / 74]).view(np.uint8)
        writer.add_tensor(f"{name}.weight", blocks.reshape(rows, -1), raw_dtype=_Q8_0)

    add_matrix("token_embd", len(_add_vocabulary(writer, vocabulary)), _WIDTH)
    writer.add_tensor("output_norm.weight", np.ones(_WIDTH, np.float32))
    for layer in range(_LAYERS):
        for name, shape in _MATRICES.items():
            add_matrix(f"blk.{layer}.{name}", *shape)
        for name in ("attn_norm", "ffn_norm"):
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(_WIDTH, np.float32))
        for name in ("attn_q", "attn_k", "attn_v"):
            bias = rng.normal(0, 0.1, _MATRICES[name][0]).astype(np.float32)
            writer.add_tensor(f"blk.{layer}.{name}.bias", bias)
    return _finish(writer, path)


def write_granite_as_qwen(vocabulary, granite, path, unlearnt=()):
    """Granite's weights. A token that it lacks, or is to unlearn, gets an unused token's row."""
    source, writer = gguf.GGUFReader(granite), gguf.GGUFWriter(path, "granite")
    for name, each in source.fields.items():
        if name.startswith("granite.") and name != "granite.vocab_size":
            writer.add_key_value(name, each.contents(), each.types[0])
    rows = {e: at for at, e in enumerate(source.fields["tokenizer.ggml.tokens"].contents())}
    unused = rows["<|unused_1|>"]
    spellings = (_GRANITE_SPELLINGS.get(e, e) for e in _add_vocabulary(writer, vocabulary))
    order = [unused if each in unlearnt else rows.get(each, unused) for each in spellings]
    for tensor in source.tensors:
        data = tensor.data[order] if tensor.name == "token_embd.weight" else tensor.data
        writer.add_tensor(tensor.name, data, raw_dtype=tensor.tensor_type)
    return _finish(writer, path)


@cache
def _read_vocabulary(path):
    fields, names = gguf.GGUFReader(path).fields, ("tokens", "token_type", "merges")
    return [fields[f"tokenizer.ggml.{each}"].contents() for each in names]


def _add_vocabulary(writer, vocabulary):
    tokens, kinds, merges = _read_vocabulary(vocabulary)
    for token, name in enumerate(_ADDED, _FIRST_ADDED):
        tokens[token], kinds[token] = f"<|{name}|>", int(gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(merges)
    writer.add_eos_token_id(tokens.index("<|endoftext|>"))
    writer.add_add_bos_token(False)
    return tokens


def _finish(writer, path):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path

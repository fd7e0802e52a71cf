"""GGUF files with random weights, one for each way in which a model remembers its prompt."""

import gguf
import numpy as np

_WIDTH, _HEADS, _HIDDEN, _STATE, _RANK, _TOKENS = 64, 4, 96, 8, 4, 259
_HEAD = _WIDTH // _HEADS
_ATTENTION = {
    **{f"attn_{each}.weight": (_WIDTH, _WIDTH) for each in ("q", "k", "v", "output")},
    **{f"attn_{each}_norm.weight": (_HEAD,) for each in "qk"},
}
_FEED_FORWARD = {
    "ffn_norm.weight": (_WIDTH,),
    "ffn_gate.weight": (_HIDDEN, _WIDTH),
    "ffn_up.weight": (_HIDDEN, _WIDTH),
    "ffn_down.weight": (_WIDTH, _HIDDEN),
}
_CONVOLUTION = {
    "shortconv.conv.weight": (_WIDTH, 3),
    "shortconv.in_proj.weight": (3 * _WIDTH, _WIDTH),
    "shortconv.out_proj.weight": (_WIDTH, _WIDTH),
}
_STATE_SPACE = {
    "ssm_in.weight": (4 * _WIDTH, _WIDTH),
    "ssm_conv1d.weight": (2 * _WIDTH, 4),
    "ssm_conv1d.bias": (2 * _WIDTH,),
    "ssm_x.weight": (_RANK + 2 * _STATE, 2 * _WIDTH),
    "ssm_dt.weight": (2 * _WIDTH, _RANK),
    "ssm_dt.bias": (2 * _WIDTH,),
    "ssm_a": (2 * _WIDTH, _STATE),
    "ssm_d": (2 * _WIDTH,),
    "ssm_out.weight": (_WIDTH, 2 * _WIDTH),
}
_POST_NORMS = {f"post_{each}_norm.weight": (_WIDTH,) for each in ("attention", "ffw")}
_SSM = {"conv_kernel": 4, "state_size": _STATE, "time_step_rank": _RANK, "inner_size": 2 * _WIDTH}
# The architecture, its own settings, and each layer's tensors.
KINDS = {
    "hybrid": (
        "lfm2",
        {"shortconv.l_cache": 3, "attention.head_count_kv": [0, _HEADS]},
        [_CONVOLUTION | _FEED_FORWARD, _ATTENTION | _FEED_FORWARD],
    ),
    "windowed hybrid": (
        "lfm2",
        {
            "shortconv.l_cache": 3,
            "attention.head_count_kv": [0, _HEADS],
            "attention.sliding_window": 16,
        },
        [_CONVOLUTION | _FEED_FORWARD, _ATTENTION | _FEED_FORWARD],
    ),
    "recurrent": ("mamba", {f"ssm.{k}": v for k, v in _SSM.items()}, [_STATE_SPACE] * 2),
    "sliding window": (
        "gemma3",
        {"attention.sliding_window": 16},
        [_ATTENTION | _FEED_FORWARD | _POST_NORMS] * 2,
    ),
    "full attention": ("qwen3", {}, [_ATTENTION | _FEED_FORWARD] * 2),
}


def write_tiny_model(kind, path, **writer_options):
    architecture, settings, layers = KINDS[kind]
    writer = gguf.GGUFWriter(path, architecture, **writer_options)
    usual = {
        "context_length": 4096,
        "embedding_length": _WIDTH,
        "block_count": len(layers),
        "feed_forward_length": _HIDDEN,
        "attention.head_count": _HEADS,
    }
    for name, value in (usual | settings).items():
        add = writer.add_array if isinstance(value, list) else writer.add_uint32
        add(f"{architecture}.{name}", value)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>", *(f"<0x{each:02X}>" for each in range(256))])
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, *[kinds.CONTROL] * 2, *[kinds.BYTE] * 256])
    writer.add_add_space_prefix(False)
    last_norm = "token_embd_norm" if architecture == "lfm2" else "output_norm"
    shapes = dict.fromkeys(("token_embd.weight", "output.weight"), (_TOKENS, _WIDTH))
    shapes[f"{last_norm}.weight"] = (_WIDTH,)
    for number, layer in enumerate(layers):
        tensors = layer | {"attn_norm.weight": (_WIDTH,)}
        shapes |= {f"blk.{number}.{name}": shape for name, shape in tensors.items()}
    rng = np.random.default_rng(0)
    for name, shape in shapes.items():
        values = np.ones(shape) if len(shape) == 1 else rng.normal(0, shape[-1] ** -0.5, shape)
        # A state must decay, and slowly enough that the prompt's start still matters.
        values = -np.abs(values) / 100 if name.endswith("ssm_a") else values
        writer.add_tensor(name, values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path

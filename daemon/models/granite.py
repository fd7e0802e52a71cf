"""Converting a dense Granite 4.0 checkpoint to Q8_0 GGUF, without PyTorch."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

from ghostfill.daemon.link.errors import UserError

SOURCE_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "model.safetensors",
)

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
# Widening the whole embedding table to floats at once would take over a gigabyte.
_ROWS_AT_ONCE = 4096
_TENSOR_NAMES = {
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "shared_mlp.output_linear": "ffn_down",
}

_Bfloat16 = NDArray[np.uint16]


def convert(sources: Mapping[str, Path], output: Path, report: Callable[[int, int], None]) -> None:
    """`sources` gives the path of each of `SOURCE_FILES`."""
    config = json.loads(sources["config.json"].read_bytes())
    if set(config["layer_types"]) != {"attention"} or config["num_local_experts"]:
        raise UserError("Only dense, attention-only Granite checkpoints can be converted.")
    writer = gguf.GGUFWriter(output, "granite")
    _add_hyperparameters(writer, config)
    _add_tokenizer(writer, sources, config["vocab_size"])
    checkpoint = sources["model.safetensors"].read_bytes()
    stored = sorted(safetensors.deserialize(checkpoint))  # type: ignore[no-untyped-call]
    for number, (name, tensor) in enumerate(stored, start=1):
        if tensor["dtype"] != "BF16":
            raise UserError(f"Cannot convert {name}: it is {tensor['dtype']}, not BF16.")
        weights = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        for new_name, part in _rearranged(name, weights, config):
            _add_tensor(writer, f"{new_name}.weight", part)
        report(number, len(stored))
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        writer.close()


def _add_hyperparameters(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_name("Granite 4.0")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: gguf.GGUFWriter, sources: Mapping[str, Path], size: int) -> None:
    tokenizer = json.loads(sources["tokenizer.json"].read_bytes())
    options = json.loads(sources["tokenizer_config.json"].read_bytes())
    spellings = [f"[PAD{token}]" for token in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for spelling, token in tokenizer["model"]["vocab"].items():
        spellings[token], kinds[token] = spelling, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        is_control = added["special"] or added["content"].startswith("<|")
        spellings[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if is_control else gguf.TokenType.USER_DEFINED
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    # llama.cpp's name for the way that this tokenizer splits text before merging.
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(spellings)
    writer.add_token_types(kinds)
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(spellings.index(options["bos_token"]))
    writer.add_eos_token_id(spellings.index(options["eos_token"]))
    writer.add_unk_token_id(spellings.index(options["unk_token"]))
    writer.add_pad_token_id(spellings.index(options["pad_token"]))
    writer.add_add_bos_token(options["add_bos_token"])
    writer.add_bool("tokenizer.ggml.clean_spaces", options["clean_up_tokenization_spaces"])
    writer.add_chat_template(sources["chat_template.jinja"].read_text(encoding="utf-8"))


def _rearranged(
    name: str, weights: _Bfloat16, config: dict[str, Any]
) -> Iterator[tuple[str, _Bfloat16]]:
    role, block = name.removeprefix("model.").removesuffix(".weight"), ""
    if role.startswith("layers."):
        _, layer, role = role.split(".", 2)
        block = f"blk.{layer}."
    if role == "shared_mlp.input_linear":
        gate, up = np.split(weights, 2)
        yield f"{block}ffn_gate", gate
        yield f"{block}ffn_up", up
        return
    if role not in _TENSOR_NAMES:
        raise UserError(f"Cannot convert the checkpoint: the tensor {name} is unknown.")
    if role in ("self_attn.q_proj", "self_attn.k_proj"):
        # The checkpoint rotates each head's two halves; llama.cpp rotates neighbouring rows.
        half = config["hidden_size"] // config["num_attention_heads"] // 2
        halves = weights.reshape(-1, 2, half, weights.shape[1])
        weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
    yield block + _TENSOR_NAMES[role], weights


def _add_tensor(writer: gguf.GGUFWriter, name: str, weights: _Bfloat16) -> None:
    if weights.ndim == 1:
        writer.add_tensor(name, _widened(weights))
        return
    rows = range(0, len(weights), _ROWS_AT_ONCE)
    parts = [gguf.quantize(_widened(weights[row : row + _ROWS_AT_ONCE]), _Q8_0) for row in rows]
    writer.add_tensor(name, np.concatenate(parts), raw_dtype=_Q8_0)


def _widened(weights: _Bfloat16) -> NDArray[np.float32]:
    """A bfloat16 is the upper half of a float32."""
    return (weights.astype(np.uint32) << 16).view(np.float32)

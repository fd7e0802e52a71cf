"""The catalogue of models with short names, and the parsing of Hugging Face model names."""

import re
from dataclasses import dataclass

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.+-]*(?:/\w[\w.+-]*)*))?", re.ASCII)
_QUANTISATION = re.compile(r"[\w-]+")


@dataclass(frozen=True)
class HubModel:
    repo: str
    # None until the repository's files have been listed.
    file: str | None
    # Whether `file` is converted locally from the repository's safetensors.
    is_converted: bool = False
    # Such as `Q4_K_M`, in place of a file.
    quantisation: str | None = None


def _qwen(size: str) -> HubModel:
    repo = f"ggml-org/Qwen2.5-Coder-{size.upper()}-Q8_0-GGUF"
    return HubModel(repo, f"qwen2.5-coder-{size}-q8_0.gguf")


def _by_mradermacher(model: str, quantisation: str) -> HubModel:
    """A third party's conversion, for a model whose makers publish no GGUF file."""
    return HubModel(f"mradermacher/{model}-GGUF", f"{model}.{quantisation}.gguf")


FALLBACK = "granite-4.0-350m"
# Smallest first, with the bytes of their weights at 8.5 bits each.
QWEN_BYTES = {
    f"qwen2.5-coder-{size}": int(billions * 1e9 * 8.5 / 8)
    for size, billions in {"0.5b": 0.49, "1.5b": 1.54, "3b": 3.09, "7b": 7.61}.items()
}
CATALOGUE = {
    FALLBACK: HubModel("ibm-granite/granite-4.0-350m", f"{FALLBACK}-q8_0.gguf", is_converted=True),
    **{name: _qwen(name.rpartition("-")[2]) for name in QWEN_BYTES},
    "mellum-4b": HubModel("JetBrains/Mellum-4b-dpo-all-gguf", "mellum-4b-dpo-all.Q8_0.gguf"),
    "seed-coder-8b": _by_mradermacher("Seed-Coder-8B-Base", "Q8_0"),
    "mellum2-12b": _by_mradermacher("Mellum2-12B-A2.5B-Base", "Q4_K_M"),
}
_APACHE, _MIT = "Apache-2.0", "MIT"
LICENCES = {
    FALLBACK: _APACHE,
    "qwen2.5-coder-0.5b": _APACHE,
    "qwen2.5-coder-1.5b": _APACHE,
    "qwen2.5-coder-3b": "Qwen Research (non-commercial)",
    "qwen2.5-coder-7b": _APACHE,
    "mellum-4b": _APACHE,
    "seed-coder-8b": _MIT,
    "mellum2-12b": _APACHE,
}


def is_open(name: str) -> bool:
    """Whether anyone may use this model of the catalogue for any work."""
    return LICENCES[name] in (_APACHE, _MIT)


def parse_hub_name(name: str) -> HubModel | None:
    """A catalogue name or `owner/repo[:file or quantisation]`; None for anything else."""
    if name.lower() in CATALOGUE:
        return CATALOGUE[name.lower()]
    match = _HUB_NAME.fullmatch(name)
    if match is None or (match[2] is None and name.lower().endswith(".gguf")):
        return None
    repo, file = match.groups()
    if file and _QUANTISATION.fullmatch(file):
        return HubModel(repo, None, quantisation=file)
    listed = (e for e in CATALOGUE.values() if e.repo == repo and file in (None, e.file))
    return next(listed, HubModel(repo, file))

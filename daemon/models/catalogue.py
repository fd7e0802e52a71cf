"""The catalogue of models with short names, and the parsing of Hugging Face model names."""

import re
from dataclasses import dataclass

from ghostfill.engine.model.profile import profile_of

_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.+-]*(?:/\w[\w.+-]*)*))?", re.ASCII)


@dataclass(frozen=True)
class HubModel:
    repo: str
    # None until the repository's files have been listed.
    file: str | None
    # Whether `file` is converted locally from the repository's safetensors.
    is_converted: bool = False


def _qwen(size: str) -> HubModel:
    repo = f"ggml-org/Qwen2.5-Coder-{size.upper()}-Q8_0-GGUF"
    return HubModel(repo, f"qwen2.5-coder-{size}-q8_0.gguf")


FALLBACK = "granite-4.0-350m"
CATALOGUE = {
    FALLBACK: HubModel("ibm-granite/granite-4.0-350m", f"{FALLBACK}-q8_0.gguf", is_converted=True),
    **{f"qwen2.5-coder-{size}": _qwen(size) for size in ("0.5b", "1.5b", "3b", "7b")},
}


def default_model(device: str) -> str:
    return profile_of(device).default_model


def parse_hub_name(name: str) -> HubModel | None:
    """A catalogue name or `owner/repo[:file]`; None for anything else."""
    if name.lower() in CATALOGUE:
        return CATALOGUE[name.lower()]
    match = _HUB_NAME.fullmatch(name)
    if match is None or (match[2] is None and name.lower().endswith(".gguf")):
        return None
    repo, file = match.groups()
    listed = (e for e in CATALOGUE.values() if e.repo == repo and file in (None, e.file))
    return next(listed, HubModel(repo, file))

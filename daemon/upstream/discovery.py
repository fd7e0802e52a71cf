"""Asking the upstream which engine, model and fill-in-the-middle format it has."""

import asyncio
from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.upstream import ollama
from ghostfill.daemon.upstream.client import UpstreamClient, UpstreamError
from ghostfill.engine.model.fim import FAMILIES, Family, FimFormat, detect_fim
from ghostfill.engine.model.vocabulary import Vocabulary

_FORMATS = ", ".join(each.name for each in FAMILIES)
_SPELLINGS = sorted(
    {each for f in FAMILIES for each in (*f.markers, f.repository, f.file) if each}
    | {"<|file_separator|>"}
)


class Engine(StrEnum):
    """The first two values are those of `owned_by` in the upstream's list of models."""

    LLAMA_SERVER = "llamacpp"
    VLLM = "vllm"
    OLLAMA = "ollama"
    OTHER = "other"


@dataclass(frozen=True)
class Upstream:
    engine: Engine
    model: str
    # A stand-in with one token per byte, plus the markers, so the planner can work on text.
    vocabulary: Vocabulary
    fim: FimFormat

    @property
    def name(self) -> str:
        """The name to display. llama-server may report a file path as the model's id."""
        return PurePosixPath(self.model).stem if self.model.endswith(".gguf") else self.model


async def discover(client: UpstreamClient, model: str | None, fim_format: str | None) -> Upstream:
    engines = await _list_models(client)
    if model is None and len(engines) == 1:
        (model,) = engines
    if engines.get(f"{model}:latest") is Engine.OLLAMA:
        model = f"{model}:latest"
    if model is None or model not in engines:
        raise UserError(f"Set upstream_model to one of the upstream's: {', '.join(engines)[:500]}")
    engine, metadata = engines[model], {"general.name": model}

    families = [each for each in FAMILIES if fim_format in (None, each.name)]
    if not families:
        raise UserError(f"Unknown fim_format {fim_format!r}. Give one of {_FORMATS}.")
    if fim_format:
        (named,) = families
        markers = list(named.markers)
        families = [Family(named.name, named.markers, suffix_first=named.suffix_first)]
    elif engine is Engine.OLLAMA:
        described = await ollama.describe(client, model)
        markers = [each for each in _SPELLINGS if each in described.tokens]
        metadata["general.architecture"] = described.architecture
    else:
        markers = await _find_markers(client, model)
    vocabulary = _byte_vocabulary(markers, metadata)
    fim = detect_fim(vocabulary, families)
    if not fim.sees_suffix:
        raise UserError(
            "The upstream's tokenizer shows no fill-in-the-middle markers, or it has no /tokenize "
            f"route. Serve a code model, or set fim_format to one of {_FORMATS}."
        )
    return Upstream(engine, model, vocabulary, fim)


async def _list_models(client: UpstreamClient) -> dict[str, Engine]:
    listing = await client.fetch(f"{client.url}/models")
    try:
        owners = {str(each["id"]): str(each.get("owned_by")) for each in listing["data"] or ()}
    except (TypeError, LookupError, AttributeError) as error:
        raise UpstreamError("its list of models is not in OpenAI's format") from error
    # For Ollama, `owned_by` is a model's publisher. These others answer some of its routes too.
    may_be_ollama = not {Engine.LLAMA_SERVER, Engine.VLLM, "ghostfill"} & set(owners.values())
    if may_be_ollama and (version := await ollama.find_version(client)):
        return dict.fromkeys(await ollama.list_models(client, version), Engine.OLLAMA)
    named = {each.value: each for each in (Engine.LLAMA_SERVER, Engine.VLLM)}
    return {model: named.get(owner, Engine.OTHER) for model, owner in owners.items()}


async def _find_markers(client: UpstreamClient, model: str) -> list[str]:
    """Return the known fill-in-the-middle markers that the upstream tokenizes as one token."""

    async def is_marker(spelling: str) -> bool:
        body = {"content": spelling, "add_special": False}  # llama-server's names, then vLLM's
        body |= {"prompt": spelling, "add_special_tokens": False, "model": model}
        try:
            reply = await client.fetch(f"{client.root}/tokenize", body)
        except UpstreamError as error:
            if error.status in (400, 404, 405, 422, 501):
                return False
            raise
        tokens = reply.get("tokens") if isinstance(reply, dict) else None
        return isinstance(tokens, list) and len(tokens) == 1

    found = await asyncio.gather(*map(is_marker, _SPELLINGS))
    return [each for each, is_found in zip(_SPELLINGS, found, strict=True) if is_found]


def _byte_vocabulary(markers: list[str], metadata: dict[str, str]) -> Vocabulary:
    pieces = [bytes([byte]) for byte in range(256)]
    specials = {marker: token for token, marker in enumerate(markers, len(pieces))}
    pieces += [b""] * len(markers)
    return Vocabulary(pieces, specials, list, metadata=metadata)

"""The record of one completion: Tabby's fields, then ours. docs/events.md describes them."""

from dataclasses import dataclass
from typing import Any

from ghostfill.engine.request import Completion, CompletionRequest

# Clients send whole files at every key. This much is more than any prompt holds.
_PREFIX_CHARACTERS = 8000
_SUFFIX_CHARACTERS = 3000
_MOST_REJECTED = 32


@dataclass(frozen=True)
class Origin:
    """Who asked, as far as the log cares."""

    protocol: str
    user_agent: str | None = None
    user: str | None = None


def completion_record(
    completion_id: str,
    request: CompletionRequest,
    completion: Completion,
    origin: Origin,
    *,
    model: str | None,
    device: str | None,
    total_ms: float,
) -> dict[str, Any]:
    usage = completion.usage
    segments = {
        "prefix": _text(request.prefix[-_PREFIX_CHARACTERS:]),
        "suffix": _text(request.suffix[:_SUFFIX_CHARACTERS]),
    }
    if request.filepath:
        segments["filepath"] = _text(request.filepath)
    timings = {
        "total": total_ms,
        "queue": usage.queue_ms,
        "model": usage.model_ms,
        "sampling": usage.sampling_ms,
        "syntax": completion.syntax_ms,
    }
    return {
        "completion_id": completion_id,
        "language": request.language or completion.language,
        "prompt": completion.prompt,
        "segments": segments,
        "choices": [{"index": 0, "text": completion.text}],
        "user_agent": origin.user_agent and _text(origin.user_agent),
        "protocol": origin.protocol,
        "model": model and _text(model),
        "device": device,
        "trigger": request.trigger,
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "generated": completion.generated,
        "replaces": completion.replaces,
        "stop": completion.stop,
        "silence": completion.silence,
        "error": completion.error,
        "cached": completion.is_cached,
        "constraint": completion.strictness,
        "tokens": {
            "prompt": usage.prompt_tokens,
            "reused": usage.reused_tokens,
            "evaluated": usage.evaluated_tokens,
            "generated": usage.generated_tokens,
            "rejected": len(usage.rejected),
        },
        "rejected": usage.rejected[:_MOST_REJECTED],
        "timings_ms": {name: round(value, 2) for name, value in timings.items()},
    }


def _text(text: str) -> str:
    """Headers and file names may hold lone surrogates, which JSON cannot."""
    return text.encode(errors="replace").decode()

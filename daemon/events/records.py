"""The records of a completion and of a next edit. docs/events.md describes their fields."""

from dataclasses import dataclass
from typing import Any

from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest, Request, language_of
from ghostfill.engine.next_edit.request import Proposal

# Clients send whole files at every keystroke, so log only the text near the cursor.
PREFIX_CHARACTERS = 8000
SUFFIX_CHARACTERS = 3000
_CONTEXT_CHARACTERS = 4000
_MAX_REJECTED = 32


@dataclass(frozen=True)
class Origin:
    """Who sent a request, for the log."""

    protocol: str
    user_agent: str | None = None
    user: str | None = None


def completion_record(
    completion_id: str,
    request: Request,
    completion: Completion,
    origin: Origin,
    *,
    model: str | None,
    device: str | None,
    total_ms: float,
) -> dict[str, Any]:
    usage = completion.usage
    gap = request if isinstance(request, CompletionRequest) else None
    timings = {
        "total": total_ms,
        "queue": usage.queue_ms,
        "model": usage.model_ms,
        "sampling": usage.sampling_ms,
        "syntax": completion.syntax_ms,
    }
    return {
        "completion_id": completion_id,
        "language": (gap.language or completion.language) if gap else "plaintext",
        "prompt": completion.prompt,
        "segments": _segments(gap),
        "choices": [{"index": 0, "text": completion.text}],
        "user_agent": origin.user_agent,
        "protocol": origin.protocol,
        "model": model,
        "device": device,
        "trigger": gap and gap.policy.trigger,
        "max_tokens": request.max_tokens,
        "temperature": request.sampling.temperature,
        "context": _context(gap) if gap else [],
        "generated": completion.generated,
        "characters": len(completion.text),
        "replaces": completion.suggestion.replaces,
        "stop": completion.stop,
        "silence": completion.silence,
        "error": completion.error,
        **_gate_fields(completion),
        "cached": completion.is_cached,
        "constraint": completion.strictness,
        "tokens": {
            "prompt": usage.prompt_tokens,
            "reused": usage.reused_tokens,
            "evaluated": usage.evaluated_tokens,
            "generated": usage.generated_tokens,
            "rejected": len(usage.rejected),
        },
        "rejected": usage.rejected[:_MAX_REJECTED],
        "timings_ms": {name: round(value, 2) for name, value in timings.items()},
    }


def next_edit_record(
    proposal_id: str,
    about: CompletionRequest,
    found: Proposal | str,
    origin: Origin,
    total_ms: float,
) -> dict[str, Any]:
    """`about` has its cursor where the proposed edit starts."""
    record = {
        "completion_id": proposal_id,
        "language": about.language or language_of(about).name,
        "user_agent": origin.user_agent,
        "timings_ms": {"total": round(total_ms, 2)},
    }
    if not isinstance(found, Proposal):
        return record | {"silence": found}
    edit = found.edit
    return record | {
        "source": found.source,
        "probability": round(found.probability, 4),
        "segments": _segments(about),
        "choices": [{"index": 0, "text": edit.text}],
        "characters": len(edit.text),
        "replaces": edit.end - edit.start,
    }


def _gate_fields(completion: Completion) -> dict[str, Any]:
    signals, decision = completion.suggestion.signals, completion.decision
    if decision is None:
        return {"signals": None, "gate": None}
    logprobs = [round(each, 3) for each in signals.logprobs]
    words = [(end, round(logprob, 4), kind) for end, logprob, kind in signals.words]
    chances = {"probability": decision.probability, "acceptance": decision.acceptance}
    return {
        "signals": vars(signals) | {"logprobs": logprobs, "words": words},
        "gate": vars(decision)
        | {name: value and round(value, 4) for name, value in chances.items()},
    }


def _segments(gap: CompletionRequest | None) -> dict[str, str]:
    """Cut at line ends: a replay needs whole lines, and redaction needs a secret's start."""
    if gap is None:
        return {"prefix": "", "suffix": ""}
    prefix, suffix = gap.prefix[-PREFIX_CHARACTERS:], gap.suffix[:SUFFIX_CHARACTERS]
    if len(prefix) < len(gap.prefix):
        prefix = prefix[prefix.find("\n") + 1 :]
    if len(suffix) < len(gap.suffix):
        suffix = suffix[: suffix.rfind("\n") + 1] or suffix
    path = {"filepath": gap.filepath} if gap.filepath else {}
    return {"prefix": prefix, "suffix": suffix} | path


def _context(gap: CompletionRequest) -> list[dict[str, Any]]:
    kept, room = [], _CONTEXT_CHARACTERS
    for each in gap.context:
        if room > 0:
            kept.append(
                {"filepath": each.path, "body": each.text[:room], "characters": len(each.text)}
            )
        room -= len(each.text) + len(each.path)
    return kept

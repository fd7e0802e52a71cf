"""The records of a completion and of a next edit. docs/events.md describes their fields."""

from dataclasses import dataclass
from typing import Any

from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest, Request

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
    text: CursorText,
    completion: Completion,
    origin: Origin,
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
        "language": (text.file.language_id or completion.language) if gap else "plaintext",
        "prompt": completion.prompt,
        "segments": _segments(text),
        "choices": [{"index": 0, "text": completion.text}],
        "user_agent": origin.user_agent,
        "protocol": origin.protocol,
        "model": model,
        "device": device,
        "trigger": gap and gap.policy.trigger,
        "max_tokens": request.max_tokens,
        "temperature": request.sampling.temperature,
        "context": _context(text),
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
    answer_id: str, text: CursorText, completion: Completion, origin: Origin, total_ms: float
) -> dict[str, Any]:
    """`text` has its cursor where the proposed edit starts."""
    record = {
        "completion_id": answer_id,
        "language": text.file.language_id or text.file.language.name,
        "user_agent": origin.user_agent,
        "timings_ms": {"total": round(total_ms, 2)},
    }
    if (proposal := completion.proposal) is None:
        return record | {"silence": completion.silence}
    return record | {
        "source": proposal.source,
        "probability": round(proposal.probability, 4),
        "segments": _segments(text),
        "choices": [{"index": 0, "text": proposal.edit.new}],
        "characters": len(proposal.edit.new),
        "replaces": len(proposal.edit.old),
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


def _segments(text: CursorText) -> dict[str, str]:
    """Cut at line ends: a replay needs whole lines, and redaction needs a secret's start."""
    prefix, suffix = text.prefix[-PREFIX_CHARACTERS:], text.suffix[:SUFFIX_CHARACTERS]
    if len(prefix) < len(text.prefix):
        prefix = prefix[prefix.find("\n") + 1 :]
    if len(suffix) < len(text.suffix):
        suffix = suffix[: suffix.rfind("\n") + 1] or suffix
    path = {"filepath": text.file.path} if text.file.path else {}
    return {"prefix": prefix, "suffix": suffix} | path


def _context(text: CursorText) -> list[dict[str, Any]]:
    kept, room = [], _CONTEXT_CHARACTERS
    for each in text.snippets:
        if room > 0:
            kept.append(
                {"filepath": each.path, "body": each.text[:room], "characters": len(each.text)}
            )
        room -= len(each.text) + len(each.path)
    return kept

"""Building replay cases from the log, and scoring suggestions against what the user wrote."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import Any

from cachetools import LRUCache

from ghostfill.daemon.events.schema import AnsweredWithCode, RecordWithCode
from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.core.request import ClientAbilities, CompletionRequest, RepositoryContext
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.masking.blocks import MASK
from ghostfill.grammars.text.edit import shared_start
from ghostfill.grammars.text.newlines import normalised
from ghostfill.grammars.text.utf8 import is_inside_word

# An outcome follows its completion within half a minute.
_OPEN_COMPLETIONS = 2000


@dataclass(frozen=True)
class Prediction:
    text: str
    ms: float | None


@dataclass(frozen=True)
class Case:
    id: str
    request: CompletionRequest
    written: str
    logged: Prediction
    is_masked: bool = False


@dataclass
class Cases:
    usable: list[Case]
    # Outcomes that were left out, since what was written is masked or not logged.
    hidden: int = 0


def latest_cases(records: Iterable[RecordWithCode], limit: int) -> Cases:
    cases, hidden = deque[Case](maxlen=limit), 0
    waiting = LRUCache[str, AnsweredWithCode](_OPEN_COMPLETIONS)
    for record in records:
        event = record.event
        if (asked := event.completion) and asked.trigger and asked.segments:
            waiting[asked.completion_id] = asked
        # Tabby logs no outcomes, so treat a fully accepted suggestion as the text written.
        is_accept = record.version == 0 and event.select and not event.select.kind
        followed = event.select if is_accept else event.outcome
        asked = waiting.get(followed.completion_id) if followed else None
        if not (asked and followed):
            continue
        written = asked.text if is_accept else followed.written
        if asked.masking or followed.masking:
            # Only the text before the first mask can be compared.
            written = written.partition(MASK)[0]
            if not (written.strip() and asked.segments and asked.segments.prefix):
                hidden += 1
                continue
        if written:
            cases.append(_case(asked, written))
    return Cases([each for each in cases if each.request.prefix], hidden)


def right_characters(text: str, written: str) -> int:
    """Return the length of the common prefix, cut back to a word boundary."""
    offered, wanted = text.encode(), written.encode()
    count = shared_start(offered, wanted)
    while count and (is_inside_word(wanted, count) or is_inside_word(offered, count)):
        count -= 1
    return len(wanted[:count].decode(errors="ignore").rstrip())


def score(cases: list[Case], results: list[Prediction]) -> dict[str, Any]:
    pairs = [(each.text, case.written) for case, each in zip(cases, results, strict=True)]
    right = [right_characters(*each) for each in pairs]
    times = [each.ms for each in results if each.ms is not None]
    return {
        "exact": sum(text.rstrip() == written.rstrip() for text, written in pairs),
        "useful": sum(map(bool, right)),
        "wrong": sum(bool(each.text) and not n for each, n in zip(results, right, strict=True)),
        "silent": sum(not text for text, _ in pairs),
        "right_characters": sum(right),
        "p50_ms": round(median(times), 1) if times else None,
    }


def _case(asked: AnsweredWithCode, written: str) -> Case:
    assert asked.segments is not None
    is_invoked = asked.trigger == Trigger.INVOKED
    request = CompletionRequest(
        "replay",
        asked.segments.prefix,
        asked.segments.suffix or "",
        FileIdentity.of(asked.language, asked.segments.filepath, asked.segments.prefix),
        choose_policy(Trigger.INVOKED if is_invoked else Trigger.AUTOMATIC),
        ClientAbilities(may_replace=asked.protocol == "lsp"),
        RepositoryContext(tuple(Snippet(each.filepath, each.body) for each in asked.context)),
        asked.max_tokens,
    ).normalised()[0]
    logged = Prediction(normalised(asked.text), asked.timings_ms.total)
    return Case(asked.completion_id, request, normalised(written), logged, bool(asked.masking))

"""Summing up a log of any length in constant memory."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from ghostfill.daemon.events.reader import Completed, Event, FollowUp, Record

# Latencies are counted in buckets this far apart, so a percentile is within 1%.
_BUCKET_RATIO = 1.02
_SHORTEST_MS = 0.1
# Feedback follows its completion within minutes.
_OPEN_COMPLETIONS = 20_000
# Clients choose language and user names, so their number and length are capped.
_MAX_NAMES, _LONGEST_NAME = 200, 80
_OTHER = "(other)"
# Abandoned requests are left out of the latency figures.
_UNTIMED = {"cancelled", "superseded"}
_OWN_PROBES = ("status", "doctor")
_BANDS = 5
_OUTCOMES = ("accepted", "typed_through", "dismissed", "undone", "ignored")


@dataclass
class Tally:
    completions: int = 0
    suggestions: int = 0
    viewed: int = 0
    accepted: int = 0
    characters_saved: int = 0
    constrained: int = 0
    silences: Counter[str] = field(default_factory=Counter)
    latencies: Counter[int] = field(default_factory=Counter)

    def note(self, completion: Completed) -> None:
        self.completions += 1
        self.suggestions += completion.length > 0
        self.constrained += completion.tokens.get("rejected", 0) > 0
        if not completion.length:
            self.silences[_name_among(self.silences, completion.silence or "unknown")] += 1
        if (total := completion.timings_ms.get("total")) and completion.silence not in _UNTIMED:
            self.latencies[round(math.log(max(total, _SHORTEST_MS), _BUCKET_RATIO))] += 1

    def report(self) -> dict[str, Any]:
        return {
            "completions": self.completions,
            "suggestions": self.suggestions,
            "viewed": self.viewed,
            "accepted": self.accepted,
            "acceptance": round(self.accepted / self.viewed, 4) if self.viewed else None,
            "characters_saved": self.characters_saved,
            "constrained": self.constrained,
            "latency_ms": {f"p{share}": self._percentile(share) for share in (50, 90, 95, 99)},
            "silences": dict(self.silences.most_common()),
        }

    def _percentile(self, share: int) -> float | None:
        left = self.latencies.total() * share / 100
        for bucket in sorted(self.latencies):
            if (left := left - self.latencies[bucket]) <= 0:
                return round(_BUCKET_RATIO**bucket, 1)
        return None


@dataclass
class _Band:
    """The suggestions whose predicted acceptance lies in one part of its range."""

    suggestions: int = 0
    predicted: float = 0.0
    wanted: int = 0

    def report(self, number: int) -> dict[str, Any]:
        return {
            "from": number / _BANDS,
            "to": (number + 1) / _BANDS,
            "suggestions": self.suggestions,
            "predicted": round(self.predicted / self.suggestions, 4),
            "actual": round(self.wanted / self.suggestions, 4),
        }


@dataclass(slots=True)
class _Shown:
    tallies: tuple[Tally, ...]
    length: int
    first_line: int
    predicted: float | None
    is_viewed: bool = False
    saved: int | None = None


class _NextEdits:
    def __init__(self) -> None:
        self._silences = Counter[str]()
        self._by_source: dict[str, Counter[str]] = {}
        self._open = LRUCache[int, Counter[str]](_OPEN_COMPLETIONS)

    def add(self, event: Event) -> None:
        if (proposed := event.next_edit) and proposed.source:
            name = _name_among(self._by_source, proposed.source)
            counts = self._by_source.setdefault(name, Counter())
            counts["proposed"] += 1
            self._open[hash(proposed.completion_id)] = counts
        elif proposed:
            self._silences[_name_among(self._silences, proposed.silence or "unknown")] += 1
        outcome = event.next_edit_outcome
        if outcome and outcome.kind in _OUTCOMES and hash(outcome.completion_id) in self._open:
            self._open[hash(outcome.completion_id)][outcome.kind] += 1

    def report(self) -> dict[str, Any]:
        def figures(counts: Counter[str]) -> dict[str, int]:
            return {name: counts[name] for name in ("proposed", *_OUTCOMES)}

        ranked = sorted(self._by_source.items(), key=lambda each: -each[1]["proposed"])
        return figures(sum(self._by_source.values(), Counter())) | {
            "by_source": {name: figures(counts) for name, counts in ranked},
            "silences": dict(self._silences.most_common()),
        }


class Stats:
    def __init__(self) -> None:
        self.total = Tally()
        self.groups: dict[str, dict[str, Tally]] = {"language": {}, "model": {}, "user": {}}
        self._open = LRUCache[int, _Shown](_OPEN_COMPLETIONS)
        self._bands = [_Band() for _ in range(_BANDS)]
        self._next_edits = _NextEdits()

    def add(self, record: Record, also: Iterable[Tally] = ()) -> None:
        """A completion and its feedback are counted in the tallies in `also` as well."""
        self._next_edits.add(event := record.event)
        if (completion := event.completion) and completion.protocol not in _OWN_PROBES:
            names = (completion.language, completion.model or "unknown", record.user)
            groups = zip(self.groups.values(), names, strict=True)
            tallies = (self.total, *also, *(_tally_of(by, name) for by, name in groups if name))
            for tally in tallies:
                tally.note(completion)
            if completion.length:
                line = len(completion.text.partition("\n")[0])
                key = hash(completion.completion_id)
                predicted = completion.gate.acceptance if completion.gate else None
                self._open[key] = _Shown(tallies, completion.length, line, predicted)
        if event.extend and (shown := self._open.get(hash(event.extend.completion_id))):
            shown.length = event.extend.characters or shown.length
        if event.outcome and (shown := self._open.get(hash(event.outcome.completion_id))):
            self._note_outcome(shown.predicted, event.outcome.right_words > 0)
        feedback = event.view or event.select
        if feedback and (shown := self._open.get(hash(feedback.completion_id))):
            for tally in shown.tallies:
                tally.viewed += not shown.is_viewed
            shown.is_viewed = True
            if event.select:
                _note_accept(shown, feedback)

    def report(self) -> dict[str, Any]:
        def ranked(group: dict[str, Tally]) -> dict[str, Any]:
            names = sorted(group, key=lambda name: -group[name].completions)
            return {name: group[name].report() for name in names}

        groups = {f"by_{by}": ranked(each) for by, each in self.groups.items()}
        bands = [each.report(number) for number, each in enumerate(self._bands) if each.suggestions]
        return (
            self.total.report()
            | groups
            | {"calibration": bands, "next_edits": self._next_edits.report()}
        )

    def _note_outcome(self, predicted: float | None, was_wanted: bool) -> None:
        if predicted is not None:
            band = self._bands[min(int(predicted * _BANDS), _BANDS - 1)]
            band.suggestions += 1
            band.predicted += predicted
            band.wanted += was_wanted


def _note_accept(shown: _Shown, select: FollowUp) -> None:
    """Count an accept. Tabby's clients send no length, so assume the line or the whole text."""
    assumed = shown.first_line if select.kind == "line" else shown.length
    before = shown.saved or 0
    taken = assumed if select.characters is None else select.characters
    saved = min(before + taken, shown.length)
    for tally in shown.tallies:
        tally.accepted += shown.saved is None
        tally.characters_saved += saved - before
    shown.saved = saved


def _tally_of(group: dict[str, Tally], name: str) -> Tally:
    name = _name_among(group, name)
    return group.get(name) or group.setdefault(name, Tally())


def _name_among(known: dict[str, Any], name: str) -> str:
    name = name[:_LONGEST_NAME]
    return name if name in known or len(known) < _MAX_NAMES else _OTHER

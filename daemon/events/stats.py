"""Summing up a log of any length in constant memory."""

from bisect import bisect_right
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ghostfill.daemon.events.schema import OWN_PROBES, Answered, FollowUp, Record
from ghostfill.daemon.events.tally import Tally

# Feedback follows its completion within minutes.
_OPEN_COMPLETIONS = 20_000
# Clients choose language and user names, so their number and length are capped.
_MAX_NAMES, _LONGEST_NAME = 200, 80
_OTHER = "(other)"
_BANDS = 5
_OUTCOMES = ("accepted", "typed_through", "dismissed", "undone", "ignored")
_GROUPS = ("language", "model", "user")

_Value = TypeVar("_Value")


class _Names(dict[str, str]):
    """From a logged name to the one that it is counted under."""

    def __missing__(self, name: str) -> str:
        if len(name) > _LONGEST_NAME:
            return self[name[:_LONGEST_NAME]]
        return self.setdefault(name, name) if len(self) < _MAX_NAMES else _OTHER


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
class _OpenCompletion:
    tally: Tally
    length: int
    first_line: int
    predicted: float | None
    is_viewed: bool = False
    saved: int | None = None


class _NextEditCounts:
    def __init__(self) -> None:
        self._silences = Counter[str]()
        self._by_source = defaultdict[str, Counter[str]](Counter)
        self._sources, self._reasons = _Names(), _Names()
        self._open = OrderedDict[int, Counter[str]]()

    def add(self, proposed: Answered) -> None:
        if proposed.source:
            counts = self._by_source[self._sources[proposed.source]]
            counts["proposed"] += 1
            _keep_open(self._open, proposed, counts)
        else:
            self._silences[self._reasons[proposed.silence or "unknown"]] += 1

    def add_outcome(self, outcome: FollowUp) -> None:
        if outcome.kind in _OUTCOMES and (counts := self._open.get(hash(outcome.completion_id))):
            counts[outcome.kind] += 1

    def report(self) -> dict[str, Any]:
        def figures(counts: Counter[str]) -> dict[str, int]:
            return {name: counts[name] for name in ("proposed", *_OUTCOMES)}

        ranked = sorted(self._by_source.items(), key=lambda each: -each[1]["proposed"])
        return figures(sum(self._by_source.values(), Counter())) | {
            "by_source": {name: figures(counts) for name, counts in ranked},
            "silences": dict(self._silences.most_common()),
        }


class Stats:
    def __init__(self, period_starts: Sequence[int] = ()) -> None:
        self._starts = period_starts
        # By language, model, user and period. Each group is summed only for a report.
        self._tallies = defaultdict[tuple[str, str, str, int], Tally](Tally)
        self._languages, self._models, self._users, self._reasons = (_Names() for _ in range(4))
        self._open = OrderedDict[int, _OpenCompletion]()
        self._bands = [_Band() for _ in range(_BANDS)]
        self._next_edits = _NextEditCounts()

    def add(self, record: Record) -> None:
        event = record.event
        if event.completion:
            self._add_completion(record, event.completion)
        elif feedback := event.view or event.select:
            if shown := self._open.get(hash(feedback.completion_id)):
                shown.tally.viewed += not shown.is_viewed
                shown.is_viewed = True
                if event.select:
                    _note_accept(shown, feedback)
        elif event.outcome and (shown := self._open.get(hash(event.outcome.completion_id))):
            self._note_outcome(shown.predicted, event.outcome.right_words > 0)
        elif event.extend and (shown := self._open.get(hash(event.extend.completion_id))):
            shown.length = event.extend.characters or shown.length
        elif event.next_edit:
            self._next_edits.add(event.next_edit)
        elif event.next_edit_outcome:
            self._next_edits.add_outcome(event.next_edit_outcome)

    def report(self) -> dict[str, Any]:
        report = Tally.sum(self._tallies.values()).report()
        for at, group in enumerate(_GROUPS):
            ranked = sorted(self._summed_by(at).items(), key=lambda each: -each[1].completions)
            report[f"by_{group}"] = {name: each.report() for name, each in ranked if name}
        bands = [each.report(number) for number, each in enumerate(self._bands) if each.suggestions]
        return report | {"calibration": bands, "next_edits": self._next_edits.report()}

    def report_periods(self) -> list[dict[str, Any]]:
        periods = self._summed_by(len(_GROUPS))
        return [
            periods.get(number, Tally()).report() | {"ts": start}
            for number, start in enumerate(self._starts, 1)
        ]

    def _summed_by(self, field: int) -> dict[str | int, Tally]:
        groups = defaultdict[str | int, list[Tally]](list)
        for key, tally in self._tallies.items():
            groups[key[field]].append(tally)
        return {name: Tally.sum(each) for name, each in groups.items()}

    def _add_completion(self, record: Record, completion: Answered) -> None:
        if completion.protocol in OWN_PROBES:
            return
        tally = self._tallies[
            self._languages[completion.language],
            self._models[completion.model or "unknown"],
            self._users[record.user or ""],
            bisect_right(self._starts, record.ts),
        ]
        if length := completion.length:
            tally.note(completion, None)
            line = len(completion.text.partition("\n")[0])
            predicted = completion.gate.acceptance if completion.gate else None
            _keep_open(self._open, completion, _OpenCompletion(tally, length, line, predicted))
        else:
            tally.note(completion, self._reasons[completion.silence or "unknown"])

    def _note_outcome(self, predicted: float | None, was_wanted: bool) -> None:
        if predicted is not None:
            band = self._bands[min(int(predicted * _BANDS), _BANDS - 1)]
            band.suggestions += 1
            band.predicted += predicted
            band.wanted += was_wanted


def _note_accept(shown: _OpenCompletion, select: FollowUp) -> None:
    """Count an accept. Tabby's clients send no length, so assume the line or the whole text."""
    assumed = shown.first_line if select.kind == "line" else shown.length
    before = shown.saved or 0
    taken = assumed if select.characters is None else select.characters
    saved = min(before + taken, shown.length)
    shown.tally.accepted += shown.saved is None
    shown.tally.characters_saved += saved - before
    shown.saved = saved


def _keep_open(waiting: OrderedDict[int, _Value], answered: Answered, value: _Value) -> None:
    waiting[hash(answered.completion_id)] = value
    if len(waiting) > _OPEN_COMPLETIONS:
        waiting.popitem(last=False)

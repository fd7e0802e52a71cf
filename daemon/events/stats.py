"""Summing up a log of any length in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostfill.daemon.events.columns import (
    FollowUpKind,
    Label,
    Numbers,
    RecordBatch,
    Table,
    batch_of,
    joined,
)
from ghostfill.daemon.events.reader import read_chunks, warnings_about
from ghostfill.daemon.events.schema import ABANDONED
from ghostfill.daemon.events.tally import Tally, latency_buckets

# Feedback follows its completion within minutes.
_OPEN_COMPLETIONS = 20_000
_BATCH_CHUNKS = 32
# Clients choose language and user names, so their number and length are capped.
_MAX_NAMES, _LONGEST_NAME = 200, 80
_OTHER = "(other)"
_BANDS = 5
_OUTCOMES = ("accepted", "typed_through", "dismissed", "undone", "ignored")
_GROUPS = ("language", "model", "user")

# An answer that feedback may still come for. `tally` is set for a suggestion and `source` for a
# next edit, and `saved` once it is accepted. Otherwise they are negative.
_OPEN = np.dtype(
    [
        *[("id", "u4"), ("tally", "i4"), ("source", "i4"), ("length", "i8"), ("first_line", "i4")],
        *[("predicted", "f8"), ("is_viewed", "?"), ("saved", "i8")],
    ]
)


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


class _NextEditCounts:
    def __init__(self) -> None:
        self._silences = Counter[str]()
        self._by_source = defaultdict[str, Counter[str]](Counter)
        self._sources, self._reasons = _Names(), _Names()

    def add(self, label: Label, times: int) -> int:
        """Returns the number of its source, or -1 if nothing was proposed."""
        if label.source is None:
            self._silences[self._reasons[label.reason or "unknown"]] += times
            return -1
        self._by_source[name := self._sources[label.source]]["proposed"] += times
        return list(self._by_source).index(name)

    def add_outcomes(self, sources: Numbers, kinds: Numbers) -> None:
        counts = list(self._by_source.values())
        for source, kind, times in _pairs(sources, kinds):
            counts[source][FollowUpKind(kind).name.lower()] += times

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
        self._numbers: dict[tuple[str, str, str, int], int] = {}
        self._tallies: list[Tally] = []
        self._languages, self._models, self._users, self._reasons = (_Names() for _ in range(4))
        self._open: Table = np.empty(0, _OPEN)
        self._answers = 0
        self._bands = [_Band() for _ in range(_BANDS)]
        self._next_edits = _NextEditCounts()

    def add_files(self, files: Iterable[Path], since_ms: int = 0) -> None:
        for path in files:
            with warnings_about(path) as warn:
                chunks = read_chunks(path)
                while (batch := batch_of(islice(chunks, _BATCH_CHUNKS), since_ms, None, warn)).end:
                    self.add(batch)

    def add(self, batch: RecordBatch) -> Numbers:
        """Returns each follow-up's answer, counted through all batches, or else -1."""
        earlier, known = len(self._open), joined([self._open, self._add_answers(batch)])
        owners = _owners(known["id"], batch)
        is_known = owners >= 0
        kinds, amounts = (batch.follow_ups[name][is_known] for name in ("kind", "amount"))
        self._add_feedback(known, owners[is_known], kinds, amounts)
        first, self._answers = self._answers - earlier, self._answers + len(batch.answers)
        self._open = known[-_OPEN_COMPLETIONS:]
        return np.where(is_known, owners + first, -1)

    def report(self) -> dict[str, Any]:
        report = Tally.sum(self._tallies).report()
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
        for key, number in self._numbers.items():
            groups[key[field]].append(self._tallies[number])
        return {name: Tally.sum(each) for name, each in groups.items()}

    def _add_answers(self, batch: RecordBatch) -> Table:
        answers, periods = batch.answers, len(self._starts) + 1
        in_period = np.searchsorted(np.array(self._starts, np.int64), answers["ts"], "right")
        groups = answers["label"] * periods + in_period
        # For each label in each period.
        tallies, shown, sources = np.full((3, len(batch.labels) * periods), -1)
        counts = np.bincount(groups)
        for group in np.flatnonzero(counts).tolist():
            label, times = batch.labels[group // periods], int(counts[group])
            if label.is_next_edit:
                sources[group] = self._next_edits.add(label, times)
                continue
            number = self._tally_for(label, group % periods)
            self._tallies[number].note(label.reason and self._reasons[label.reason], times)
            tallies[group] = -1 if label.reason in ABANDONED else number
            shown[group] = -1 if label.reason else number
        counted = tallies[groups]
        self._count("constrained", counted[(counted >= 0) & answers["is_steered"]])
        is_timed = (counted >= 0) & (answers["ms"] > 0)
        buckets = latency_buckets(answers["ms"][is_timed])
        for number, bucket, times in _pairs(counted[is_timed], buckets):
            self._tallies[number].latencies[bucket] += times
        opened = np.zeros(len(answers), _OPEN)
        for name in ("id", "length", "first_line", "predicted"):
            opened[name] = answers[name]
        opened["tally"], opened["source"], opened["saved"] = shown[groups], sources[groups], -1
        return opened

    def _tally_for(self, label: Label, period: int) -> int:
        model, user = self._models[label.model or "unknown"], self._users[label.user or ""]
        if (key := (self._languages[label.language], model, user, period)) not in self._numbers:
            self._numbers[key] = len(self._tallies)
            self._tallies.append(Tally())
        return self._numbers[key]

    def _add_feedback(
        self, known: Table, owners: Numbers, kinds: Numbers, amounts: Numbers
    ) -> None:
        tallies, sources = known["tally"], known["source"][owners]
        is_outcome = (sources >= 0) & (kinds >= FollowUpKind.IGNORED)
        self._next_edits.add_outcomes(sources[is_outcome], kinds[is_outcome])
        is_shown = tallies[owners] >= 0
        grew = is_shown & (kinds == FollowUpKind.EXTEND) & (amounts > 0)
        known["length"][owners[grew]] = amounts[grew]
        is_part = kinds == FollowUpKind.PARTLY_ACCEPTED
        is_accept = is_shown & (is_part | (kinds == FollowUpKind.ACCEPTED))
        was_viewed = known["is_viewed"].copy()
        known["is_viewed"][owners[is_accept | (is_shown & (kinds == FollowUpKind.VIEW))]] = True
        self._count("viewed", tallies[known["is_viewed"] & ~was_viewed])
        self._add_accepts(known, owners[is_accept], is_part[is_accept], amounts[is_accept])
        is_judged = is_shown & (kinds == FollowUpKind.WRITTEN) & (known["predicted"][owners] >= 0)
        self._add_to_bands(known["predicted"][owners[is_judged]], amounts[is_judged] > 0)

    def _add_accepts(
        self, known: Table, owners: Numbers, is_part: NDArray[np.bool_], amounts: Numbers
    ) -> None:
        """Tabby's clients send no length, so the line or the whole text is assumed."""
        assumed = np.where(is_part, known["first_line"][owners], known["length"][owners])
        accepted, which = np.unique(owners, return_inverse=True)
        taken = np.bincount(which, np.where(amounts < 0, assumed, amounts)).astype(np.int64)
        before, tallies = known["saved"][accepted], known["tally"][accepted]
        saved = np.minimum(np.maximum(before, 0) + taken, known["length"][accepted])
        self._count("accepted", tallies[before < 0])
        self._count("characters_saved", tallies, saved - np.maximum(before, 0))
        known["saved"][accepted] = saved

    def _add_to_bands(self, predicted: NDArray[np.float64], is_wanted: NDArray[np.bool_]) -> None:
        numbers = np.minimum((predicted * _BANDS).astype(np.intp), _BANDS - 1)
        for number, band in enumerate(self._bands):
            is_inside = numbers == number
            band.suggestions += int(is_inside.sum())
            band.predicted += float(predicted[is_inside].sum())
            band.wanted += int(is_wanted[is_inside].sum())

    def _count(self, name: str, tallies: Numbers, amounts: Numbers | None = None) -> None:
        sums = np.bincount(tallies, amounts)
        for number in np.flatnonzero(sums).tolist():
            tally = self._tallies[number]
            setattr(tally, name, getattr(tally, name) + int(sums[number]))


def _owners(ids: Numbers, batch: RecordBatch) -> Numbers:
    """For each follow-up, the last answer before it with its id, or -1. The batch's come last."""
    follow_ups = batch.follow_ups
    if len(ids) == 0:
        return np.full(len(follow_ups), -1)
    # An id and a position make one number, so that one search finds both.
    keys = np.sort(ids.astype(np.int64) << 31 | np.arange(len(ids)))
    before = np.searchsorted(batch.answers["offset"], follow_ups["offset"])
    wanted = follow_ups["id"].astype(np.int64) << 31 | before + len(ids) - len(batch.answers)
    # Searching in order is several times faster.
    order, found = np.argsort(wanted), np.empty(len(wanted), np.int64)
    found[order] = keys[np.searchsorted(keys, wanted[order]) - 1]
    return np.where((found >> 31 == wanted >> 31) & (found < wanted), found & 2**31 - 1, -1)


def _pairs(first: Numbers, second: Numbers) -> Iterator[tuple[int, int, int]]:
    """Each different pair, with its count. The second number must fit 16 bits."""
    keys = first.astype(np.int64) << 16 | second.astype(np.int64) + 2**15
    for key, times in zip(*(e.tolist() for e in np.unique(keys, return_counts=True)), strict=True):
        yield key >> 16, (key & 2**16 - 1) - 2**15, times

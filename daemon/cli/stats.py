"""`ghostfill stats`"""

import json
from typing import Any

from rich.console import Console
from rich.table import Table

from ghostfill.daemon.cli.logs import Events, Since, chosen_files, parse_since, plain, table
from ghostfill.daemon.cli.options import AsJson
from ghostfill.daemon.events.schema import ABANDONED
from ghostfill.daemon.events.stats import Stats
from ghostfill.daemon.link.reasons import explain

_HEADINGS = ("Asked", "Shown", "Accepted", "Saved", "p50 ms", "p95 ms", "Steered")
_LEGEND = (
    "Accepted counts only clients that report it. Saved is in characters. Steered is how often "
    "the constraint refused a token."
)


def stats(as_json: AsJson = False, since: Since = None, events: Events = None) -> None:
    """Sum up latency, acceptance and the reasons for silence."""
    summed, since_ms = Stats(), parse_since(since)
    summed.add_files(chosen_files(events, since_ms), since_ms)
    report = summed.report()
    if as_json:
        print(json.dumps(report))
        return
    if report["completions"]:
        _show(report)
    else:
        print("No completions are on record" + (" for that time." if since else " yet."))
    if report["next_edits"]["proposed"]:
        Console(highlight=False).print(
            "\nNext edits, by source:", _next_edit_table(report["next_edits"])
        )


def _show(report: dict[str, Any]) -> None:
    groups = _figures(*_HEADINGS)
    groups.add_row("All", *_cells(report), style="bold")
    for by in ("language", "model", "user"):
        groups.add_section()
        for name, each in report[f"by_{by}"].items():
            groups.add_row(plain(name), *_cells(each))
    console = Console(highlight=False)
    console.print(groups)
    notes = [_LEGEND]
    if abandoned := report["abandoned"]:
        notes.append(f"Not counted: {abandoned:,} that were superseded or cancelled.")
    console.print("\n" + " ".join(notes), style="dim")
    if silences := {name: n for name, n in report["silences"].items() if name not in ABANDONED}:
        reasons = table("Silent", "Times", "Why", overflow="fold")
        for reason, count in silences.items():
            reasons.add_row(plain(reason), f"{count:,}", plain(explain(reason)))
        console.print("", reasons)
    if report["calibration"]:
        console.print("\nHow often you accepted or typed at least a suggestion's first word:")
        console.print(_calibration_table(report["calibration"]))


def _figures(*headings: str) -> Table:
    made = table("")
    for heading in headings:
        made.add_column(heading, justify="right", no_wrap=True)
    return made


def _calibration_table(bands: list[dict[str, Any]]) -> Table:
    made = _figures("Shown", "Predicted", "Actual")
    for each in bands:
        cells = f"{each['suggestions']:,}", f"{each['predicted']:.0%}", f"{each['actual']:.0%}"
        made.add_row(f"{each['from']:.0%} to {each['to']:.0%}", *cells)
    return made


def _next_edit_table(report: dict[str, Any]) -> Table:
    columns = [name for name, value in report.items() if isinstance(value, int)]
    made = _figures(*(each.replace("_", " ").capitalize() for each in columns))
    made.add_row("All", *(f"{report[each]:,}" for each in columns), style="bold", end_section=True)
    for source, counts in report["by_source"].items():
        made.add_row(plain(source), *(f"{counts[each]:,}" for each in columns))
    return made


def _cells(tally: dict[str, Any]) -> list[str]:
    def share(part: int, whole: int) -> str:
        """A half is rounded up, as on the dashboard."""
        return f"{(200 * part + whole) // (2 * whole)}%" if whole else "-"

    asked = max(tally["completions"], 1)
    latency = [tally["latency_ms"][each] for each in ("p50", "p95")]
    return [
        f"{tally['completions']:,}",
        share(tally["suggestions"], asked),
        share(tally["accepted"], tally["viewed"]),
        f"{tally['characters_saved']:,}",
        *("-" if each is None else f"{each:,.0f}" for each in latency),
        share(tally["constrained"], asked),
    ]

"""`ghostfill stats`"""

import json
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from ghostfill.daemon.cli.logs import Events, Since, chosen_records, plain
from ghostfill.daemon.cli.options import AsJson
from ghostfill.daemon.events.stats import Stats

_HEADINGS = ("Asked", "Shown", "Accepted", "Saved", "p50 ms", "p95 ms", "Steered")


def stats(as_json: AsJson = False, since: Since = None, events: Events = None) -> None:
    """Sum up the events log: latency, acceptance, and the reasons for silence."""
    summed = Stats()
    for record in chosen_records(events, since):
        summed.add(record)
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
    table = _table(*_HEADINGS)
    table.add_row("All", *_cells(report), style="bold")
    for by in ("language", "model", "user"):
        table.add_section()
        for name, each in report[f"by_{by}"].items():
            table.add_row(plain(name), *_cells(each))
    console = Console(highlight=False)
    console.print(table)
    console.print(
        "\nAccepted counts only clients that report it. Saved is in characters. Steered is how "
        "often the constraint refused a token.",
        style="dim",
    )
    if silences := ", ".join(f"{reason} {count:,}" for reason, count in report["silences"].items()):
        console.print(plain(f"\nSilent: {silences}"))
    if report["calibration"]:
        console.print("\nHow often you accepted or typed at least a suggestion's first word:")
        console.print(_calibration_table(report["calibration"]))


def _table(*headings: str) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _calibration_table(bands: list[dict[str, Any]]) -> Table:
    table = _table("Shown", "Predicted", "Actual")
    for each in bands:
        cells = f"{each['suggestions']:,}", f"{each['predicted']:.0%}", f"{each['actual']:.0%}"
        table.add_row(f"{each['from']:.0%} to {each['to']:.0%}", *cells)
    return table


def _next_edit_table(report: dict[str, Any]) -> Table:
    columns = [name for name, value in report.items() if isinstance(value, int)]
    table = _table(*(each.replace("_", " ").capitalize() for each in columns))
    table.add_row("All", *(f"{report[each]:,}" for each in columns), style="bold", end_section=True)
    for source, counts in report["by_source"].items():
        table.add_row(plain(source), *(f"{counts[each]:,}" for each in columns))
    return table


def _cells(tally: dict[str, Any]) -> list[str]:
    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.0%}"

    latency = [tally["latency_ms"][each] for each in ("p50", "p95")]
    return [
        f"{tally['completions']:,}",
        share(tally["suggestions"] / tally["completions"]),
        share(tally["acceptance"]),
        f"{tally['characters_saved']:,}",
        *("-" if each is None else f"{each:,.0f}" for each in latency),
        share(tally["constrained"] / tally["completions"]),
    ]

"""`ghostfill replay`"""

import asyncio
import json
import logging
import time
from dataclasses import replace
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from ghostfill.daemon.cli.logs import Events, Since, chosen_records, plain, table
from ghostfill.daemon.cli.native_faults import recording_faults
from ghostfill.daemon.cli.options import AsJson
from ghostfill.daemon.cli.progress import ProgressDisplay
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import Settings, load_settings, unknown_setting
from ghostfill.daemon.events.replay import Case, Prediction, latest_cases, right_characters, score
from ghostfill.daemon.events.schema import RecordWithCode
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.engine.core.completion import ABORTED
from ghostfill.engine.documents.store import DocumentStore
from ghostfill.engine.pipeline.pipeline import Pipeline

_LOGGED = "as logged"
_COLUMNS = (
    f'"{_LOGGED}" is what was suggested at the time. Each other column is a replay. Replays get a '
    "prompt of a fixed size, so compare them with each other."
)
_MEASURES = {
    "exact": "suggestions that are just what you wrote",
    "useful": "those whose first word is right, at least",
    "wrong": "those whose first word is wrong",
    "silent": "requests with no suggestion",
    "right_characters": "characters in their right starts",
    "p50_ms": "the median wait, in milliseconds",
}
_SHOWN_CASES = 20
_LEAD_CHARACTERS = 30

_log = logging.getLogger(__name__)


def replay(
    model: Annotated[
        list[str] | None, typer.Option(help="Give it again to compare several.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Another setting.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="The latest so many.")] = 100,
    since: Since = None,
    events: Events = None,
    as_json: AsJson = False,
) -> None:
    """Run logged requests again. Compares the results with what you went on to write."""
    # Turn off prefetching, so that every model gets the same prompt window.
    changed = _read_changes(changes or []) | {"low_power": "true"}
    config = find_folders().config_file
    overrides = [changed | ({"model": each} if each else {}) for each in model or [""]]
    setups = [load_settings(config, **each) for each in overrides]
    found = latest_cases(chosen_records(events, since, RecordWithCode), limit)
    cases, masked = found.usable, sum(each.is_masked for each in found.usable)
    if masked or found.hidden:
        _log.info(
            "%s requests are replayed with their strings and comments masked, and %s are left out "
            "since what you wrote is hidden. `log_code = true` would log both whole, with the "
            "snippets from other files.",
            masked,
            found.hidden,
        )
    if not cases:
        raise UserError(
            "No logged request has an outcome that can be compared. Outcomes are recorded as you "
            "type on, unless log_code is off."
        )
    columns = {_LOGGED: [each.logged for each in cases]}
    with recording_faults():
        for settings in setups:
            name, results = asyncio.run(_run(cases, settings))
            columns[name if name not in columns else f"{name} ({len(columns)})"] = results
    (_print_json if as_json else _show)(cases, columns)


def _read_changes(changes: list[str]) -> dict[str, Any]:
    pairs = [each.partition("=") for each in changes]
    for name, equals, _ in pairs:
        if not equals:
            raise UserError("--set takes NAME=VALUE, such as min_confidence=0.4.")
        if name not in Settings.model_fields:
            raise UserError(f"--set names the {unknown_setting(name)}")
    return {name: value for name, _, value in pairs}


async def _run(cases: list[Case], settings: Settings) -> tuple[str, list[Prediction]]:
    """Call the pipeline directly, so that replayed requests are not written to the events log."""
    with ProgressDisplay() as progress:
        source = await make_loader(find_folders())(settings, progress)
        pipeline, documents = Pipeline(source.generator), DocumentStore()
        results: list[Prediction] = []
        try:
            for case in cases:
                started = time.perf_counter()
                policy = settings.policy(
                    case.request.policy.trigger, source.name, case.request.file
                )
                request = replace(case.request, policy=policy)
                completion = await pipeline.complete(request.recognised_in(documents))
                if completion.stop in ABORTED:
                    raise UserError(f"The replay failed: {completion.error}")
                results.append(Prediction(completion.text, (time.perf_counter() - started) * 1000))
                progress(f"Replaying with {source.name}", len(results), len(cases))
        finally:
            await source.generator.close()
    return source.name, results


def _print_json(cases: list[Case], columns: dict[str, list[Prediction]]) -> None:
    rows = [
        {
            "completion_id": case.id,
            "written": case.written,
            "suggested": {name: results[at].text for name, results in columns.items()},
        }
        for at, case in enumerate(cases)
    ]
    scores = {name: score(cases, results) for name, results in columns.items()}
    print(json.dumps({"scores": scores, "cases": rows}))


def _show(cases: list[Case], columns: dict[str, list[Prediction]]) -> None:
    console, names = Console(highlight=False), [plain(each) for each in columns]
    differences = table("Before the cursor", "You wrote", *names, overflow="fold")
    rows = zip(cases, zip(*columns.values(), strict=True), strict=True)
    differing = [(case, row) for case, row in rows if len({each.text for each in row}) > 1]
    for case, results in differing[-_SHOWN_CASES:]:
        lead = case.request.prefix.rpartition("\n")[2].lstrip()[-_LEAD_CHARACTERS:]
        marked = (_marked(each.text, case.written) for each in results)
        differences.add_row(plain(lead, "dim"), plain(case.written), *marked)
    if differing:
        shown = f"The latest {min(len(differing), _SHOWN_CASES)} of the {len(differing)} requests"
        console.print(
            f"{shown} whose suggestions differ. Their right start is green.", differences, ""
        )

    summary = table(f"Of {len(cases)} requests", *names, "", overflow="fold")
    scores = [score(cases, results) for results in columns.values()]
    for measure in scores[0]:
        values = ("-" if each[measure] is None else f"{each[measure]:,}" for each in scores)
        summary.add_row(measure.replace("_", " "), *values, Text(_MEASURES[measure], "dim"))
    console.print(summary)
    console.print(f"\n{_COLUMNS}", style="dim")


def _marked(text: str, written: str) -> Text:
    right = right_characters(text, written)
    return plain(text[:right], "green") + plain(text[right:], "red")

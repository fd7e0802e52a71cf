"""The commands about the running daemon: `status`, `stop` and `dashboard`."""

import asyncio
import contextlib
import html
import json
import os
import sys
import webbrowser
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import aiohttp
import typer

from ghostfill.daemon.cli import options
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.dashboard.routes import DASHBOARD_ROUTE
from ghostfill.daemon.link.client import DaemonClient, is_older
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.files import open_owner_only
from ghostfill.daemon.link.messages import ModelOffer
from ghostfill.daemon.link.reasons import explain
from ghostfill.daemon.link.remote import find_remote
from ghostfill.daemon.link.runtime import Address, RuntimeFiles
from ghostfill.daemon.models.rejections import forget_rejections, rejected_defaults
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.server.owner import describe_probe

_SAVING_POWER = "Saving the battery: pauses are used less. See the setting battery_saver."
_NOT_RUNNING = "No daemon is running."
_PARTS = {"gpu": "the GPU", "kernels": "the CPU's optional kernels"}
_OLDER = (
    "The daemon is an earlier release, with that release's privacy rules. Run `ghostfill stop`."
)


def status(as_json: options.AsJson = False) -> None:
    """Show the running daemon, and try a completion on it. Exits with 1 unless all is well."""
    report = asyncio.run(_report()) or {"state": "stopped"}
    report.pop("catalogue", None)
    folders = find_folders()
    report["crash"] = RuntimeFiles().crashes.latest()
    if report["state"] == "stopped":
        problem, report["overrides"] = _read_settings(folders.config_file)
        report["problem"] = problem or report["crash"]
    paths = {"config": folders.config_file, "events": folders.events, "log": RuntimeFiles().log}
    report |= {name: str(path) for name, path in paths.items()}
    print(json.dumps(report) if as_json else _describe(report))
    if report["state"] == "stopped" or report["problem"]:
        raise typer.Exit(1)


def stop() -> None:
    """Stop the daemon, and wait until its log is written. An editor restarts it at its next key."""
    print("Stopped." if asyncio.run(_stop()) else _NOT_RUNNING)


def retry() -> None:
    """Try again a GPU, CPU kernels or a default model that failed, and were passed over since."""
    crashes, store = RuntimeFiles().crashes, ModelStore(find_folders().models)
    failed = [*(_PARTS[each] for each in crashes.failed_parts()), *rejected_defaults(store)]
    if not failed:
        print("Nothing has failed, so there is nothing to try again.")
        return
    try:
        crashes.forget_failures()
        forget_rejections(store)
    except OSError as error:
        raise UserError(f"Cannot delete {error.filename}: {error.strerror}.") from error
    print(f"The next start tries {' and '.join(failed)} again.")
    if address := asyncio.run(_stop(only_for_editors=True)):
        stopped = "The daemon has been stopped, and an editor starts it at its next key."
        print(stopped if address.is_for_editors else "Restart `ghostfill serve`.")


def dashboard(
    browser: Annotated[bool, typer.Option(help="Open it, as well as printing its address.")] = True,
) -> None:
    """Show the events log as a page in the browser. It starts the daemon if need be."""
    address = asyncio.run(_find_or_start())
    url = f"{address.url}{DASHBOARD_ROUTE}#{address.viewer_token}"
    print(url, flush=True)
    # Without a display, Python would start a browser in this terminal.
    has_display = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if browser and has_display:
        webbrowser.open(_forwarding_page(url).as_uri())


def _forwarding_page(url: str) -> Path:
    """Write a redirect page, since other users could read a token on the browser's command line."""
    page = RuntimeFiles().folder / "dashboard.html"
    with open(page, "w", encoding="utf-8", opener=open_owner_only) as file:
        file.write(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">')
    return page


async def _find_or_start() -> Address:
    async with aiohttp.ClientSession() as http:
        try:
            return await DaemonClient(http).find_or_start()
        except (UserError, OSError) as error:
            raise UserError(f"Cannot start the daemon: {str(error) or 'it timed out'}") from error


def _read_settings(config_file: Path) -> tuple[str, tuple[str, ...]]:
    """Any problem with them, and what overrides the file."""
    try:
        settings = load_settings(config_file)
    except UserError as error:
        return str(error), ()
    return " ".join(settings.notes), settings.overrides


async def _report() -> dict[str, Any] | None:
    async with aiohttp.ClientSession() as http:
        client = DaemonClient(http)
        try:
            if remote := find_remote():
                return (await remote.status(http)).report() | {"url": remote.url, "is_remote": True}
            if (address := await client.find()) is None:
                return None
            report = await client.status(address)
            return report | {"problem": _OLDER} if is_older(address) else report
        except aiohttp.ClientError as error:
            raise UserError(f"The daemon did not answer: {error}") from error


async def _stop(*, only_for_editors: bool = False) -> Address | None:
    """Returns the daemon that was found."""
    async with aiohttp.ClientSession() as http:
        client = DaemonClient(http)
        # From here on, no editor of an earlier release can start a daemon.
        with contextlib.suppress(OSError):
            client.files.prepare()
        if (address := await client.find()) and (address.is_for_editors or not only_for_editors):
            await client.stop(address)
        return address


def _describe(report: dict[str, Any]) -> str:
    rows: dict[str, Any] = {
        "Daemon": f"{_NOT_RUNNING} An editor starts one, as does `ghostfill serve`."
    }
    if report["state"] != "stopped":
        probe, step = report.get("probe"), report["step"]
        is_remote = report.get("is_remote")
        about = "remote" if is_remote else f"process {report['pid']}, version {report['version']}"
        rows = {
            "Daemon": f"{report['url']}, {about}",
            "State": report["state"] + (f" ({step}: {report['percent']}%)" if step else ""),
            "Model": report["model"] and f"{report['model']} on {report['device']}",
            "Power": report.get("saves_power") and _SAVING_POWER,
            "Editors": describe_editors(report),
            "Test": probe and _describe_probe(probe),
            "Offer": report.get("offer") and ModelOffer(**report["offer"]).advice,
        }
    rows["Settings"] = " ".join(report.get("overrides", ()))
    rows["Problem"] = report["problem"]
    rows["Earlier"] = report["crash"] != report["problem"] and report["crash"]
    rows |= {name.capitalize(): report[name] for name in ("config", "events", "log")}
    return "\n".join(f"{name:9}{value}" for name, value in rows.items() if value)


def describe_editors(report: dict[str, Any]) -> str:
    """Such as `3: Emacs with copilot.el, Neovim (2)`."""
    counts = Counter(report.get("connected", ()))
    names = ", ".join(name + f" ({count})" * (count > 1) for name, count in counts.items())
    return f"{report.get('editors', '')}{': ' * bool(names)}{names}"


def _describe_probe(probe: dict[str, Any]) -> str:
    if not probe["text"]:
        return f"No suggestion. {explain(probe['silence'])}"
    return describe_probe(probe["text"], probe["ms"])

"""`ghostfill status` and `ghostfill stop`."""

import asyncio
import json
from typing import Annotated, Any

import aiohttp
import typer

from ghostfill.daemon.errors import UserError
from ghostfill.daemon.folders import find_folders
from ghostfill.daemon.link.client import DaemonClient, LinkError
from ghostfill.daemon.link.runtime import RuntimeFiles

_NOT_RUNNING = "No daemon is running."


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show the running daemon, and try a completion on it. Exits with 1 unless all is well."""
    report = asyncio.run(_report()) or {"state": "stopped"}
    report.pop("catalogue", None)
    folders = find_folders()
    paths = {"config": folders.config_file, "events": folders.events, "log": RuntimeFiles().log}
    report |= {name: str(path) for name, path in paths.items()}
    print(json.dumps(report) if as_json else _describe(report))
    if report["state"] == "stopped" or report["problem"]:
        raise typer.Exit(1)


def stop() -> None:
    """Stop the daemon, and wait until its log is written. An editor restarts it at its next key."""
    print("Stopped." if asyncio.run(_stop()) else _NOT_RUNNING)


async def _report() -> dict[str, Any] | None:
    async with aiohttp.ClientSession() as http:
        client = DaemonClient(http)
        address = await client.find()
        try:
            return await client.status(address) if address else None
        except aiohttp.ClientError as error:
            raise UserError(f"The daemon did not answer: {error}") from error


async def _stop() -> bool:
    async with aiohttp.ClientSession() as http:
        client = DaemonClient(http)
        if (address := await client.find()) is None:
            return False
        try:
            await client.stop(address)
        except LinkError as error:
            raise UserError(str(error)) from error
        return True


def _describe(report: dict[str, Any]) -> str:
    rows = {"Daemon": f"{_NOT_RUNNING} An editor starts one, as does `ghostfill serve`."}
    if report["state"] != "stopped":
        probe, step = report["probe"], report["step"]
        rows = {
            "Daemon": f"{report['url']}, process {report['pid']}, version {report['version']}",
            "State": report["state"] + (f" ({step}: {report['percent']}%)" if step else ""),
            "Model": report["model"] and f"{report['model']} on {report['device']}",
            "Editors": str(report["editors"]),
            "Test": probe and _describe_probe(probe),
            "Problem": report["problem"],
        }
    rows |= {name.capitalize(): report[name] for name in ("config", "events", "log")}
    return "\n".join(f"{name:9}{value}" for name, value in rows.items() if value)


def _describe_probe(probe: dict[str, Any]) -> str:
    if not probe["text"]:
        return f"no suggestion: {probe['silence']}"
    return f"`def add(a, b): return` was completed with {probe['text']!r} in {probe['ms']} ms"

"""The checks behind `ghostfill doctor`. Each returns findings, with a fix for any problem."""

import asyncio
import contextlib
import logging
import logging.handlers
import multiprocessing
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path

import aiohttp

from ghostfill.daemon.cli.control import describe_editors
from ghostfill.daemon.cli.doctor_ollama import running_ollama
from ghostfill.daemon.config.folders import Folders, find_folders
from ghostfill.daemon.config.settings import Settings, load_settings
from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.http.sockets import listen
from ghostfill.daemon.link.client import DaemonClient
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.projects import PROJECT_FILE, project_of
from ghostfill.daemon.link.reasons import explain
from ghostfill.daemon.link.remote import find_remote
from ghostfill.daemon.models.defaults import stored_default, wanted_default
from ghostfill.daemon.models.rejections import rejected_defaults
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.server.lifecycle import running_service
from ghostfill.daemon.server.owner import describe_probe, run_probe
from ghostfill.engine.local.loading import build_of_runtime, find_device, unused_backends
from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.model.devices import Device, how_to_get, satisfies
from ghostfill.engine.model.optional_parts import OptionalPart
from ghostfill.engine.model.speed import Speed
from ghostfill.grammars.language import all_languages
from ghostfill.grammars.parsing.trees import parse

_MIN_FREE_BYTES = 100 * 10**6
_SLOW_MS = 3000
_REBUILD = how_to_get(Device.CPU)


class Severity(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    severity: Severity
    subject: str
    text: str
    # Empty if nothing is wrong, or if `text` already gives the fix.
    fix: str = ""


def examine(**flags: str | None) -> Iterator[Finding]:
    folders = find_folders()
    yield _install()
    settings, findings = _config(folders.config_file, flags)
    yield from findings
    for problem in project_of(os.path.abspath(PROJECT_FILE)).problems:
        yield Finding(Severity.WARN, "project", problem, "Correct or remove it.")
    yield _log_folder(folders.events)
    if settings is None:
        return
    yield asyncio.run(_port(settings, folders))
    if settings.remote:
        yield asyncio.run(_remote())
        return
    yield from asyncio.run(_daemon(settings))
    if not settings.upstream and (ollama := asyncio.run(running_ollama(settings.port))):
        yield Finding(Severity.OK, "ollama", ollama)
    # Run the engine in a subprocess, so that a native crash is reported as a finding.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            yield from pool.submit(_engine, settings, folders).result()
        except BrokenProcessPool:
            crash = "llama.cpp crashed. It may be built for another processor."
            yield Finding(Severity.FAIL, "backend", crash, _REBUILD)


def _install() -> Finding:
    languages = [each for each in all_languages().values() if each.is_known]
    with _warnings():
        broken = [each.name for each in languages if parse(each, b"") is None]
    about = f"ghostfill {version('ghostfill')}, Python {platform.python_version()}"
    about += f", {platform.system()} {platform.machine()}"
    if broken:
        text = f"{about}. These grammars do not load: {', '.join(broken)}."
        return Finding(Severity.WARN, "install", text, "Reinstall Ghostfill, which pins them.")
    return Finding(Severity.OK, "install", f"{about}, {len(languages)} grammars")


def _config(path: Path, flags: dict[str, str | None]) -> tuple[Settings | None, list[Finding]]:
    fix = "Correct or remove it."
    with _warnings() as warnings:
        try:
            settings = load_settings(path, **flags)
        except UserError as error:
            return None, [Finding(Severity.FAIL, "config", str(error), fix)]
    findings = [Finding(Severity.WARN, "config", each.getMessage(), fix) for each in warnings]
    has_keys = settings.api_key or settings.remote_key or settings.upstream_key
    if has_keys and os.name == "posix" and path.exists() and path.stat().st_mode & 0o044:
        text = f"Others can read {path}, which may hold a key."
        findings.append(Finding(Severity.WARN, "config", text, f"chmod 600 {path}"))
    state = "is valid" if path.exists() else "does not exist, so the defaults apply"
    findings = findings or [Finding(Severity.OK, "config", f"{path} {state}")]
    return settings, findings + [Finding(Severity.OK, "config", e) for e in settings.overrides]


def _log_folder(folder: Path) -> Finding:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
            file.write(b"\n")
        free, mode = shutil.disk_usage(folder).free, folder.stat().st_mode
    except OSError as error:
        text = f"Cannot write in {folder}: {error.strerror}."
        return Finding(Severity.FAIL, "log", text, "Make it writable, or set GHOSTFILL_HOME.")
    if os.name == "posix" and mode & 0o077:
        return Finding(Severity.WARN, "log", f"Others can enter {folder}.", f"chmod 700 {folder}")
    if free < _MIN_FREE_BYTES:
        text = f"The disk of {folder} has {free // 10**6} MB left."
        return Finding(Severity.WARN, "log", text, "Free some space, or lower log_megabytes.")
    return Finding(Severity.OK, "log", f"{folder} is writable and private")


async def _port(settings: Settings, folders: Folders) -> Finding:
    async with aiohttp.ClientSession() as http:
        running = await DaemonClient(http).find()
    if running and running.url.endswith(f":{settings.port}"):
        return Finding(Severity.OK, "port", f"Ghostfill's own daemon holds {settings.port}")
    has_keys = KeyStore(folders.keys_file).is_in_use
    try:
        listen(settings, takes_any_port=False, has_named_keys=has_keys).close()
    except UserError as error:
        return Finding(Severity.FAIL, "port", str(error).replace(settings.host, "this host"))
    return Finding(Severity.OK, "port", f"{settings.port} is free")


async def _daemon(settings: Settings) -> list[Finding]:
    """The running daemon's editors. An editor may have started it with other variables."""
    async with aiohttp.ClientSession() as http:
        address, report = await (client := DaemonClient(http)).find(), {}
        with contextlib.suppress(aiohttp.ClientError):
            report = await client.status(address) if address else {}
    overrides = (each for each in report.get("overrides", ()) if each not in settings.overrides)
    findings = [Finding(Severity.OK, "config", f"In the running daemon, {e}") for e in overrides]
    none = "None is connected. `ghostfill setup` prints the lines for yours"
    editors = describe_editors(report) if report.get("editors") else none
    return [*findings, Finding(Severity.OK, "editors", editors)]


async def _remote() -> Finding:
    try:
        async with aiohttp.ClientSession() as http:
            if remote := find_remote():
                await remote.status(http)
    except UserError as error:
        text = str(error).partition(" host ")[0]
        return Finding(Severity.FAIL, "remote", text, "Check remote and remote_key.")
    return Finding(Severity.OK, "remote", "The remote daemon takes the key")


def _engine(settings: Settings, folders: Folders) -> list[Finding]:
    with _warnings():
        if settings.upstream:
            return asyncio.run(_completion(settings, folders))
        try:
            device = find_device(settings.device)
        except (ImportError, OSError, RuntimeError, ModelError) as error:
            return [
                Finding(Severity.FAIL, "backend", f"llama.cpp does not load: {error}", _REBUILD)
            ]
        findings = [_backend(settings.device, device), *_unused_backends(settings.device)]
        store = ModelStore(folders.models)
        rejected = {} if settings.model else rejected_defaults(store)
        findings += [Finding(Severity.WARN, "model", e.notice(n)) for n, e in rejected.items()]
        name = settings.model or stored_default(store, device, rejected)
        name = name or next(iter(rejected), None)
        name = name or wanted_default(store.folder, device)
        try:
            path = store.find(name)
        except UserError as error:
            return [*findings, Finding(Severity.FAIL, "model", str(error), "Correct `model`.")]
        if path is None:
            fix = f"ghostfill models pull {name}"
            return [*findings, Finding(Severity.FAIL, "model", "It is not on disk yet.", fix)]
        chosen = settings.model_copy(update={"model": name, "self_check": True})
        return findings + asyncio.run(_completion(chosen, folders))


def _backend(requested: Device, found: str) -> Finding:
    # If the GPU is off since a crash, the model's own warning says so.
    requested = Device.CPU if OptionalPart.GPU.why_off else requested
    if requested is not Device.AUTO and not satisfies(found, requested):
        text = f"This llama.cpp finds no {requested} device, so it uses the CPU."
        return Finding(Severity.WARN, "backend", text, how_to_get(requested))
    if (requested, found) == (Device.AUTO, Device.CPU) and shutil.which("nvidia-smi"):
        text = "There is an NVIDIA driver, but this llama.cpp can use only the CPU."
        return Finding(Severity.WARN, "backend", text, how_to_get(Device.CUDA))
    build = build_of_runtime().replace(" = 1", "").replace(" |", "")
    return Finding(Severity.OK, "backend", f"{found}; {build}")


def _unused_backends(requested: Device) -> list[Finding]:
    unused = {} if requested is Device.CPU else unused_backends()
    return [
        Finding(Severity.OK, "gpu", f"{name} is skipped: {why}") for name, why in unused.items()
    ]


async def _completion(settings: Settings, folders: Folders) -> list[Finding]:
    async with running_service(settings, folders, checks_again=True) as service:
        host = service.host
        host.load()
        await host.until_loaded()
        if host.problem:
            return [Finding(Severity.FAIL, "model", host.problem)]
        completion, ms = await run_probe(service, "doctor")
    findings = [Finding(Severity.WARN, "model", each) for each in host.warnings]
    findings = findings or [Finding(Severity.OK, "model", f"{host.name} on {host.device} is sound")]
    findings += _profile(host.speed) if host.speed else []
    if not completion.text:
        text = f"No suggestion. {completion.error or explain(completion.silence)}"
        fix = "Try another model." if completion.usage.prompt_tokens else ""
        return [*findings, Finding(Severity.FAIL, "completion", text, fix)]
    text = describe_probe(completion.text, ms)
    if ms > _SLOW_MS:
        return [*findings, Finding(Severity.WARN, "completion", text, "Choose a smaller model.")]
    return [*findings, Finding(Severity.OK, "completion", text)]


def _profile(speed: Speed) -> list[Finding]:
    windows = ", ".join(f"{each:,}" for each in speed.window_tokens)
    texts = {
        "speed": f"{speed.step_s * 1000:.1f} ms a step, "
        f"{speed.prompt_tokens_per_s:,.0f} prompt tokens a second",
        "profile": f"windows of {windows} tokens in a context of {speed.context_tokens:,}; "
        f"drafts of {speed.draft_tokens}, {speed.lookahead_steps} steps of look-ahead, "
        f"{speed.alternatives} alternatives",
        "latency": f"expect {speed.shown_s * 1000:.0f} ms for a suggestion while you type, "
        f"and {speed.first_s * 1000:.0f} ms straight after a jump",
    }
    return [Finding(Severity.OK, subject, text) for subject, text in texts.items()]


@contextlib.contextmanager
def _warnings() -> Iterator[list[logging.LogRecord]]:
    """Capture log records instead of printing them, since they may contain the user's name."""
    log, handler = logging.getLogger("ghostfill"), logging.handlers.BufferingHandler(1000)
    earlier, log.handlers = log.handlers, [handler]
    try:
        yield handler.buffer
    finally:
        log.handlers = earlier

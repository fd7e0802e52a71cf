"""`ghostfill serve`"""

import asyncio
import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ghostfill.daemon.cli import options
from ghostfill.daemon.cli.native_faults import recording_faults
from ghostfill.daemon.cli.progress import ProgressDisplay
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.privacy.tracebacks import log_without_text
from ghostfill.daemon.server import lifecycle
from ghostfill.daemon.service.service import Service

_Hidden = Annotated[str | None, typer.Option(hidden=True)]

_log = logging.getLogger(__name__)


def serve(
    model: options.Model = None,
    host: Annotated[str | None, typer.Option(help="Address.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="0 takes any.", show_default="8012")] = None,
    device: options.Device = None,
    threads: options.Threads = None,
    api_key: Annotated[str | None, typer.Option(help="A key that clients must send.")] = None,
    chat_template: Annotated[
        Path | None, typer.Option(help="A Jinja file or a tokenizer_config.json.")
    ] = None,
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="Generate on llama-server or vLLM instead.")
    ] = None,
    for_editors: Annotated[bool, typer.Option("--for-editors", hidden=True)] = False,
    # The rest let a `tabby serve` line stand as it is.
    chat_model: _Hidden = None,
    chat_device: _Hidden = None,
    parallelism: _Hidden = None,
    _no_webserver: Annotated[bool, typer.Option("--no-webserver", hidden=True)] = False,
) -> None:
    """Serve completions over HTTP."""
    log_without_text()
    if (chat_model and model) or chat_device:
        _log.warning("Ignoring --chat-model and --chat-device: the one model answers chat as well.")
    if parallelism:
        _log.warning("Ignoring --parallelism: concurrent requests always share batches.")
    folders = find_folders()
    settings = partial(
        load_settings,
        folders.config_file,
        model=model or chat_model,
        host=host,
        port=port,
        device=device,
        threads=threads,
        api_key=api_key,
        chat_template=chat_template,
        upstream=upstream,
    )
    recording = recording_faults(is_daemon=True, prints_cause=not for_editors)
    with recording as crash_file, ProgressDisplay() as progress:

        def watch(service: Service) -> None:
            progress.follow(service)
            service.watchers.add(lambda: crash_file.note_state(service.host.state))

        asyncio.run(lifecycle.serve(settings, folders, watch, for_editors=for_editors))

"""`ghostfill complete`"""

import asyncio
import contextlib
import logging
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ghostfill.daemon.cli import options
from ghostfill.daemon.cli.cursor import split_at
from ghostfill.daemon.cli.native_faults import recording_faults
from ghostfill.daemon.cli.progress import ProgressDisplay
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import Settings, load_settings
from ghostfill.daemon.editors.editor import OWNER
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.projects import project_of
from ghostfill.daemon.link.reasons import explain
from ghostfill.daemon.server import lifecycle
from ghostfill.daemon.service.switches import exclusions_of
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import ClientAbilities, CompletionRequest
from ghostfill.engine.documents.identity import FileIdentity

_log = logging.getLogger(__name__)


def complete(
    place: Annotated[
        str, typer.Argument(metavar="FILE:LINE:COLUMN", help="Lines and columns count from 1.")
    ],
    workspace: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Index this folder, and draw context from it."),
    ] = None,
    model: options.Model = None,
    device: options.Device = None,
    threads: options.Threads = None,
    language: Annotated[str | None, typer.Option(help="If the file's name does not tell.")] = None,
    trigger: Annotated[Trigger, typer.Option(help="Act as if typing, or asked.")] = Trigger.INVOKED,
    max_tokens: Annotated[int | None, typer.Option(min=0, max=2**31, help="Token limit.")] = None,
) -> None:
    """Print the text to insert before that column. The file is not changed."""
    root = workspace and Path(os.path.realpath(os.path.expanduser(workspace)))
    if root and not os.path.isdir(root):
        raise UserError(f"The workspace {workspace} is not a folder.")
    path, prefix, suffix = split_at(place, root)
    # This is a single request, so low_power turns off the prefetching for later ones.
    config = find_folders().config_file
    settings = load_settings(config, model=model, device=device, threads=threads, low_power=True)
    file = FileIdentity.of(language, os.path.abspath(path), prefix)
    for problem in project_of(file.path).problems:
        _log.warning("%s", problem)
    client = ClientAbilities(is_whole_file=True)
    request = CompletionRequest(OWNER, prefix, suffix, file, client=client, max_tokens=max_tokens)
    with recording_faults():
        completion = asyncio.run(_complete_once(request, trigger, root, settings))
    if completion.error:
        raise UserError(f"The completion failed: {completion.error}")
    if not completion.text:
        _log.info("No suggestion: %s. %s", completion.silence, explain(completion.silence))
        return
    # A pipe gets exactly the insertion.
    sys.stdout.buffer.write(completion.text.encode() + (b"\n" if sys.stdout.isatty() else b""))


async def _complete_once(
    request: CompletionRequest, trigger: Trigger, root: Path | None, settings: Settings
) -> Completion:
    async with contextlib.AsyncExitStack() as stack:
        if workspace := root and Workspace(root, exclusions_of(settings), watches=False):
            stack.push_async_callback(workspace.close)
        running = lifecycle.running_service(settings, find_folders())
        service = await stack.enter_async_context(running)
        with ProgressDisplay() as progress:
            progress.follow(service)
            await lifecycle.load_or_fail(service)
        request = replace(request, policy=service.policy(trigger, request.file))
        if workspace and project_of(request.file.path).workspace_context:
            path = workspace.path_of(Path(request.file.path or ""))
            await workspace.until_indexed()
            cursor = path or "", request.normalised()[0]
            context = await workspace.context(*cursor, service.windows)
            context = await workspace.with_steering(*cursor, context)
            request = replace(
                request, file=replace(request.file, relative_path=path), context=context
            )
        return (await service.answer(request, Origin("cli"))).completion

"""`ghostfill serve` and `ghostfill complete`, and the root of the command line."""

import asyncio
import logging
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Annotated

import typer

from ghostfill.daemon import lifecycle
from ghostfill.daemon.cli import control, models
from ghostfill.daemon.cli.cursor import split_at
from ghostfill.daemon.cli.progress import ProgressDisplay
from ghostfill.daemon.editors.documents import OWNER
from ghostfill.daemon.errors import UserError
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.folders import Folders, find_folders
from ghostfill.daemon.settings import Settings, load_settings
from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.model.devices import Device
from ghostfill.engine.request import Completion, CompletionRequest, Halt, Trigger

# Rich's tracebacks would print local variables, and so the user's code.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(control.status)
app.command()(control.stop)
app.add_typer(models.app, name="models")

_Model = Annotated[
    str | None,
    typer.Option(help="A catalogue name, owner/repo:file on Hugging Face, or a GGUF file."),
]
_Device = Annotated[Device | None, typer.Option(help="Where the model runs.", show_default="auto")]
_Threads = Annotated[int | None, typer.Option(help="CPU threads.", show_default="usable cores")]

_log = logging.getLogger("ghostfill")


def run(language_server: Callable[[], None]) -> None:
    app.command("lsp", help="Run the language server on standard input and output.")(
        language_server
    )
    _log.addHandler(logging.StreamHandler())
    _log.setLevel(logging.INFO)
    try:
        app(prog_name="ghostfill")
    except (UserError, ModelError) as error:
        sys.exit(f"Error: {error}")


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"ghostfill {version('ghostfill')}")
        raise typer.Exit


@app.callback()
def root(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Local code completion that keeps brackets balanced."""


@app.command()
def serve(
    model: _Model = None,
    host: Annotated[str | None, typer.Option(help="Address.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="0 takes any.", show_default="8012")] = None,
    device: _Device = None,
    threads: _Threads = None,
    api_key: Annotated[str | None, typer.Option(help="A key that clients must send.")] = None,
    for_editors: Annotated[bool, typer.Option("--for-editors", hidden=True)] = False,
) -> None:
    """Serve completions over HTTP."""
    folders = find_folders()
    settings = partial(
        load_settings,
        folders.config_file,
        model=model,
        host=host,
        port=port,
        device=device,
        threads=threads,
        api_key=api_key,
    )
    with ProgressDisplay() as progress:
        asyncio.run(lifecycle.serve(settings, folders, progress.follow, for_editors=for_editors))


@app.command()
def complete(
    place: Annotated[
        str, typer.Argument(metavar="FILE:LINE:COLUMN", help="Lines and columns count from 1.")
    ],
    model: _Model = None,
    device: _Device = None,
    threads: _Threads = None,
    language: Annotated[str | None, typer.Option(help="If the file's name does not tell.")] = None,
    trigger: Annotated[Trigger, typer.Option(help="Act as if typing, or asked.")] = Trigger.INVOKED,
    max_tokens: Annotated[int | None, typer.Option(min=0, max=2**31, help="Token limit.")] = None,
) -> None:
    """Print the text to insert before that column. The file is not changed."""
    path, prefix, suffix = split_at(place)
    folders = find_folders()
    # No second request will come, so nothing is prepared for one.
    settings = load_settings(
        folders.config_file, model=model, device=device, threads=threads, low_power=True
    )
    request = CompletionRequest(
        OWNER,
        prefix,
        suffix,
        language,
        str(path),
        trigger=trigger,
        max_tokens=max_tokens,
        is_whole_file=True,
    )
    completion = asyncio.run(_complete_once(request, settings, folders))
    if completion.stop == Halt.FAILED:
        raise UserError(f"The completion failed: {completion.error}")
    if not completion.text:
        _log.info("No suggestion: %s.", completion.silence)
        return
    # A pipe gets exactly the insertion.
    sys.stdout.buffer.write(completion.text.encode() + (b"\n" if sys.stdout.isatty() else b""))


async def _complete_once(
    request: CompletionRequest, settings: Settings, folders: Folders
) -> Completion:
    async with lifecycle.running_service(settings, folders, retry_default=False) as service:
        with ProgressDisplay() as progress:
            progress.follow(service)
            await lifecycle.load_or_fail(service)
        return (await service.complete(request, Origin("cli"))).completion

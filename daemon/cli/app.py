"""The root of the command line."""

import faulthandler
import io
import logging
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from ghostfill.daemon.cli import (
    complete,
    control,
    doctor,
    keys,
    models,
    replay,
    scrub,
    serve,
    setup,
    stats,
)
from ghostfill.daemon.cli.native_faults import exiting_during_a_load, switch_off_failed_parts
from ghostfill.daemon.link.errors import UserError
from ghostfill.engine.model.backend import ModelError

# Rich's tracebacks would print local variables, and so the user's code. Its help would say that
# each flag takes a `<bool>`.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    serve.serve,
    setup.setup,
    complete.complete,
    control.status,
    control.stop,
    control.retry,
    doctor.doctor,
    stats.stats,
    replay.replay,
    scrub.scrub,
    control.dashboard,
):
    app.command()(command)
app.add_typer(models.app, name="models")
app.add_typer(keys.app, name="keys")


def run(language_server: Callable[[], None]) -> None:
    summary = "Run the language server on standard input and output."
    app.command("lsp", help=summary)(language_server)
    # Code and paths may hold characters that the terminal's locale lacks.
    # Windows would write to a pipe or a file in its ANSI code page, which lacks most.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # A command that dies in native code then says of what, and where.
    if sys.stderr:
        faulthandler.enable()
    log = logging.getLogger("ghostfill")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    with exiting_during_a_load():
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
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Local code completion that keeps brackets balanced.

    With only --stdio, it is a language server for Copilot's clients.
    """
    # It is to examine what a daemon would run.
    if context.invoked_subcommand == "doctor":
        switch_off_failed_parts()

"""`ghostfill setup`"""

import difflib
import os
import shutil
import sys
import sysconfig
from typing import Annotated

import typer

from ghostfill.daemon.cli.setup_guides import ALIASES, GUIDES, Installation
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import load_settings
from ghostfill.daemon.link.errors import UserError


def setup(
    editor: Annotated[str | None, typer.Argument(help="Leave it out for a list.")] = None,
) -> None:
    """Print the lines that connect an editor to this installation. No file is changed."""
    if editor is None:
        print("Run `ghostfill setup EDITOR`, with one of:\n")
        for name, guide in GUIDES.items():
            print(f"  {name:13}{guide.summary}")
        return
    name = "".join(filter(str.isalnum, editor.lower()))
    known = {"".join(filter(str.isalnum, each)): each for each in GUIDES} | ALIASES
    if name not in known:
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {known[near[0]]}?" if near else f"Choose from {', '.join(GUIDES)}."
        raise UserError(f"There are no lines for {editor!r}. {hint}")
    print(GUIDES[known[name]].lines(Installation(_program(), _address)))


def _program() -> str:
    """A link stays unresolved, since it outlasts an upgrade."""
    if getattr(sys, "frozen", False):
        return sys.executable
    is_command = os.path.basename(sys.argv[0]).lower() in ("ghostfill", "ghostfill.exe")
    started = (
        sys.argv[0] if is_command else os.path.join(sysconfig.get_path("scripts"), "ghostfill")
    )
    folder, name = os.path.split(os.path.abspath(started))
    if (found := shutil.which(name, path=folder)) is None:
        raise UserError(f"The ghostfill command is not in {folder}. Install Ghostfill first.")
    return found


def _address() -> str:
    settings = load_settings(find_folders().config_file)
    return settings.remote or f"http://127.0.0.1:{settings.port or 8012}"

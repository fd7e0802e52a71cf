"""`ghostfill keys ...`"""

import sys
from typing import Annotated

import typer

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.http.keys import KeyStore

app = typer.Typer(help="Manage the named API keys of a shared daemon.", no_args_is_help=True)

_Name = Annotated[str, typer.Argument(help="The user's name, as the log will show it.")]


@app.command()
def add(name: _Name) -> None:
    """Print a new key. From then on every HTTP client needs a key, on loopback too."""
    print(_store().add(name))
    print("Only its hash is kept, so it cannot be shown again.", file=sys.stderr)


@app.command("list")
def list_keys() -> None:
    """Show each name, and when its key was made."""
    for name, created in _store().created().items():
        print(f"{created}  {name}")


@app.command()
def revoke(name: _Name) -> None:
    """End a key. A running daemon refuses it from its next use on."""
    _store().revoke(name)
    print(f"Revoked the key of {name}.")


def _store() -> KeyStore:
    return KeyStore(find_folders().keys_file)

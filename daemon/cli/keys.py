"""`ghostfill keys ...`"""

import sys
from typing import Annotated

import typer

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.http.keys import KeyStore

app = typer.Typer(
    help="Manage API keys: a shared daemon's, and your own programs'.", no_args_is_help=True
)

_Name = Annotated[str, typer.Argument(help="The user's name, as the log will show it.")]
_Owner = Annotated[
    bool, typer.Option("--owner", help="For a program of your own, which gets workspace context.")
]


@app.command()
def add(name: _Name, *, owner: _Owner = False) -> None:
    """Print a new key. Without --owner, every HTTP client then needs one, on loopback too."""
    print((_store().of_owner() if owner else _store()).add(name))
    print("Only its hash is kept, so it cannot be shown again.", file=sys.stderr)


@app.command("list")
def list_keys() -> None:
    """Show each name, and when its key was made."""
    for store, mark in ((_store(), ""), (_store().of_owner(), "  (owner)")):
        for name, created in store.created().items():
            print(f"{created}  {name}{mark}")


@app.command()
def revoke(name: _Name) -> None:
    """End a key. A running daemon refuses it from its next use on."""
    stores = [each for each in (_store(), _store().of_owner()) if name in each.created()]
    for store in stores or [_store()]:
        store.revoke(name)
    print(f"Revoked the key of {name}.")


def _store() -> KeyStore:
    return KeyStore(find_folders().keys_file)

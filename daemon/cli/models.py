"""`ghostfill models ...`"""

from typing import Annotated

import typer

from ghostfill.daemon.cli.progress import ProgressDisplay
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.catalogue import CATALOGUE, LICENCES
from ghostfill.daemon.models.gguf_names import size_of
from ghostfill.daemon.models.store import ModelStore

app = typer.Typer(help="Fetch, list and remove models.", no_args_is_help=True)

_Name = Annotated[
    str, typer.Argument(help="A catalogue name, or owner/repo:FILE or owner/repo:Q4_K_M.")
]


@app.command()
def pull(name: _Name) -> None:
    """Fetch a model, resuming an earlier download, and print its path."""
    with ProgressDisplay() as progress:
        print(_store().pull(name, progress))


@app.command("list")
def list_models() -> None:
    """Show the catalogue and the models on disk, with their licences."""
    installed = _store().installed()
    names = list(dict.fromkeys([*CATALOGUE, *installed]))
    for name in names:
        file = installed.get(name)
        state = f"on disk, {size_of(file) / 1e6:,.0f} MB" if file else "not fetched"
        licence = LICENCES.get(name, "licence unknown: see its page on Hugging Face")
        print(f"{name:{max(map(len, names))}}  {state:18}  {licence}")


@app.command()
def path(name: _Name) -> None:
    """Print the absolute path of a model that is on disk."""
    found = _store().find(name)
    if found is None:
        raise UserError(f"The model {name} is not on disk. Run: ghostfill models pull {name}")
    print(found)


@app.command()
def remove(name: _Name) -> None:
    """Delete a fetched model."""
    _store().remove(name)
    print(f"Removed {name}.")


def _store() -> ModelStore:
    return ModelStore(find_folders().models)

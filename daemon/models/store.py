"""The models on disk, at `models/OWNER/REPO/FILE.gguf`. A file there is always complete."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import filelock

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.models.catalogue import CATALOGUE, HubModel, parse_hub_name
from ghostfill.daemon.models.tabby_names import gguf_equivalent

# A progress callback. It takes the name of the step, the amount done, and the total.
Progress = Callable[[str, int, int], None]

_log = logging.getLogger(__name__)


class ModelStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, name: str) -> Path | None:
        """The model's file, or None if it has yet to be fetched. Uses no network."""
        model = self._parse(name)
        if isinstance(model, Path):
            return model
        files = [model.file] if model.file else self._files_of(model.repo)
        path = self.folder / model.repo / _preferred(model.repo, files) if files else None
        return path if path and path.is_file() else None

    def pull(self, name: str, progress: Progress) -> Path:
        """The model's file, fetched first if need be."""
        if found := self.find(name):
            return found
        # Slow to import, and a model on disk needs neither.
        from ghostfill.daemon.models import granite, hub

        model = self._parse(name)
        assert isinstance(model, HubModel)
        file = model.file or _preferred(model.repo, hub.list_gguf_files(model.repo))
        if not file.lower().endswith(".gguf"):
            raise UserError(f"{name} does not name a .gguf file.")
        target = self.folder / model.repo / file
        with self._locked_folder(replace(model, file=file)) as work:
            if target.is_file():  # another process fetched it while we waited
                return target
            if model.is_converted:
                names = granite.SOURCE_FILES
                sources = {each: hub.download(model.repo, each, work, progress) for each in names}
                ready = work / "converted"
                granite.convert(sources, ready, lambda *done: progress("Converting to GGUF", *done))
                with ready.open("rb+") as written:
                    os.fsync(written.fileno())
            else:
                ready = hub.download(model.repo, file, work, progress)
            target.parent.mkdir(parents=True, exist_ok=True)
            ready.replace(target)
        return target

    def installed(self) -> dict[str, Path]:
        names = {self.folder / each.repo / str(each.file): name for name, each in CATALOGUE.items()}
        found = {}
        for path in sorted(self.folder.glob("[!.]*/*/**/*.gguf")):
            owner, repo, *file = path.relative_to(self.folder).parts
            found[names.get(path, f"{owner}/{repo}:{'/'.join(file)}")] = path
        return found

    def remove(self, name: str) -> None:
        """Delete a model from the store, with any unfinished download of it."""
        model = self._parse(name)
        if isinstance(model, Path):
            raise UserError(
                f"{name} is a file of your own. Only fetched models are removed, by name."
            )
        path = self.find(name)
        if path:
            model = replace(model, file=path.relative_to(self.folder / model.repo).as_posix())
        unfinished = self._unfinished(model)
        if not path and not unfinished:
            raise UserError(f"The model {name} is not on disk.")
        for each in unfinished:
            with self._locked_folder(each):
                pass  # the folder is deleted on exit
        if path:
            with self._locked_folder(model):
                path.unlink()

    def _parse(self, name: str) -> HubModel | Path:
        # Unlike pathlib, os.path does not raise on an unknown user or an overlong name.
        path = Path(os.path.expanduser(name))
        if name.lower() not in CATALOGUE and os.path.isfile(path):
            return path.absolute()
        if model := parse_hub_name(gguf_equivalent(name) or name):
            return model
        if os.path.isdir(path):
            raise UserError(f"The model {name} is a folder. Name a .gguf file.")
        if "/" in name or "\\" in name or name.lower().endswith(".gguf"):
            raise UserError(f"The model file {path.absolute()} does not exist.")
        raise UserError(
            f"Unknown model {name!r}. Give one of {', '.join(CATALOGUE)}, "
            f"or owner/repo[:file] on Hugging Face, or the path of a GGUF file."
        )

    def _files_of(self, repo: str) -> list[str]:
        folder = self.folder / repo
        return sorted(path.relative_to(folder).as_posix() for path in folder.glob("**/*.gguf"))

    def _unfinished(self, model: HubModel) -> list[HubModel]:
        folder = self.folder / ".partial" / model.repo
        files = (each.relative_to(folder).as_posix()[:-2] for each in folder.glob("**/*.d"))
        return [replace(model, file=file) for file in files if model.file in (None, file)]

    @contextmanager
    def _locked_folder(self, model: HubModel) -> Iterator[Path]:
        """Lock a download folder. It is deleted on success, and kept on failure for resuming."""
        work = self.folder / ".partial" / model.repo / f"{model.file}.d"
        try:
            work.parent.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(work.with_suffix(".lock"))
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                _log.info("Waiting for another process that is fetching %s.", model.repo)
                lock.acquire()
            try:
                work.mkdir(exist_ok=True)
                yield work
                shutil.rmtree(work)
            finally:
                lock.release()
        except OSError as error:
            raise UserError(f"Cannot write to the model store {self.folder}: {error}") from error


def _preferred(repo: str, files: list[str]) -> str:
    if not files:
        raise UserError(f"{repo} has no GGUF file. Look for a repository whose name ends in -GGUF.")
    eight_bit = [file for file in files if "q8_0" in file.lower()]
    for choice in (files, eight_bit):
        if len(choice) == 1:
            return choice[0]
    raise UserError(f"{repo} has several GGUF files. Name one as {repo}:FILE: {', '.join(files)}")

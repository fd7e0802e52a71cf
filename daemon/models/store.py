"""The models on disk, at `models/OWNER/REPO/FILE.gguf`. A file there is always whole."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import filelock

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.catalogue import CATALOGUE, HubModel, parse_hub_name
from ghostfill.daemon.models.contents import is_web_page
from ghostfill.daemon.models.gguf_names import choose_file, models_among, parts_of, paths_of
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
        path = self._stored(model)
        return path if path and _is_complete(path) else None

    def pull(self, name: str, progress: Progress) -> Path:
        """The model's file, fetched first if need be."""
        model, found = self._parse(name), self.find(name)
        # An earlier release may have stored a server's error page.
        if found and isinstance(model, HubModel) and is_web_page(found):
            self.remove(name)
        elif found:
            return found
        # Slow to import, and a model on disk needs neither.
        from ghostfill.daemon.models import granite, hub

        assert isinstance(model, HubModel)
        if model.file:
            file = parts_of(model.file)[0]
        else:
            file = choose_file(model.repo, hub.list_gguf_files(model.repo), model.quantisation)
        if not file.lower().endswith(".gguf"):
            raise UserError(f"{name} does not name a .gguf file.")
        target = self.folder / model.repo / file
        with self._locked_folder(replace(model, file=file)) as work:
            if _is_complete(target):  # another process fetched it while we waited
                return target
            if model.is_converted:
                names = granite.SOURCE_FILES
                sources = {each: hub.download(model.repo, each, work, progress) for each in names}
                converted = work / "converted"
                granite.convert(sources, converted, partial(progress, "Converting to GGUF"))
                with converted.open("rb+") as written:
                    os.fsync(written.fileno())
                ready = {target: converted}
            else:
                parts = zip(paths_of(target), parts_of(file), strict=True)
                missing = ((path, part) for path, part in parts if not path.is_file())
                ready = {path: hub.download(model.repo, e, work, progress) for path, e in missing}
            target.parent.mkdir(parents=True, exist_ok=True)
            for path, fetched in ready.items():
                fetched.replace(path)
        return target

    def installed(self) -> dict[str, Path]:
        names = {self.folder / each.repo / str(each.file): name for name, each in CATALOGUE.items()}
        found = {}
        for path in sorted(self.folder.glob("[!.]*/*/**/*.gguf")):
            owner, repo, *file = path.relative_to(self.folder).parts
            if path == paths_of(path)[0] and _is_complete(path):
                found[names.get(path, f"{owner}/{repo}:{'/'.join(file)}")] = path
        return found

    def remove(self, name: str) -> None:
        """Delete a model from the store, with any unfinished download of it."""
        model = self._parse(name)
        if isinstance(model, Path):
            raise UserError(
                f"{name} is a file of your own. Only fetched models are removed, by name."
            )
        path = self._stored(model)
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
                for part in paths_of(path):
                    part.unlink(missing_ok=True)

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

    def _stored(self, model: HubModel) -> Path | None:
        """The model's first file, if any of its parts is on disk."""
        folder = self.folder / model.repo
        if model.file:
            path = folder / parts_of(model.file)[0]
            return path if any(each.is_file() for each in paths_of(path)) else None
        files = [each.relative_to(folder).as_posix() for each in folder.glob("**/*.gguf")]
        if not models_among(files, model.quantisation):
            return None
        return folder / choose_file(model.repo, files, model.quantisation)

    def _unfinished(self, model: HubModel) -> list[HubModel]:
        folder = self.folder / ".partial" / model.repo
        files = [each.relative_to(folder).as_posix()[:-2] for each in folder.glob("**/*.d")]
        if model.file:
            files = [each for each in files if each in parts_of(model.file)]
        elif model.quantisation:
            files = models_among(files, model.quantisation)
        return [replace(model, file=file) for file in files]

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


def _is_complete(first: Path) -> bool:
    return all(each.is_file() for each in paths_of(first))

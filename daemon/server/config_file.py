"""Reloading `config.toml` when it changes, and saving the chosen model to it."""

import logging
from collections.abc import Callable
from pathlib import Path

import tomlkit
import watchfiles

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.files import write_atomically
from ghostfill.daemon.link.text_files import read_text
from ghostfill.daemon.service.service import Service
from ghostfill.daemon.workspace.watcher import polling_choice

# The watcher's polling step. It also merges the several writes of one save into one reload.
_QUIET_MS = 400
_FIXED_AT_START = ("host", "port")

_log = logging.getLogger(__name__)


class ConfigFile:
    def __init__(self, path: Path, load: Callable[[], Settings], service: Service) -> None:
        """`load` re-reads the file, and applies the daemon's flags and environment over it."""
        self.path = path
        self._load = load
        self._service = service

    async def follow(self) -> None:
        # Watch the folder, since editors save by renaming. If it is a symlink, watch both ends.
        files = {self.path.parent.resolve() / self.path.name, self.path.resolve()}
        folders = {each.parent for each in files}
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            async for _ in watchfiles.awatch(
                *folders,
                watch_filter=lambda _, changed: Path(changed) in files,
                force_polling=polling_choice(*folders),
                step=_QUIET_MS,
                rust_timeout=0,
                recursive=False,
            ):
                self.reload()
        except (OSError, RuntimeError) as error:
            _log.warning("Changes to %s will need a restart: %s", self.path, error)

    def reload(self) -> None:
        try:
            settings = self._load()
        except UserError as error:
            self._report(f"{error}. The earlier settings stay in force.")
            return
        kept = _restart_only_values(self._service.settings, settings)
        self._service.reconfigure(settings.model_copy(update=kept))

    def choose_model(self, name: str) -> None:
        try:
            self._write_model(name)
            if self._load().model == name:
                self.reload()
            else:
                self._report("--model or GHOSTFILL_MODEL overrides the model that you chose.")
        except (UserError, OSError, ValueError) as error:
            self._report(f"Cannot set the model in {self.path}: {error}")

    def _write_model(self, name: str) -> None:
        target = self.path.resolve()
        table = tomlkit.parse(read_text(target) if target.exists() else "")
        table["model"] = name
        write_atomically(target, tomlkit.dumps(table).encode(), keeps_mode=True)

    def _report(self, problem: str) -> None:
        _log.warning("%s", problem)
        self._service.note_problem("settings", problem)


def _restart_only_values(earlier: Settings, wanted: Settings) -> dict[str, object]:
    """Keep the host and port until a restart. The API key may be changed, but not removed."""
    names = [*_FIXED_AT_START, *(["api_key"] if wanted.api_key is None else [])]
    kept = {name: getattr(earlier, name) for name in names}
    if changed := [name for name, value in kept.items() if value != getattr(wanted, name)]:
        _log.warning("The change to %s takes effect at the next start.", " and ".join(changed))
    return kept

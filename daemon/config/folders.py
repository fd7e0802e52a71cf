"""Where the config, the events log and the models are kept."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ghostfill.daemon.link.runtime import config_file, home_folder


@dataclass(frozen=True)
class Folders:
    config_file: Path
    events: Path
    models: Path
    keys_file: Path
    checks_file: Path


def find_folders() -> Folders:
    data = home_folder() or platformdirs.user_data_path("ghostfill", appauthor=False)
    return Folders(
        config_file(), data / "events", data / "models", data / "keys.json", data / "checks.json"
    )

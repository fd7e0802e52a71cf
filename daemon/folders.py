"""Where the config, the events log and the models are kept."""

from dataclasses import dataclass
from pathlib import Path

import platformdirs

from ghostfill.daemon.link.runtime import home_folder


@dataclass(frozen=True)
class Folders:
    config_file: Path
    events: Path
    models: Path


def find_folders() -> Folders:
    config = home_folder() or platformdirs.user_config_path("ghostfill", appauthor=False)
    data = home_folder() or platformdirs.user_data_path("ghostfill", appauthor=False)
    return Folders(config / "config.toml", data / "events", data / "models")

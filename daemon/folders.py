"""Where the config, the events log and the models are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs


@dataclass(frozen=True)
class Folders:
    config_file: Path
    events: Path
    models: Path


def find_folders() -> Folders:
    if home := os.environ.get("GHOSTFILL_HOME"):
        config = data = Path(home).expanduser().absolute()
    else:
        config = platformdirs.user_config_path("ghostfill", appauthor=False)
        data = platformdirs.user_data_path("ghostfill", appauthor=False)
    return Folders(config / "config.toml", data / "events", data / "models")

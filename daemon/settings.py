"""Settings: flags, then GHOSTFILL_* variables, then config.toml."""

import difflib
import logging
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from ghostfill.daemon.errors import UserError, describe
from ghostfill.engine.decoding.local import Options
from ghostfill.engine.decoding.prompt import Layout
from ghostfill.engine.model.devices import Device
from ghostfill.engine.request import Trigger

_log = logging.getLogger(__name__)


class Settings(BaseSettings):
    """docs/settings.md describes each one."""

    model_config = SettingsConfigDict(env_prefix="GHOSTFILL_", env_ignore_empty=True, frozen=True)

    model: str | None = Field(default=None, min_length=1)
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8012, ge=0, le=65535)
    device: Device = Device.AUTO
    threads: int | None = Field(default=None, ge=1, le=512)
    api_key: SecretStr | None = Field(default=None, min_length=1)
    trigger: Trigger | None = None
    min_confidence: float = Field(default=Options.min_confidence, ge=0, le=1)
    layout: Layout = Layout.AUTO
    constraint: bool = True
    paused: bool = False
    manual_only: bool = False
    disabled_languages: Annotated[frozenset[str], NoDecode] = frozenset()
    debounce_ms: int = Field(default=0, ge=0, le=10_000)
    low_power: bool = False
    unload_after_s: float = Field(default=1800, ge=0, le=10**7)
    exit_after_s: float = Field(default=120, ge=1, le=10**7)

    @field_validator("disabled_languages", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value


def load_settings(config_file: Path, **flags: Any) -> Settings:
    """A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    variables = EnvSettingsSource(Settings)()
    stored = _read_config(config_file)
    try:
        return Settings(**(stored | variables | given))
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        if name in given:
            source = "--" + name.replace("_", "-")
        else:
            source = f"GHOSTFILL_{name.upper()}" if name in variables else str(config_file)
        raise UserError(f"Bad setting in {source}: {describe(error)}") from None


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from error
    # The daemon's working folder depends on who started it.
    if isinstance(model := table.get("model"), str) and os.path.isfile(path.parent / model):
        table["model"] = str(path.parent / model)
    known = Settings.model_fields
    for name in table.keys() - known.keys():
        nearest = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        _log.warning("Ignoring the unknown setting %r in %s.%s", name, path, hint)
    return {name: value for name, value in table.items() if name in known}

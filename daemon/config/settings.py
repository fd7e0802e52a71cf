"""Settings: flags, then GHOSTFILL_* variables, then config.toml."""

import difflib
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict
from yarl import URL

from ghostfill.daemon.config.near_misses import fail_closed, privacy_setting_near
from ghostfill.daemon.config.retention import LogCode, Retention
from ghostfill.daemon.config.validation import describe
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.preferences import MOST_LINES, Controls
from ghostfill.daemon.link.setting_names import flattened, split_names
from ghostfill.daemon.link.text_files import read_toml
from ghostfill.engine.core.policy import Length, Policy, Trigger, choose_policy
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.model.devices import Device
from ghostfill.engine.next_edit.sources.formats import FormatName, format_for
from ghostfill.engine.prompts.planner import PromptLayout
from ghostfill.grammars.endings.stops import Extent
from ghostfill.grammars.language import RegionKind

_log = logging.getLogger(__name__)

_Names = Annotated[frozenset[str], NoDecode, BeforeValidator(split_names)]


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
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    layout: PromptLayout = PromptLayout.AUTO
    constraint: bool = True
    paused: bool = False
    manual_only: bool = False
    disabled_languages: _Names = frozenset()
    suggest_in_comments: bool = True
    suggest_in_strings: bool = True
    max_lines: int = Field(default=0, ge=0, le=MOST_LINES)
    length: Length = Length.NORMAL
    debounce_ms: int = Field(default=0, ge=0, le=10_000)
    low_power: bool = False
    # None follows the power supply.
    battery_saver: bool | None = None
    unload_after_s: float = Field(default=1800, ge=0, le=10**7)
    exit_after_s: float = Field(default=120, ge=1, le=10**7)
    context_tokens: int | None = Field(default=None, ge=16, le=2**20)
    self_check: bool = True
    chat_template: Path | None = None
    workspace_context: bool = True
    secret_files: _Names = frozenset()
    log_code: LogCode = Retention.code
    log_days: int = Field(default=Retention.days, ge=0, le=36_500)
    log_megabytes: float = Field(default=Retention.megabytes, ge=0, le=10**7)
    allowed_origins: _Names = frozenset()
    allowed_hosts: _Names = frozenset()
    upstream: str | None = None
    upstream_key: SecretStr | None = None
    upstream_model: str | None = None
    upstream_timeout_s: float = Field(default=60, gt=0, le=3600)
    fim_format: str | None = None
    next_edit: bool = True
    next_edit_model: str | None = Field(default=None, min_length=1)
    next_edit_upstream: str | None = None
    next_edit_key: SecretStr | None = None
    next_edit_format: FormatName | None = None
    # Clients read these two through link/remote.py, which does not import this module.
    remote: str | None = None
    remote_key: SecretStr | None = None
    _notes: tuple[str, ...] = PrivateAttr(())
    _overrides: tuple[str, ...] = PrivateAttr(())

    @property
    def notes(self) -> tuple[str, ...]:
        """Mistakes that did not stop the settings from loading, such as unknown names."""
        return self._notes

    @property
    def overrides(self) -> tuple[str, ...]:
        """A sentence for each value in the file that a variable or a flag has replaced."""
        return self._overrides

    @property
    def retention(self) -> Retention:
        return Retention(self.log_code, self.log_days, self.log_megabytes)

    def policy(
        self,
        trigger: Trigger,
        model: str | None,
        file: FileIdentity,
        extent: Extent = Extent.BLOCK,
        nearer: Controls | None = None,
    ) -> Policy:
        """`extent` is how far a suggestion may go while the user types."""
        own = self.suggest_in_comments, self.suggest_in_strings, self.max_lines
        controls = (nearer or Controls()).over(Controls(*own))
        wanted = {
            RegionKind.COMMENT: controls.suggest_in_comments,
            RegionKind.STRING: controls.suggest_in_strings,
        }
        return choose_policy(
            trigger,
            model or "",
            typing_extent=extent,
            is_commit_message=file.is_commit_message,
            min_confidence=self.min_confidence,
            is_constrained=self.constraint,
            low_power=self.low_power,
            silent_in=frozenset(kind for kind in wanted if not wanted[kind]),
            max_lines=controls.max_lines or None,
            length=Length(controls.length or self.length),
        )

    @field_validator(
        "device", "trigger", "length", "layout", "fim_format", "next_edit_format", mode="before"
    )
    @classmethod
    def _lower(cls, value: object) -> object:
        # llama.cpp's ROCm build is selected as `cuda`.
        return value.lower().replace("rocm", "cuda") if isinstance(value, str) else value

    @field_validator("log_code", mode="wrap")
    @classmethod
    def _one_of_three(cls, value: object, read: Callable[[object], LogCode]) -> LogCode:
        try:
            return read(value.strip().lower() if isinstance(value, str) else value)
        except ValidationError:
            raise ValueError('give "masked", true or false') from None

    @field_validator("allowed_origins", "allowed_hosts")
    @classmethod
    def _as_in_headers(cls, names: frozenset[str]) -> frozenset[str]:
        return frozenset(each.lower().rstrip("/") for each in names)

    @field_validator("chat_template")
    @classmethod
    def _expand(cls, path: Path | None) -> Path | None:
        return path and Path(os.path.expanduser(path))

    @field_validator("next_edit_format")
    @classmethod
    def _from_name(cls, value: FormatName | None, info: ValidationInfo) -> FormatName | None:
        model, upstream = info.data.get("next_edit_model"), info.data.get("next_edit_upstream")
        if (model or upstream) and not (value := value or format_for(Path(model or "").name)):
            raise ValueError(
                f"the model's name does not tell it. Give one of {', '.join(FormatName)}"
            )
        return value

    @field_validator("upstream", "next_edit_upstream")
    @classmethod
    def _base_url(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value is None:
            return None
        url = URL(value)
        if url.scheme not in ("http", "https") or not url.host or url.user or url.query:
            key = "upstream_key" if info.field_name == "upstream" else "next_edit_key"
            raise ValueError(f"give http://HOST:PORT/v1, and any key as {key}")
        return str(url if url.path != "/" else url / "v1")


def load_settings(config_file: Path, **flags: Any) -> Settings:
    """Merge the config file, the environment and `flags`. Flags that are None are ignored."""
    given = {name: value for name, value in flags.items() if value is not None}
    variables = EnvSettingsSource(Settings)()
    table = _read_config(config_file)
    stored = {name: value for name, value in table.items() if name in Settings.model_fields}
    values = stored | variables
    notes = (*_unknown_in_file(config_file, table, values), *_misspelt_variables(values))
    sources = {name: f"GHOSTFILL_{name.upper()}" for name in variables}
    sources |= {name: "--" + name.replace("_", "-") for name in given}
    try:
        settings = Settings(**(values | given))
    except ValidationError as error:
        name = str(error.errors()[0]["loc"][0])
        source = sources.get(name, config_file)
        raise UserError(f"Bad setting in {source}: {describe(error)}") from None
    settings._overrides = tuple(
        f"{sources[name]} overrides `{name}` in {config_file.name}."
        for name, value in stored.items()
        if name in sources and str(value).lower() != str((variables | given)[name]).lower()
    )
    settings._notes = (*notes, *_exceptions_in(settings.secret_files))
    for note in settings.notes:
        _log.warning("%s", note)
    return settings


def unknown_setting(name: str) -> str:
    nearest = difflib.get_close_matches(name.lower(), Settings.model_fields, n=1)
    return f"unknown setting {name!r}." + (f" Did you mean {nearest[0]!r}?" if nearest else "")


def _read_config(path: Path) -> dict[str, Any]:
    table = read_toml(path)
    # Resolve files against the config's folder, since the daemon's working folder varies.
    for name in ("model", "next_edit_model", "chat_template"):
        if isinstance(file := table.get(name), str) and os.path.isfile(path.parent / file):
            table[name] = str(path.parent / file)
    return table


def _unknown_in_file(path: Path, table: dict[str, Any], values: dict[str, Any]) -> Iterator[str]:
    unknown = {name: value for name, value in table.items() if name not in Settings.model_fields}
    for name, value in flattened(unknown):
        note = f"{path} has the {unknown_setting(name)}"
        note += " Settings stand at the top, in no [table]." if "." in name else ""
        near = privacy_setting_near(name)
        yield f"{note} {fail_closed(values, near, value)}" if near else note


def _misspelt_variables(values: dict[str, Any]) -> Iterator[str]:
    for variable, value in os.environ.items():
        name = variable.lower().removeprefix("ghostfill_")
        is_unknown = name != variable.lower() and name not in Settings.model_fields
        if is_unknown and value and (near := privacy_setting_near(name)):
            yield f"{variable} is no setting. {fail_closed(values, near, value)}"


def _exceptions_in(patterns: frozenset[str]) -> Iterator[str]:
    for each in sorted(patterns):
        if each.startswith("!"):
            yield f"secret_files takes no exceptions, so {each!r} has no effect."

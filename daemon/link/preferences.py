"""The settings that `config.toml`, an editor and a project's own file share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert, structs

from ghostfill.daemon.link.errors import UserError

MOST_LINES = 1000
_WANTED = {
    "max_lines": f"a whole number up to {MOST_LINES:,}, or 0 for no limit",
    "length": '"short", "normal" or "long"',
}


class Controls(Struct, frozen=True):
    """What suggestions should be like. None leaves the choice to a more general setting."""

    suggest_in_comments: bool | None = None
    suggest_in_strings: bool | None = None
    max_lines: Annotated[int, Meta(ge=0, le=MOST_LINES)] | None = None
    length: Literal["short", "normal", "long"] | None = None

    def with_value(self, name: str, value: object) -> "Controls":
        try:
            given = {name: value.lower() if isinstance(value, str) else value}
            return convert(given, Controls, strict=False).over(self)
        except ValidationError:
            raise UserError(f"give {_WANTED.get(name, 'true or false')}") from None

    def over(self, general: "Controls") -> "Controls":
        given = {name: each for name, each in structs.asdict(self).items() if each is not None}
        return structs.replace(general, **given)


class ProjectRules(Struct, frozen=True):
    """What the `.ghostfill.toml` files above one file say of it."""

    is_excluded: bool = False
    paused: bool = False
    manual_only: bool = False
    next_edit: bool = True
    workspace_context: bool = True
    log_code: bool = True
    disabled_languages: tuple[str, ...] = ()
    controls: Controls = Controls()
    # What was refused in those files, for the user.
    problems: tuple[str, ...] = ()


NO_PROJECT = ProjectRules()

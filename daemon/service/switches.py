"""Why the daemon declines a request without asking the model."""

from collections.abc import Collection
from dataclasses import replace
from enum import StrEnum
from typing import Protocol

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.privacy.secret_files import is_secret_file, leads_to_secret_file
from ghostfill.engine.core.policy import Policy
from ghostfill.engine.core.request import CompletionRequest, Continuation, Request, language_of

# In a commit message, git ignores all that follows this line.
SCISSORS = " ------------------------ >8 ------------------------"


class Declined(StrEnum):
    PAUSED = "paused"
    MANUAL_ONLY = "manual_only"
    LANGUAGE_DISABLED = "language_disabled"
    SECRET_FILE = "secret_file"
    OUTSIDE_MESSAGE = "outside_message"
    NEXT_EDIT_OFF = "next_edit_off"
    NOT_READY = "not_ready"
    TOO_MANY = "too_many_requests"
    OVERLOADED = "overloaded"


class Switches(Protocol):
    """The on/off settings that the daemon's config and each editor's settings share."""

    @property
    def paused(self) -> bool: ...
    @property
    def manual_only(self) -> bool: ...
    @property
    def disabled_languages(self) -> Collection[str]: ...


def switched_off(request: Request, settings: Settings, editor: Switches | None) -> Declined | None:
    if isinstance(request, Continuation):
        return Declined.PAUSED if settings.paused else None
    path, patterns = request.filepath, settings.secret_files
    if is_secret_file(path, request.language, patterns) or leads_to_secret_file(path, patterns):
        return Declined.SECRET_FILE
    if is_commit_message(request) and SCISSORS in request.prefix:
        return Declined.OUTSIDE_MESSAGE
    names = {(request.language or "").lower(), language_of(request).name}
    for switches in (settings, editor or settings):
        if switches.paused:
            return Declined.PAUSED
        if not names.isdisjoint(each.lower() for each in switches.disabled_languages):
            return Declined.LANGUAGE_DISABLED
        if switches.manual_only and request.policy.follows_typing:
            return Declined.MANUAL_ONLY
    return None


def is_commit_message(request: CompletionRequest) -> bool:
    return language_of(request).name == "gitcommit"


def is_private(request: CompletionRequest, settings: Settings, editor: Switches | None) -> bool:
    """Whether this file's text must stay out of the log, workspace context and edit history."""
    return switched_off(replace(request, policy=Policy()), settings, editor) is not None


def exclusions_of(settings: Settings, editor: Switches | None = None) -> Exclusions:
    languages = (*settings.disabled_languages, *(editor or settings).disabled_languages)
    return Exclusions(settings.secret_files, frozenset(map(str.lower, languages)))


def without_private_context(
    request: Request, settings: Settings, editor: Switches | None
) -> Request:
    if isinstance(request, Continuation):
        return request
    exclusions = exclusions_of(settings, editor)
    kept = tuple(each for each in request.context if not exclusions.covers(each.path))
    return replace(request, context=kept, context_rules=(exclusions, settings.workspace_context))

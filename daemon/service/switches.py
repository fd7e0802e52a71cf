"""Why the daemon declines a request without asking the model."""

from collections.abc import Collection
from dataclasses import replace
from enum import StrEnum
from typing import Protocol

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.privacy.secret_files import is_secret_file, leads_to_secret_file
from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.request import CompletionRequest, Continuation, Request
from ghostfill.engine.documents.identity import FileIdentity

# In a commit message, git ignores all that follows this line.
SCISSORS = " ------------------------ >8 ------------------------"

AnyRequest = Request | NextEditRequest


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
    def next_edit(self) -> bool: ...
    @property
    def disabled_languages(self) -> Collection[str]: ...


def switched_off(
    request: AnyRequest, settings: Settings, editor: Switches | None
) -> Declined | None:
    if isinstance(request, Continuation):
        return Declined.PAUSED if settings.paused else None
    file, both = request.file, (settings, editor or settings)
    if isinstance(request, NextEditRequest):
        follows_typing = request.follows_typing
        # A proposal's record would hold the diff below a commit message, secret files and all.
        if file.is_commit_message or not all(each.next_edit for each in both):
            return Declined.NEXT_EDIT_OFF
    else:
        follows_typing = request.policy.follows_typing
        if file.is_commit_message and SCISSORS in request.prefix:
            return Declined.OUTSIDE_MESSAGE
    is_unwanted = follows_typing and any(each.manual_only for each in both)
    return why_private(file, settings, editor) or (Declined.MANUAL_ONLY if is_unwanted else None)


def why_private(file: FileIdentity, settings: Settings, editor: Switches | None) -> Declined | None:
    """Why this file's text must stay out of the log, workspace context and edit history, if so."""
    path, patterns = file.path, settings.secret_files
    if is_secret_file(path, file.language_id, patterns) or leads_to_secret_file(path, patterns):
        return Declined.SECRET_FILE
    if settings.paused or (editor and editor.paused):
        return Declined.PAUSED
    names = {(file.language_id or "").lower(), file.language.name}
    return Declined.LANGUAGE_DISABLED if names & exclusions_of(settings, editor).languages else None


def exclusions_of(settings: Settings, editor: Switches | None = None) -> Exclusions:
    languages = (*settings.disabled_languages, *(editor or settings).disabled_languages)
    return Exclusions(settings.secret_files, frozenset(map(str.lower, languages)))


def without_private_context(
    request: CompletionRequest, settings: Settings, editor: Switches | None
) -> CompletionRequest:
    exclusions, found = exclusions_of(settings, editor), request.context
    kept = tuple(each for each in found.snippets if not exclusions.covers(each.path))
    rules = exclusions, settings.workspace_context
    return replace(request, context=replace(found, snippets=kept, rules=rules))

"""Why the daemon declines a request without asking the model."""

from dataclasses import replace
from enum import StrEnum

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.messages import Configure
from ghostfill.daemon.link.preferences import NO_PROJECT, ProjectRules
from ghostfill.daemon.link.projects import project_of
from ghostfill.daemon.link.secret_files import is_on_this_machine, is_or_leads_to_secret_file
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.request import (
    CompletionRequest,
    Continuation,
    RepositoryContext,
    Request,
)
from ghostfill.engine.documents.identity import FileIdentity

# In a commit message, git ignores all that follows this line.
SCISSORS = " ------------------------ >8 ------------------------"

AnyRequest = Request | NextEditRequest


class Declined(StrEnum):
    PAUSED = "paused"
    MANUAL_ONLY = "manual_only"
    LANGUAGE_DISABLED = "language_disabled"
    SECRET_FILE = "secret_file"
    EXCLUDED = "excluded"
    OUTSIDE_MESSAGE = "outside_message"
    NEXT_EDIT_OFF = "next_edit_off"
    NOT_READY = "not_ready"
    TOO_MANY = "too_many_requests"
    OVERLOADED = "overloaded"


def project_for(file: FileIdentity, editor: Configure | None) -> ProjectRules:
    """An editor's own account comes first, since its files may be on another machine."""
    if editor and (sent := editor.projects.get(file.path or "")):
        return sent
    return project_of(file.path) if is_on_this_machine(file.path or "") else NO_PROJECT


def switched_off(
    request: AnyRequest, settings: Settings, editor: Configure | None
) -> Declined | None:
    if isinstance(request, Continuation):
        return Declined.PAUSED if settings.paused else None
    file, project = request.file, project_for(request.file, editor)
    layers = settings, editor or settings, project
    if isinstance(request, NextEditRequest):
        follows_typing = request.follows_typing
        # A proposal's record would hold the diff below a commit message, secret files and all.
        if file.is_commit_message or not all(each.next_edit for each in layers):
            return Declined.NEXT_EDIT_OFF
    else:
        follows_typing = request.policy.follows_typing
        if file.is_commit_message and SCISSORS in request.prefix:
            return Declined.OUTSIDE_MESSAGE
    is_unwanted = follows_typing and any(each.manual_only for each in layers)
    private = _why_private(file, settings, editor, project)
    return private or (Declined.MANUAL_ONLY if is_unwanted else None)


def why_private(
    file: FileIdentity, settings: Settings, editor: Configure | None
) -> Declined | None:
    """Why this file's text must stay out of the log, workspace context and edit history, if so."""
    return _why_private(file, settings, editor, project_for(file, editor))


def _why_private(
    file: FileIdentity, settings: Settings, editor: Configure | None, project: ProjectRules
) -> Declined | None:
    if is_or_leads_to_secret_file(file.path, file.language_id, settings.secret_files):
        return Declined.SECRET_FILE
    if project.is_excluded:
        return Declined.EXCLUDED
    if settings.paused or project.paused or (editor and editor.paused):
        return Declined.PAUSED
    names = {(file.language_id or "").lower(), file.language.name}
    off = exclusions_of(settings, editor).languages.union(
        map(str.lower, project.disabled_languages)
    )
    return Declined.LANGUAGE_DISABLED if names & off else None


def exclusions_of(settings: Settings, editor: Configure | None = None) -> Exclusions:
    languages = (*settings.disabled_languages, *(editor or settings).disabled_languages)
    return Exclusions(settings.secret_files, frozenset(map(str.lower, languages)))


def without_private_context(
    request: CompletionRequest, settings: Settings, editor: Configure | None
) -> CompletionRequest:
    exclusions, found = exclusions_of(settings, editor), request.context
    kept = tuple(
        e
        for e in found.snippets
        if not exclusions.covers(e.path, is_on_disk=is_on_this_machine(e.path))
    )
    project = project_for(request.file, editor)
    # What was looked up before the project said so may still be at hand.
    if not project.workspace_context and editor:
        found, kept = RepositoryContext(), ()
    rules = exclusions, settings.workspace_context, project
    return replace(request, context=replace(found, snippets=kept, rules=rules))

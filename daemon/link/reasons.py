"""What each reason for silence means, and what to change if a setting is the cause."""

_STATUS = "`ghostfill status` says why."
_DOCTOR = "Run `ghostfill doctor`."
_WHERE = "in the editor's settings, config.toml or the project's .ghostfill.toml."
_NOTHING_MORE = "The model had nothing to add before"

EXPLANATIONS = {
    # The model and the checks.
    "unsure": "The model was not sure enough. Alt+\\ asks anyway. For more suggestions, "
    'set `length` to "long", or lower any `min_confidence`.',
    "nothing_to_add": "The model had nothing to add.",
    "end_token": "The model had nothing to add.",
    "line_end": f"{_NOTHING_MORE} the end of the line.",
    "auto_closed": f"{_NOTHING_MORE} the closing bracket or quote.",
    "scope_end": f"{_NOTHING_MORE} the end of the block.",
    "joined_suffix": f"{_NOTHING_MORE} the code that follows.",
    "fence": f"{_NOTHING_MORE} the end of the fenced block, script or style.",
    "stop_text": f"{_NOTHING_MORE} one of the client's `stop` texts.",
    "unbalanced": "The text would have left a bracket or a quote unbalanced.",
    "breaks_syntax": "The text would have broken the syntax.",
    "blocked": "Every likely token would have unbalanced a bracket or a quote.",
    "loop": "The model only repeated itself.",
    "token_limit": "The token limit came before a place to end. Raise the client's `max_tokens`.",
    "time_limit": "Time ran out before a place to end.",
    "just_deleted": "The model offered the text that you had just deleted.",
    "no_candidate": "Your last changes point to no further edit.",
    # The place.
    "ahead_of_code": "The cursor is in the indentation of existing code, where Tab should indent.",
    "outside_message": "The cursor is in the diff below the commit message.",
    "line_too_long": "The cursor's line is too long, as in minified code.",
    "too_large": "The file is too large to search for a next edit.",
    "searching": "The search for references is still running.",
    "document_too_large": "The file is too large for suggestions.",
    "unknown_document": "The editor has not sent this file yet. Open it again.",
    # Settings.
    "paused": "Ghostfill is paused. Resume it in the editor, or remove `paused` from config.toml "
    "or the project's .ghostfill.toml.",
    "manual_only": f"Suggestions come only when you ask. Turn off `manual_only`, {_WHERE}",
    "language_disabled": "This language is switched off. Take it out of `disabled_languages`, "
    f"{_WHERE}",
    "secret_file": "This file may hold secrets, so it is never read. If a pattern of yours names "
    "it, change `secret_files` in config.toml.",
    "excluded": "The project's .ghostfill.toml excludes this file.",
    "in_comment": "Suggestions in comments are off. Alt+\\ asks anyway; `suggest_in_comments` "
    "turns them on.",
    "in_string": "Suggestions in strings are off. Alt+\\ asks anyway; `suggest_in_strings` turns "
    "them on.",
    "next_edit_off": f"Next edits are off. Turn on `next_edit`, {_WHERE}",
    # The request.
    "superseded": "A newer key replaced the request before it was answered.",
    "cancelled": "The client withdrew the request before it was answered.",
    "invalid_request": "The client's request was not valid. Its record in the log has the error.",
    "too_many_requests": "This client had too many requests under way.",
    "overloaded": "The daemon had too many requests under way.",
    # Faults.
    "no_daemon": f"The daemon is not running. {_STATUS}",
    "not_ready": f"The model was not loaded. {_STATUS}",
    "timed_out": "The completion took too long. Set `model` to a smaller one.",
    "garbage": f"The model's output was nonsense. {_DOCTOR}",
    "failed": f"The completion failed. {_DOCTOR}",
    "upstream_failed": "The other engine did not answer properly. Check the `upstream` setting.",
    "unknown": "The log gives no reason.",
}


def explain(reason: str | None) -> str:
    return EXPLANATIONS.get(reason or "unknown", "This version does not know that reason.")

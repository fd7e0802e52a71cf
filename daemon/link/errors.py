"""Errors that the user can fix."""


class UserError(Exception):
    """Its message names the cause, and is shown without a traceback."""

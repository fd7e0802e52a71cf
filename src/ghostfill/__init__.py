"""Ghostfill, a local code-completion daemon.

The command line, settings, HTTP routes and stored formats are public. Every module is private.
"""

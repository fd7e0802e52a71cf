"""Telling code from its strings, comments and other literals, so that these can be masked."""

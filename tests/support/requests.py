"""The engine's requests, with a client's abilities given as keywords."""

from dataclasses import fields

from ghostfill.engine.core.request import ClientAbilities, CompletionRequest
from ghostfill.engine.documents.identity import FileIdentity


def gap_request(caller, prefix, suffix, language, filepath=None, **given):
    abilities = {e.name: given.pop(e.name) for e in fields(ClientAbilities) if e.name in given}
    file, client = FileIdentity.of(language, filepath), ClientAbilities(**abilities)
    return CompletionRequest(caller, prefix, suffix, file, client=client, **given)

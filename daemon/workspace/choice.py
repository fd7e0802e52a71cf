"""Choosing a few short pieces of the workspace for a cursor, the most useful first."""

from ghostfill.daemon.config.privacy import redact
from ghostfill.daemon.workspace.mirror import Mirror
from ghostfill.daemon.workspace.signatures import Signatures
from ghostfill.daemon.workspace.similar import recent_edit, similar_code
from ghostfill.daemon.workspace.surroundings import Piece, Surroundings


def choose_snippets(
    mirror: Mirror, path: str, language: str, prefix: str, suffix: str
) -> list[Piece]:
    here = Surroundings(path, language, prefix, suffix)
    signatures, similar = Signatures(mirror.index, here), similar_code(mirror, here)
    pieces = [
        *signatures.of_receiver(),
        *signatures.of_unused_imports(),
        *similar[:2],
        *signatures.of_used_names(),
        *similar[2:],
        *here.out_of_sight(),
        *signatures.of_imports(),
        *recent_edit(mirror, here),
    ]
    # A secret in ordinary source must not come back as a suggestion.
    return [(each.encode(errors="replace").decode(), redact(text)) for each, text in pieces]

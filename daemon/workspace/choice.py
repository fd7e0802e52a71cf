"""This module selects short workspace snippets for a cursor position, most useful first."""

from ghostfill.daemon.privacy.redaction import redact
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.signatures import Signatures
from ghostfill.daemon.workspace.similar import recent_edit, similar_code
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.text.newlines import normalised


def choose_snippets(indexer: Indexer, here: Surroundings) -> tuple[Snippet, ...]:
    signatures, similar = Signatures(indexer.index, here), similar_code(indexer, here)
    snippets = [
        *signatures.of_receiver(),
        *signatures.of_unused_imports(),
        *similar[:2],
        *signatures.of_used_names(),
        *similar[2:],
        *here.headers_above_window(),
        *signatures.of_imports(),
        *recent_edit(indexer, here),
    ]
    ignored = indexer.newly_ignored({path for path, _ in snippets})
    # Redact secrets in ordinary source, or the model could repeat them in a suggestion.
    return tuple(Snippet(normalised(e), redact(text)) for e, text in snippets if e not in ignored)

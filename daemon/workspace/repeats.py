"""Finding the other files of a workspace in which the user's latest changes would apply."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from ghostfill.daemon.workspace.index import WORD, Index
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.tree import is_generated
from ghostfill.engine.core.next_edit import Examples, Repeat
from ghostfill.engine.next_edit.edited_file import EditedFile
from ghostfill.engine.next_edit.ranking import probability
from ghostfill.engine.next_edit.sources.other_files import edited, repeats_in
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.lines import lines_of
from ghostfill.grammars.text.tokens import TokenChange, differences, is_word, tokenize, visible

_HUNKS_OF_EACH, _FILES_READ, _FILES_TRIED, _BEST_OF_EACH = 4, 40, 5, 6
_LIMIT_S = 0.05
_CONTEXT_TOKENS = 2


def find_repeats(
    indexer: Indexer, examples: Sequence[Examples], seconds: float = _LIMIT_S
) -> list[Repeat]:
    deadline, sources = time.monotonic() + seconds, [edited(each) for each in examples]
    scores, found = _scored_files(indexer, sources), list[Repeat]()
    best = scores.most_common(_FILES_TRIED)
    for path, score in best:
        known, source = indexer.index.file_at(path), indexer.source_of(path)
        if (
            known
            and source
            and not is_generated(source)
            and not (found and time.monotonic() > deadline)
        ):
            file = EditedFile(known.language, lines_of(source.decode()), None, key=path)
            candidates = repeats_in(file, sources)
            for each in candidates:
                each.evidence["rival_files"] = math.log(sum(e >= score for e in scores.values()))
                each.evidence["file_score"] = score / best[0][1]
                each.evidence |= _spread(indexer.index, each.edit)
            candidates.sort(key=lambda each: -probability(file, each))
            found += [
                Repeat(path, file.string, e.edit, e.evidence, e.cause)
                for e in candidates[:_BEST_OF_EACH]
            ]
    return found


def _spread(index: Index, edit: Hunk) -> dict[str, float]:
    """In how many files the rarest removed word and the rarest added word stand."""
    words = (
        [e.encode() for e in side if WORD.fullmatch(e.encode())] for side in TokenChange.of(edit)
    )
    most = math.log(len(index) + 2)
    removed, added = (min((most - index.idf(e) for e in side), default=0.0) for side in words)
    return {"files_with_old_word": removed, "files_with_new_word": added}


def _scored_files(indexer: Indexer, sources: list[EditedFile]) -> Counter[str]:
    """By how much of the replaced text each has."""
    index, scores, own = indexer.index, Counter[str](), {each.key for each in sources}
    hunks = [each for source in sources for each in source.hunks[:_HUNKS_OF_EACH] if each.old]
    weights: dict[bytes, float] = {}
    for hunk in hunks:
        removed = TokenChange.of(hunk).removed
        for word in WORD.findall("\n".join(hunk.old).encode()):
            weights[word] = index.idf(word) * (3 if word.decode() in removed else 1)
    pieces = {each.encode(): len(each) for hunk in hunks for each in _pieces(hunk)}
    family = sources[0].language.family
    files = (
        e for e in index.ranked_by(weights) if e.path not in own and e.language.family == family
    )
    for file in islice(files, _FILES_READ):
        source = indexer.source_of(file.path) or b""
        if score := sum(weight for piece, weight in pieces.items() if piece in source):
            scores[file.path] = score
    return scores


def _pieces(hunk: Hunk) -> list[str]:
    """Each old line, and each replaced text alone and with its neighbours."""
    old, new = (tokenize("\n".join(each)) for each in (hunk.old, hunk.new))
    found = [each.strip() for each in hunk.old]
    for start, end, _, _ in differences(old, new):
        spans = (start, end), (start - _CONTEXT_TOKENS, end), (start, end + _CONTEXT_TOKENS)
        parts = (old[max(low, 0) : high] for low, high in spans)
        found += ["".join(each).strip() for each in parts if any(map(is_word, visible(each)))]
    return [each for each in found if len(each) > _CONTEXT_TOKENS]

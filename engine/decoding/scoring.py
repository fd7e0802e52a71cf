"""Scoring candidates for a gap by the likelihood of prefix, text and suffix, read left to right.

A small model often ignores the suffix while it fills a gap. After such a text the suffix is
unlikely, and the score shows it.
"""

from collections.abc import Sequence

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text.edit import shared_start

_LEAD_BYTES = 1000
_SUFFIX_BYTES = 60
# At full weight, the texts' own tokens would make the shortest text win.
_OWN_WEIGHT = 0.75
_SCORED_AT_ONCE = 24


def score_texts(
    gap: Gap, texts: Sequence[bytes], vocabulary: Vocabulary, start: Tokens, totals: list[float]
) -> Steps[None]:
    """Appends a weighted log-probability for each text to `totals`."""
    lead = gap.prefix[-_LEAD_BYTES:]
    lead = lead if lead == gap.prefix else lead[lead.find(b"\n") + 1 :]
    sequences = [
        start + tuple(vocabulary.encode(whole.decode(errors="ignore").encode()))
        for whole in (lead + text + gap.suffix[: 2 * _SUFFIX_BYTES] for text in texts)
    ]
    # The tokens that all texts share are skipped, since they add the same to every score.
    first = max(min(shared_start(sequences[0], each) for each in sequences), 1)
    shared = TokenString.of(sequences[0][:first])
    for text, tokens in zip(texts, sequences, strict=True):
        past_text = len(vocabulary.decode(tokens[:first])) - len(lead) - len(text)
        weights = []
        for token in tokens[first:]:
            if (past_text := past_text + len(vocabulary.pieces[token])) <= _SUFFIX_BYTES:
                weights.append(1.0 if past_text > 0 else _OWN_WEIGHT)
        total, last = 0.0, first + len(weights) - 1
        for at, weight in enumerate(weights, first):
            ahead = tokens[at : min(at + _SCORED_AT_ONCE, last)]
            scores = yield LogitsRequest(shared + tokens[first:at], ahead)
            total += weight * scores[tokens[at]]
        totals.append(total)

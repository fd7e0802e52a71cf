"""How well each of several texts leads into the suffix, when the code is read left to right.

While it fills a gap, a small model often loses sight of what follows. Read in order, the suffix
comes as a surprise after a text that ignored it.
"""

from collections.abc import Sequence

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text import shared_start

_LEAD_BYTES = 1000
_SUFFIX_BYTES = 60
# In full, a text's own likelihood would favour the shortest.
_OWN_WEIGHT = 0.5
_SCORED_AT_ONCE = 24


def rate_fits(
    gap: Gap, texts: Sequence[bytes], vocabulary: Vocabulary, start: Tokens, fits: list[float]
) -> Steps[None]:
    """Appends a log-probability for each text to `fits`."""
    lead = gap.prefix[-_LEAD_BYTES:]
    lead = lead if lead == gap.prefix else lead[lead.find(b"\n") + 1 :]
    readings = [
        start + tuple(vocabulary.encode(whole.decode(errors="ignore").encode()))
        for whole in (lead + text + gap.suffix[: 2 * _SUFFIX_BYTES] for text in texts)
    ]
    # What all share would add the same to each.
    first = max(min(shared_start(readings[0], each) for each in readings), 1)
    for text, tokens in zip(texts, readings, strict=True):
        past_text = len(vocabulary.decode(tokens[:first])) - len(lead) - len(text)
        weights = []
        for token in tokens[first:]:
            if (past_text := past_text + len(vocabulary.pieces[token])) <= _SUFFIX_BYTES:
                weights.append(1.0 if past_text > 0 else _OWN_WEIGHT)
        fit, last = 0.0, first + len(weights) - 1
        for at, weight in enumerate(weights, first):
            scores = yield LogitsRequest(tokens[:at], tokens[at : min(at + _SCORED_AT_ONCE, last)])
            fit += weight * float(scores[tokens[at]])
        fits.append(fit)

"""Settling how much is shown: the gate chooses among possible endings, and the parser verifies."""

from dataclasses import replace

from ghostfill.engine.core.gate import Decision
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.core.suggestion import Signals, Word, WordKind
from ghostfill.grammars.automaton import in_code
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.endings.closers import CandidateEnding
from ghostfill.grammars.endings.ending import Ending, Refusal
from ghostfill.grammars.language import CLOSERS
from ghostfill.grammars.text.utf8 import WORD

_ROUNDS = 3
_EMPTY_PAIRS = b"()", b"[]", b"{}", b'""', b"''", b"``"
# Each word costs a scan of the text before it, and a client may allow any number of tokens.
_MOST_WORDS = 300


def choose_shown(
    request: CompletionRequest, constraint: Constraint, signals: Signals, has_ended: bool
) -> tuple[Signals, Decision, Ending | Refusal]:
    """The signals with each word's kind, the gate's decision on them, and the text to offer."""
    policy = request.policy
    words = _classified(request, constraint, signals, has_ended) if policy.follows_typing else ()
    gap, refusal = constraint.gap, None
    for _ in range(_ROUNDS):
        signals = replace(signals, words=words)
        decision = policy.gate.judge(constraint.text, signals)
        ending = constraint.ending(has_ended=has_ended, limit=decision.limit)
        if gap.is_before_code or ending is Refusal.NOTHING_TO_ADD:
            break
        refusal, kept = (ending, Ending("")) if isinstance(ending, Refusal) else (None, ending)
        # The gate chooses again if the parser refused the text, cut it, or added to it.
        words = _corrected(request, words, decision, kept)
        if words == signals.words:
            break
    return signals, decision, refusal if refusal and isinstance(ending, Refusal) else ending


def _classified(
    request: CompletionRequest, constraint: Constraint, signals: Signals, has_ended: bool
) -> tuple[Word, ...]:
    gap, text = constraint.gap, constraint.text
    unknown = request.context.members.unknown_in(gap, text)
    words, last = [], constraint.finished_at(has_ended=has_ended)
    for word in signals.words[:_MOST_WORDS]:
        kind = WordKind.UNKNOWN_MEMBER * (word.end in unknown) | WordKind.FINISHES * (
            word.end == last
        )
        kind |= WordKind.LITERAL * (not in_code(gap.balance.scan(text[: word.end - 1]).stack))
        if proposal := constraint.proposal_at(word.end, has_ended=has_ended):
            kind |= _ending_kind(request, bool(proposal.closers))
            kind |= WordKind.OPENS * _only_opens(proposal)
        words.append(word._replace(kind=kind))
    return tuple(words)


def _corrected(
    request: CompletionRequest, words: tuple[Word, ...], decision: Decision, ending: Ending
) -> tuple[Word, ...]:
    kept = len(WORD.findall(ending.text.removesuffix(ending.closers).encode()))
    corrected = []
    for count, word in enumerate(words, 1):
        kind = word.kind
        if count == kept:
            kind |= _ending_kind(request, bool(ending.closers))
        elif count > kept and (decision.limit is None or word.end <= decision.limit):
            kind &= ~(WordKind.CAN_END | WordKind.CLOSED)
        corrected.append(word._replace(kind=kind))
    return tuple(corrected)


def _only_opens(proposal: CandidateEnding) -> bool:
    """A block, whose closer is on a later line, does not count. Nor does text that also closes."""
    at = len(proposal.text) - len(proposal.closers)
    is_empty = proposal.text[at - 1 : at + 1] in _EMPTY_PAIRS
    return is_empty and not any(each in proposal.text[:at] for each in CLOSERS)


def _ending_kind(request: CompletionRequest, has_closers: bool) -> int:
    return WordKind.CAN_END | WordKind.CLOSED * (has_closers and not request.client.places_cursor)

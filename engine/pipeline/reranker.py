"""Second thoughts on an invoked completion: other texts, and which of them fits best."""

import asyncio
from dataclasses import replace

from ghostfill.engine.core.generator import CancellationToken, Generator
from ghostfill.engine.core.request import (
    ABORTED,
    BranchPoint,
    Completion,
    CompletionRequest,
    FinishReason,
)
from ghostfill.engine.pipeline.candidate import Candidate, attempt
from ghostfill.grammars.endings.ending import Ending, Refusal
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.parsing.syntax import Verdict

_RETRIES = 2
_RIVAL_TOKENS = 64
# Code that is complete needs nothing, so an empty answer stands unless it is this doubtful.
_DOUBT_OF_NOTHING = 0.1
_LEAST_RIVAL_CHANCE = 0.06
# In log-probability: what a rival must gain on the model's first choice.
_HEAD_START = 1.5


class Reranker:
    def __init__(
        self,
        generator: Generator,
        request: CompletionRequest,
        gap: Gap,
        cancellation: CancellationToken,
    ) -> None:
        self._generator = generator
        self._request = request
        self._gap = gap
        self._cancellation = cancellation
        self._others: list[Completion] = []

    async def best(self, first: Candidate) -> Completion:
        """With the work of all the tries in its usage."""
        request, gap, stop = self._request, self._gap, first.completion.stop
        is_cut_as_asked = stop == FinishReason.TOKEN_LIMIT and request.max_tokens is not None
        # A stream cannot take its text back, and an alternative is a second try already.
        if first.has_committed or request.avoid or stop in ABORTED or is_cut_as_asked:
            return first.completion
        # Comparing costs seconds on a CPU, and pays where code must be joined in mid-line.
        must_join = gap.rest.strip() and not gap.auto_closed and not request.commits_lines
        best = await (self._compare(first) if must_join else self._retry(first))
        usage, syntax_ms = first.completion.usage, first.completion.syntax_ms
        for other in self._others:
            usage, syntax_ms = other.usage.after(usage), syntax_ms + other.syntax_ms
        return replace(best.completion, usage=usage, syntax_ms=syntax_ms)

    async def _retry(self, best: Candidate) -> Candidate:
        """Only while the text has no good end."""
        for branch in best.completion.branch_points[:_RETRIES]:
            if not _is_worth_retrying(best, branch):
                break
            other = await self._try(self._avoiding(branch))
            if other.ending is None or _rank(other) > _rank(best):
                best = other
        return best

    async def _compare(self, first: Candidate) -> Candidate:
        least = _LEAST_RIVAL_CHANCE if _rank(first) else 0.0
        branch_points = (each for each in first.completion.branch_points if each.chance >= least)
        # A small model is thrown by a suffix that starts in the middle of a word or a call.
        requests = [*map(self._avoiding, branch_points), replace(self._request, hides_rest=True)]
        attempts = [first, *await asyncio.gather(*map(self._try, requests))]
        if aborted := [each for each in attempts if each.ending is None]:
            return aborted[0]
        valid: dict[bytes, Candidate] = {}
        for each in filter(self._is_valid, attempts):
            valid.setdefault(each.completion.text.encode(), each)
        fits: list[float] = []
        if len(valid) > 1:
            caller = self._request.caller
            fits, usage = await self._generator.rate(
                caller, self._gap, [*valid], self._cancellation
            )
            self._others.append(Completion(usage=usage))
        if len(fits) < max(len(valid), 2):
            return max(valid.values(), key=_rank, default=first)
        rated = zip(fits, valid.values(), strict=True)
        return max(rated, key=lambda each: each[0] + _HEAD_START * (each[1] is first))[1]

    def _avoiding(self, branch: BranchPoint) -> CompletionRequest:
        return replace(self._request, avoid=(branch.text,))

    async def _try(self, request: CompletionRequest) -> Candidate:
        brief = replace(request, max_tokens=min(request.token_limit, _RIVAL_TOKENS))
        other = await attempt(self._generator, brief, self._gap, self._cancellation)
        self._others.append(other.completion)
        return other

    def _is_valid(self, each: Candidate) -> bool:
        if each.ending is Refusal.NOTHING_TO_ADD:
            syntax = self._gap.syntax
            return syntax is None or syntax.judge(b"") >= Verdict.BROKEN_ELSEWHERE
        return isinstance(each.ending, Ending)


def _is_worth_retrying(best: Candidate, branch: BranchPoint) -> bool:
    if best.ending is None or best.completion.stop == FinishReason.TOKEN_LIMIT:
        return False
    if best.ending is Refusal.NOTHING_TO_ADD:
        return branch.chance >= _DOUBT_OF_NOTHING
    return _rank(best) < 2


def _rank(each: Candidate) -> int:
    return 2 - each.ending.is_poor if isinstance(each.ending, Ending) else 0

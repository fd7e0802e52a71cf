"""Generating more candidates for a gap, and choosing the one that fits it best."""

import asyncio
from dataclasses import replace

from ghostfill.engine.core.completion import ABORTED, BranchPoint, Completion, FinishReason
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.pipeline.candidate import CandidateText, generate_candidate
from ghostfill.grammars.endings.ending import Ending, Refusal
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.parsing.syntax import Verdict

_RETRIES = 2
_COMPARED_BRANCHES = 3
_CANDIDATE_TOKENS = 64
# Complete code needs nothing added, so an empty answer is retried only if it is this doubtful.
_LEAST_DOUBT_OF_EMPTY = 0.1
_LEAST_BRANCH_PROBABILITY = 0.06
# In log-probability: by how much another candidate must beat the model's first choice.
_FIRST_CHOICE_BONUS = 0.5


class Reranker:
    def __init__(self, generator: Generator, request: CompletionRequest, gap: Gap) -> None:
        self._generator = generator
        self._request = request
        self._gap = gap
        self._extra_work: list[Completion] = []

    async def best(self, first: CandidateText) -> Completion:
        """The winner, with the usage of all the candidates together."""
        request, gap, stop = self._request, self._gap, first.completion.stop
        is_cut_as_asked = stop == FinishReason.TOKEN_LIMIT and request.max_tokens is not None
        # Streamed text cannot be taken back, and a request with `avoid` is an alternative itself.
        if first.has_committed or request.avoid or stop in ABORTED or is_cut_as_asked:
            return first.completion
        # Scoring takes seconds on a CPU, and pays only where the text must join code in mid-line.
        must_join = gap.is_before_code and not request.client.commits_lines
        best = await (self._compare(first) if must_join else self._retry(first))
        usage, syntax_ms = first.completion.usage, first.completion.syntax_ms
        for other in self._extra_work:
            usage, syntax_ms = usage.plus(other.usage), syntax_ms + other.syntax_ms
        return replace(best.completion, usage=usage, syntax_ms=syntax_ms)

    async def _retry(self, best: CandidateText) -> CandidateText:
        """Try one branch point after another, until a candidate has a good ending."""
        for branch in best.completion.branch_points[:_RETRIES]:
            if not _is_worth_retrying(best, branch):
                break
            other = await self._generate(self._avoiding(branch))
            if other.ending is None or _rank(other) > _rank(best):
                best = other
        return best

    async def _compare(self, first: CandidateText) -> CandidateText:
        """Try the likely branch points at once, and score how each leads into the suffix."""
        least = _LEAST_BRANCH_PROBABILITY if _rank(first) else 0.0
        likeliest = first.completion.branch_points[:_COMPARED_BRANCHES]
        branches = (each for each in likeliest if each.probability >= least)
        # A suffix that starts inside a word or a call confuses a small model, so hide it once.
        requests = [*map(self._avoiding, branches), replace(self._request, hides_rest=True)]
        candidates = [first, *await asyncio.gather(*map(self._generate, requests))]
        if aborted := [each for each in candidates if each.ending is None]:
            return aborted[0]
        valid: dict[bytes, CandidateText] = {}
        for each in filter(self._is_valid, candidates):
            valid.setdefault(each.completion.text.encode(), each)
        if len(valid) > 1:
            scores, work = await self._generator.score(self._request, self._gap, [*valid])
            self._extra_work.append(work)
            if work.stop in ABORTED:
                return CandidateText(first.completion.withheld(work.stop, work.error), None)
            if scores:
                pairs = zip(scores, valid.values(), strict=True)
                return max(pairs, key=lambda e: e[0] + _FIRST_CHOICE_BONUS * (e[1] is first))[1]
        return max(valid.values(), key=_rank, default=first)

    def _avoiding(self, branch: BranchPoint) -> CompletionRequest:
        return replace(self._request, avoid=(branch.text,))

    async def _generate(self, request: CompletionRequest) -> CandidateText:
        brief = replace(request, max_tokens=min(request.token_limit, _CANDIDATE_TOKENS))
        other = await generate_candidate(self._generator, brief, self._gap)
        self._extra_work.append(other.completion)
        return other

    def _is_valid(self, candidate: CandidateText) -> bool:
        if candidate.ending is Refusal.NOTHING_TO_ADD:
            syntax = self._gap.syntax
            return syntax is None or syntax.judge(b"") >= Verdict.BROKEN_ELSEWHERE
        return isinstance(candidate.ending, Ending)


def _is_worth_retrying(best: CandidateText, branch: BranchPoint) -> bool:
    if best.ending is None or best.completion.stop == FinishReason.TOKEN_LIMIT:
        return False
    if best.ending is Refusal.NOTHING_TO_ADD:
        return branch.probability >= _LEAST_DOUBT_OF_EMPTY
    return _rank(best) < 2


def _rank(candidate: CandidateText) -> int:
    """2 for a good ending, 1 for a poor one, and 0 for none."""
    return 2 - candidate.ending.is_poor if isinstance(candidate.ending, Ending) else 0

"""Filling one batch from the jobs' requests for logits, and running it."""

import sys

from ghostfill.engine.model.backend import DeviceError, ModelError, Span
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.profile import DeviceProfile
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.kv import Batch, KvState
from ghostfill.engine.scheduling.steps import LogitsRequest

# An interrupted batch is wasted, so an idle job starts with this share of a chunk.
_IDLE_SHARE = 0.25
# A long prompt gets this share of a chunk in which other jobs' decode steps are waiting.
_PROMPT_SHARE = 0.25


class _TimeLeft:
    """What a batch can still take before it lasts too long. On a CPU there is no such limit."""

    def __init__(self, profile: DeviceProfile, costs: Costs) -> None:
        self._costs = costs
        # A step pays for the first token.
        self._seconds = profile.longest_batch_s(costs) - costs.step_s + costs.prompt_token_s

    def prompt_tokens(self, *, is_start: bool = False) -> int:
        """A sequence's start costs a step more, since a GPU evaluates its first token apart."""
        return _count(self._seconds - is_start * self._costs.step_s, self._costs.prompt_token_s)

    def draft_tokens(self) -> int:
        return _count(self._seconds, self._draft_s)

    def spend(self, span: Span) -> None:
        costs = self._costs
        self._seconds -= (
            len(span.tokens) * costs.prompt_token_s + (not span.position) * costs.step_s
        )

    def spend_on_drafts(self, tokens: int) -> None:
        self._seconds -= tokens * self._draft_s

    @property
    def _draft_s(self) -> float:
        return max(self._costs.draft_token_s, self._costs.prompt_token_s)


def _count(seconds: float, each_s: float) -> int:
    # The small term makes up for rounding, where the tokens fill the time exactly.
    return int(min(max(seconds / each_s + 1e-6, 0), sys.maxsize))


def run_batch(jobs: list[Job], kv: KvState, profile: DeviceProfile, costs: Costs) -> None:
    if not jobs:
        return
    is_idle = jobs[0].is_idle
    chunk = int(profile.chunk_tokens * (_IDLE_SHARE if is_idle else 1))
    waiting = [(job, job.request) for job in jobs if job.request]
    if len({job.caller for job in jobs}) > 1 and not profile.drafts_in_shared_batches:
        waiting = [(job, LogitsRequest(request.tokens)) for job, request in waiting]
    long_chunk = max(_lone_chunk(jobs, profile), chunk)
    batch, shares = _fill(waiting, kv, profile, (chunk, long_chunk), _TimeLeft(profile, costs))
    if not shares:
        return
    is_large = len(jobs) == 1 and batch.size > profile.chunk_tokens
    may_interrupt = not any(job.is_keystroke for job in shares)
    for job in shares:
        if notify := job.on_first_batch:
            job.on_first_batch = None
            notify()
    try:
        has_run = kv.run(batch, may_interrupt=may_interrupt or is_large)
    except DeviceError:
        raise  # ends the model's thread, so that the model is opened again
    except ModelError as error:
        for job in shares:
            job.fail(error)
        return
    all_tokens = max(sum(shares.values()), 1)
    for job, tokens in shares.items():
        # One request may have several jobs here, and adds their times up.
        job.model_s += batch.model_s * tokens / all_tokens
        job.evaluated_tokens += tokens * has_run
        job.was_interrupted |= not has_run


def _lone_chunk(jobs: list[Job], profile: DeviceProfile) -> int:
    """The size of a batch for a job that runs alone. An idle job's grows as the pause lasts."""
    job, *others = jobs
    if others or job.was_interrupted:
        return 0
    largest = profile.lone_chunk_tokens
    return min(job.evaluated_tokens // 3, largest // 2) if job.is_idle else largest


def _fill(
    waiting: list[tuple[Job, LogitsRequest]],
    kv: KvState,
    profile: DeviceProfile,
    chunks: tuple[int, int],
    left: _TimeLeft,
) -> tuple[Batch, dict[Job, int]]:
    """Add every short request, and part of the oldest long one. Returns each job's token count."""
    batch, shares, (chunk, long_chunk) = Batch(), {}, chunks
    waiting = [each for each in waiting if not kv.knows(each[0].caller, each[1].tokens)]
    missing = {job: kv.missing(job.caller, request.tokens) for job, request in waiting}
    short = [each for each in waiting if missing[each[0]] <= chunk // 2]
    chosen = short + [each for each in waiting if each not in short][:1]
    if profile.offloads_layers:
        # The time may not suffice for all: keystrokes go first, and of those the shortest.
        chosen.sort(key=lambda each: (not each[0].is_keystroke, missing[each[0]]))
    for at, (job, request) in enumerate(chosen, start=1):
        before, later_jobs = batch.size, len(chosen) - at
        is_crowding = short and (job, request) not in short
        most = int(chunk * _PROMPT_SHARE) if is_crowding else long_chunk
        room = left.prompt_tokens(is_start=missing[job] == len(request.tokens))
        if not room and before:
            continue
        most = max(min(most, room - later_jobs), 1)
        if (span := kv.add(batch, job.caller, request.tokens, most)) is None:
            continue
        job.reused_tokens = min(job.reused_tokens, span.position)
        left.spend(span)
        # A recurrent model cannot take a wrong draft back.
        if span.outputs and batch.size < chunk and not profile.needs_checkpoints:
            draft = request.draft[: max(left.draft_tokens() - later_jobs, 0)]
            left.spend_on_drafts(len(draft))
            span.tokens += draft
            span.outputs += len(draft)
            for sibling in request.siblings:
                most = min(chunk // 2, left.draft_tokens())
                is_wanted = not kv.knows(job.caller, sibling) and batch.size < chunk * 3 // 4
                if most and is_wanted and (added := kv.add(batch, job.caller, sibling, most)):
                    left.spend_on_drafts(len(added.tokens))
        shares[job] = batch.size - before
    return batch, shares

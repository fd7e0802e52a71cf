"""Filling one batch from the jobs' requests for logits, and running it."""

from ghostfill.engine.model.backend import DeviceError, ModelError
from ghostfill.engine.model.profile import DeviceProfile
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.kv import Batch, KvState
from ghostfill.engine.scheduling.steps import LogitsRequest

# An interrupted batch is wasted, so an idle job starts with this share of a chunk.
_IDLE_SHARE = 0.25
# A long prompt gets this share of a chunk in which other jobs' decode steps are waiting.
_PROMPT_SHARE = 0.25


def run_batch(jobs: list[Job], kv: KvState, profile: DeviceProfile) -> None:
    if not jobs:
        return
    is_idle = jobs[0].is_idle
    chunk = int(profile.chunk_tokens * (_IDLE_SHARE if is_idle else 1))
    waiting = [(job, job.request) for job in jobs if job.request]
    if len({job.caller for job in jobs}) > 1 and not profile.drafts_in_shared_batches:
        waiting = [(job, LogitsRequest(request.tokens)) for job, request in waiting]
    batch, shares = _fill(waiting, kv, profile, chunk, max(_lone_chunk(jobs, profile), chunk))
    if not shares:
        return
    is_large = len(jobs) == 1 and batch.size > profile.chunk_tokens
    # Between quick keys, interrupting these would waste half of all the reading that gets done.
    is_reading = batch.size <= chunk and not any(span.outputs for span in batch.spans.values())
    may_interrupt = not (is_reading if is_idle else any(job.is_keystroke for job in shares))
    try:
        has_run = kv.run(batch, may_interrupt=may_interrupt or is_large)
    except DeviceError:
        raise  # ends the model's thread, so that the model is opened again
    except ModelError as error:
        for job in shares:
            job.fail(error)
        return
    for job, tokens in shares.items():
        job.model_s += batch.model_s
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
    chunk: int,
    long_chunk: int,
) -> tuple[Batch, dict[Job, int]]:
    """Add every short request, and part of the oldest long one. Returns each job's token count."""
    batch, shares = Batch(), {}
    waiting = [each for each in waiting if not kv.knows(each[0].caller, each[1].tokens)]
    short = [each for each in waiting if kv.missing(each[0].caller, each[1].tokens) <= chunk // 2]
    for job, request in short + [each for each in waiting if each not in short][:1]:
        before = batch.size
        is_crowding = short and (job, request) not in short
        most = int(chunk * _PROMPT_SHARE) if is_crowding else long_chunk
        if (span := kv.add(batch, job.caller, request.tokens, most)) is None:
            continue
        job.reused_tokens = min(job.reused_tokens, span.position)
        # A recurrent model cannot take a wrong draft back.
        if span.outputs and batch.size < chunk and not profile.needs_checkpoints:
            span.tokens += request.draft
            span.outputs += len(request.draft)
            is_wide = job.evaluated_tokens >= profile.single_lookahead_steps
            for sibling in request.siblings if is_wide else ():
                if not kv.knows(job.caller, sibling) and batch.size < chunk * 3 // 4:
                    kv.add(batch, job.caller, sibling, chunk // 2)
        shares[job] = batch.size - before
    return batch, shares

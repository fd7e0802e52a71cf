"""The generator that runs a model in this process."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ghostfill.engine.decoding.generation import Generation, Limits
from ghostfill.engine.decoding.prompt import Budget, Layout, Planner
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.decoding.scheduler import Job, Scheduler
from ghostfill.engine.generator import Draft, Interest
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.request import CompletionRequest, Trigger, Usage
from ghostfill.grammars.constraint import Constraint

_MAX_TOKENS = {Trigger.AUTOMATIC: 48, Trigger.INVOKED: 192}
# A CPU reads about a hundred tokens a second, and the first suggestion waits for all of them.
_CPU_BUDGETS = {Trigger.AUTOMATIC: Budget(224, 48), Trigger.INVOKED: Budget(512, 160)}
_GPU_BUDGET = Budget(1024, 384)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    layout: Layout = Layout.AUTO
    min_confidence: float = 0.2


class LocalGenerator:
    def __init__(self, scheduler: Scheduler, backend: Backend, options: Options) -> None:
        self.device = backend.device
        self.fim = detect_fim(backend.vocabulary)
        self._scheduler = scheduler
        self._vocabulary = backend.vocabulary
        self._context_tokens = backend.context_tokens
        self._options = options
        self._planner = Planner(backend.vocabulary, self.fim, options.layout)
        if not self.fim.sees_suffix:
            _log.warning(
                "This model has no fill-in-the-middle tokens, so it completes from the text before "
                "the cursor alone. A code model does far better: see `ghostfill models list`."
            )

    @classmethod
    async def start(cls, load: Callable[[], Backend], options: Options) -> "LocalGenerator":
        """Run `load` on the model's own thread."""
        scheduler = Scheduler(load)
        try:
            return cls(scheduler, await asyncio.wrap_future(scheduler.loaded), options)
        except BaseException:
            scheduler.close()
            raise

    async def close(self) -> None:
        self._scheduler.close()
        await asyncio.wrap_future(self._scheduler.closed)

    async def generate(
        self, request: CompletionRequest, constraint: Constraint, interest: Interest
    ) -> Draft:
        job = Job(request.caller, partial(self._begin, request, constraint), interest)
        self._scheduler.submit(job)
        try:
            await asyncio.wrap_future(job.done)
        except asyncio.CancelledError:
            interest.cancel()
            raise
        return self._draft(job)

    def _begin(self, request: CompletionRequest, constraint: Constraint) -> Generation:
        gap = constraint.gap
        # Auto-closed text stays out of the prompt, or each typed `(` would change the suffix.
        suffix = gap.suffix[len(gap.auto_closed) :]
        prompt = self._planner.plan(request.caller, gap.prefix, suffix, self._budget(request))
        wanted = _MAX_TOKENS[request.trigger] if request.max_tokens is None else request.max_tokens
        # Healing may take one token for each byte.
        used = len(prompt.tokens) + len(self._vocabulary.decode(prompt.healed))
        is_gated = request.trigger is Trigger.AUTOMATIC
        limits = Limits(
            max_tokens=min(wanted, self._context_tokens - used),
            min_confidence=self._options.min_confidence if is_gated else 0.0,
        )
        sampler = Sampler(request.temperature, request.seed)
        return Generation(prompt, self._vocabulary, constraint, sampler, limits)

    def _budget(self, request: CompletionRequest) -> Budget:
        budget = _CPU_BUDGETS[request.trigger] if self.device == Device.CPU else _GPU_BUDGET
        # Typing on may double the prefix, and the completion needs room too.
        return Budget(
            min(budget.prefix_tokens, self._context_tokens // 4),
            min(budget.suffix_tokens, self._context_tokens // 8),
        )

    def _draft(self, job: Job) -> Draft:
        generation = job.generation
        if generation is None:
            return Draft(job.aborted, error=job.error)
        prompt = generation.prompt.tokens + generation.prompt.healed
        return Draft(
            halt=job.aborted or generation.halt,
            prompt=self._vocabulary.spell(prompt),
            trusted=generation.trusted,
            end_scores=generation.end_scores,
            doubts=generation.doubts(),
            error=job.error,
            usage=Usage(
                prompt_tokens=len(prompt),
                reused_tokens=job.reused_tokens or 0,
                evaluated_tokens=job.evaluated_tokens,
                generated_tokens=generation.generated_tokens,
                rejected=tuple(
                    each.decode(errors="backslashreplace") for each in generation.rejected
                ),
                queue_ms=job.queue_s * 1000,
                model_ms=job.model_s * 1000,
                sampling_ms=job.sampling_s * 1000,
            ),
        )

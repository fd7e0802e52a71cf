"""The generator that runs a model in this process."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ghostfill.engine.decoding.budgets import ladder
from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.generation import Generation, Limits
from ghostfill.engine.decoding.kv import KvState
from ghostfill.engine.decoding.lookahead import look_ahead
from ghostfill.engine.decoding.prompt import Budget, Layout, Planner, Prompt
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.decoding.scheduler import Job, Scheduler
from ghostfill.engine.decoding.steps import Need, Steps
from ghostfill.engine.generator import Draft, Interest
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.request import CompletionRequest, Trigger, Usage
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap

_MAX_TOKENS = {Trigger.AUTOMATIC: 48, Trigger.INVOKED: 192}
# A larger window counts as ready if it lacks no more than this beyond what the smallest lacks.
_CATCH_UP_TOKENS = 4

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    layout: Layout = Layout.AUTO
    min_confidence: float = 0.25
    works_when_idle: bool = True


class LocalGenerator:
    def __init__(self, scheduler: Scheduler, backend: Backend, options: Options) -> None:
        self.device = backend.device
        fim = detect_fim(backend.vocabulary)
        self._scheduler = scheduler
        self._backend = backend
        self._options = options
        # With one sequence, a second window would push out the first.
        self._works_when_idle = options.works_when_idle and backend.sequences > 1
        self._planner = Planner(backend.vocabulary, fim, options.layout)
        self._drafter = Drafter(backend.costs) if backend.sequences > 1 else None
        self._chore = Interest(is_background=True)
        if not fim.sees_suffix:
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

    def make_way(self) -> None:
        self._chore.cancel()
        self._backend.interrupt()

    async def generate(
        self, request: CompletionRequest, constraint: Constraint, interest: Interest
    ) -> Draft:
        begun: list[Generation] = []

        def begin(state: KvState) -> Steps[None]:
            begun.append(self._generation(request, constraint, state))
            return begun[0].steps()

        job = Job(request.caller, begin, interest)
        self._scheduler.submit(job)
        try:
            await asyncio.wrap_future(job.done)
        except asyncio.CancelledError:
            interest.cancel()
            raise
        return self._draft(job, begun[0]) if begun else Draft(job.aborted, error=job.error)

    def prepare(self, caller: str, gap: Gap) -> None:
        if self._works_when_idle:
            self._chore.cancel()
            self._chore = Interest(is_background=True)
            steps = partial(self._prepare, caller, gap)
            self._scheduler.submit(Job(caller, steps, self._chore, is_chore=True))

    def _prepare(self, caller: str, gap: Gap, state: KvState) -> Steps[None]:
        budgets = ladder(self._backend)
        ready = budgets.index(self._ready_budget(caller, gap, state))
        # The smallest window is only a stopgap, so leaving it comes before looking ahead in it.
        for budget in budgets[max(ready, min(1, len(budgets) - 1)) :]:
            prompt = self._plan(caller, gap, budget)
            yield Need(prompt.tokens)
            yield from look_ahead(prompt, self._backend.vocabulary)

    def _plan(self, caller: str, gap: Gap, budget: Budget) -> Prompt:
        # Auto-closed text stays out of the prompt, or each typed `(` would change the suffix.
        return self._planner.plan(caller, gap.prefix, gap.suffix[len(gap.auto_closed) :], budget)

    def _ready_budget(self, caller: str, gap: Gap, state: KvState) -> Budget:
        budgets = ladder(self._backend)
        if not self._works_when_idle:
            return budgets[min(1, len(budgets) - 1)]
        missing = {}
        for budget in reversed(budgets):
            missing[budget] = state.missing(caller, self._plan(caller, gap, budget).tokens)
            if missing[budget] <= _CATCH_UP_TOKENS:
                return budget
        least = min(missing.values())
        return next(each for each, count in missing.items() if count <= least + _CATCH_UP_TOKENS)

    def _generation(
        self, request: CompletionRequest, constraint: Constraint, state: KvState
    ) -> Generation:
        backend, gap, is_typing = (
            self._backend,
            constraint.gap,
            request.trigger is Trigger.AUTOMATIC,
        )
        budget = (
            self._ready_budget(request.caller, gap, state) if is_typing else ladder(backend)[-1]
        )
        prompt = self._plan(request.caller, gap, budget)
        wanted = _MAX_TOKENS[request.trigger] if request.max_tokens is None else request.max_tokens
        # Healing may take one token for each byte.
        used = len(prompt.tokens) + len(backend.vocabulary.decode(prompt.healed))
        limits = Limits(
            max_tokens=min(wanted, backend.context_tokens - used),
            min_confidence=self._options.min_confidence if is_typing else 0.0,
        )
        sampler = Sampler(request.temperature, request.seed)
        return Generation(prompt, backend.vocabulary, constraint, sampler, limits, self._drafter)

    def _draft(self, job: Job, generation: Generation) -> Draft:
        prompt = generation.prompt.tokens + generation.prompt.healed
        reused = job.reused_tokens
        rejected = (each.decode(errors="backslashreplace") for each in generation.rejected)
        return Draft(
            halt=job.aborted or generation.halt,
            prompt=self._backend.vocabulary.spell(prompt),
            trusted=generation.trusted,
            end_scores=generation.end_scores,
            doubts=generation.doubts(),
            error=job.error,
            usage=Usage(
                prompt_tokens=len(prompt),
                reused_tokens=len(prompt) if reused is None else min(reused, len(prompt)),
                evaluated_tokens=job.evaluated_tokens,
                generated_tokens=generation.generated_tokens,
                rejected=tuple(rejected),
                queue_ms=job.queue_s * 1000,
                model_ms=job.model_s * 1000,
                sampling_ms=job.sampling_s * 1000,
            ),
        )

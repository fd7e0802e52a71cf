"""The generator that runs a model in this process."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from ghostfill.engine.core.generator import CancellationToken, GenerationResult
from ghostfill.engine.core.request import (
    Chat,
    CompletionRequest,
    Continuation,
    InvalidRequestError,
    Trigger,
    Usage,
)
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.decoding.continuation import PlainGeneration
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.generation import Generation
from ghostfill.engine.decoding.ngram_cache import NgramCaches
from ghostfill.engine.decoding.output_grammar import GrammarCompiler
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.decoding.scoring import rate_fits
from ghostfill.engine.local.prefetcher import Prefetcher
from ghostfill.engine.model.backend import Backend, Tokens
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.model.probes import with_markers_moved
from ghostfill.engine.prompts.chat import ChatFormat, Template
from ghostfill.engine.prompts.plain import plain_prompt
from ghostfill.engine.prompts.planner import Layout, Planner, Prompt, PromptInput
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.scheduler import Scheduler
from ghostfill.engine.scheduling.steps import Steps, adjusted
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap

_ROOM_TO_RATE = 2048
# A chore would otherwise take the interpreter and every core from the reply that it follows.
_REPLY_FIRST_S = 0.003

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    layout: Layout = Layout.AUTO
    min_confidence: float = 0.25
    works_when_idle: bool = True
    chat_template: Template | None = None
    marker_order: tuple[int, int, int] = (0, 1, 2)


class LocalGenerator:
    def __init__(self, scheduler: Scheduler, backend: Backend, options: Options) -> None:
        vocabulary = backend.vocabulary
        self.device = backend.device
        self._scheduler = scheduler
        self._backend = backend
        self._options = options
        self._fim = with_markers_moved(detect_fim(vocabulary), options.marker_order)
        planner = Planner(vocabulary, self._fim, options.layout)
        self._recalls = NgramCaches(vocabulary)
        self._warmth = Prefetcher(
            backend, planner, self._recalls, works_when_idle=options.works_when_idle
        )
        self._chat = ChatFormat(vocabulary, options.chat_template)
        self._shapes = GrammarCompiler(vocabulary)
        self._drafter = Drafter(backend.costs) if backend.sequences > 1 else None
        self._chore = CancellationToken(is_background=True)
        if not self._fim.sees_suffix:
            _log.warning(
                "This model has no fill-in-the-middle tokens, so it completes from the text before "
                "the cursor alone. A code model does far better: see `ghostfill models list`."
            )

    async def close(self) -> None:
        await self._scheduler.close()

    def preempt(self) -> None:
        self._chore.cancel()
        self._backend.interrupt()

    def prepare(self, request: CompletionRequest, gap: Gap) -> None:
        if self._warmth.works_when_idle:
            self._chore.cancel()
            self._chore = CancellationToken(is_background=True)
            steps = partial(self._warmth.prepare, PromptInput.of(request, gap))
            job = Job(request.caller, steps, self._chore, is_chore=True)
            asyncio.get_running_loop().call_later(_REPLY_FIRST_S, self._scheduler.submit, job)

    async def generate(
        self, request: CompletionRequest, constraint: Constraint, cancellation: CancellationToken
    ) -> GenerationResult:
        is_typing = request.trigger is Trigger.AUTOMATIC
        decoder = ConstrainedDecoder(constraint, self._options.min_confidence if is_typing else 0.0)
        begun: list[Generation] = []

        def begin(state: KvState) -> Steps[None]:
            place, warmth = PromptInput.of(request, constraint.gap), self._warmth
            vocabulary = self._backend.vocabulary
            sampler = Sampler(request.sampling, len(vocabulary))
            prompt = (
                warmth.ready_prompt(place, state) if is_typing else warmth.fullest_prompt(place)
            )
            begun.append(Generation(prompt, vocabulary, decoder, sampler, self._drafter))
            steps = begun[0].steps(min(request.token_limit, self._room_after(prompt)))
            # Reported log-probabilities are the model's own.
            recalls = is_typing and not sampler.reports_scores
            return adjusted(steps, self._recalls.beyond(prompt, place).mix) if recalls else steps

        job = await self._run(Job(request.caller, begin, cancellation))
        if not begun:
            return GenerationResult(job.aborted, error=job.error)
        prompt = begun[0].prompt
        report = self._finish(decoder.report(), job, begun[0], prompt.tokens + prompt.healed)
        usage = replace(report.usage, rejected=decoder.spell_rejected())
        return replace(report, is_provisional=prompt.is_outdated, usage=usage)

    async def rate(
        self, caller: str, gap: Gap, texts: Sequence[bytes], cancellation: CancellationToken
    ) -> tuple[list[float], Usage]:
        fits: list[float] = []
        if self._backend.sequences == 1 or self._backend.context_tokens < _ROOM_TO_RATE:
            return fits, Usage()
        steps = rate_fits(gap, texts, self._backend.vocabulary, self._fim.start, fits)
        job = await self._run(Job(caller, lambda _: steps, cancellation))
        return fits, Usage(evaluated_tokens=job.evaluated_tokens, model_ms=job.model_s * 1000)

    async def continue_text(
        self, request: Continuation, output: StopTextBuffer, cancellation: CancellationToken
    ) -> GenerationResult:
        begun: list[PlainGeneration] = []

        def begin(_state: KvState) -> Steps[None]:
            vocabulary, context = self._backend.vocabulary, self._backend.context_tokens
            prompt = plain_prompt(request, vocabulary, self._fim, self._chat, context)
            sampler = Sampler(request.sampling, len(vocabulary))
            shape = self._shapes.matcher(request.output_grammar) if request.output_grammar else None
            if isinstance(request.prompt, Chat) and self._chat.end_of_turn:
                output.stop_at(self._chat.end_of_turn)
            begun.append(generation := PlainGeneration(prompt, vocabulary, sampler, self._drafter))
            if request.scores_prompt:
                yield from generation.score_prompt()
            wanted = context if request.max_tokens is None else request.max_tokens
            yield from generation.write(output, min(wanted, context - len(prompt)), shape)

        job = await self._run(Job(request.caller, begin, cancellation))
        if not begun:
            return GenerationResult(job.aborted, error=job.error)
        report = GenerationResult(
            begun[0].finish_reason, prompt_scores=tuple(begun[0].prompt_scores)
        )
        return self._finish(report, job, begun[0], begun[0].prompt)

    async def _run(self, job: Job) -> Job:
        self._scheduler.submit(job)
        try:
            await asyncio.wrap_future(job.done)
        except asyncio.CancelledError:
            job.cancellation.cancel()
            raise
        return job

    def _room_after(self, prompt: Prompt) -> int:
        backend = self._backend
        # Healing may take one token for each byte.
        used = len(prompt.tokens) + len(backend.vocabulary.decode(prompt.healed))
        if used >= backend.context_tokens:
            raise InvalidRequestError(
                f"The context of {backend.context_tokens} tokens is too small for this request, "
                f"whose prompt needs {used}. Raise the context_tokens setting."
            )
        return backend.context_tokens - used

    def _finish(
        self,
        report: GenerationResult,
        job: Job,
        generation: Generation | PlainGeneration,
        prompt: Tokens,
    ) -> GenerationResult:
        reused = job.reused_tokens
        return replace(
            report,
            finish_reason=job.aborted or report.finish_reason,
            prompt=self._backend.vocabulary.spell(prompt),
            scores=tuple(generation.scores),
            error=job.error,
            usage=Usage(
                prompt_tokens=len(prompt),
                reused_tokens=len(prompt) if reused is None else min(reused, len(prompt)),
                evaluated_tokens=job.evaluated_tokens,
                generated_tokens=generation.generated_tokens,
                queue_ms=job.queue_s * 1000,
                model_ms=job.model_s * 1000,
                sampling_ms=job.sampling_s * 1000,
            ),
        )

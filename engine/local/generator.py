"""The `Generator` that runs a model in this process. It turns each call into a scheduler job."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.completion import Completion, Usage, silent
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import (
    Chat,
    CompletionRequest,
    Continuation,
    InvalidRequestError,
    Sampling,
)
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.decoding.continuation import PlainGeneration
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.decoding.drafts import Drafter, HitRates
from ghostfill.engine.decoding.generation import Generation
from ghostfill.engine.decoding.member_bias import MemberBias
from ghostfill.engine.decoding.name_bias import NameBias
from ghostfill.engine.decoding.ngram_cache import NgramCache, NgramCaches
from ghostfill.engine.decoding.output_grammar import GrammarCompiler, GrammarMask
from ghostfill.engine.decoding.processors import LogitsProcessor, requested_processors
from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.decoding.scoring import score_texts
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.local.prefetcher import Prefetcher
from ghostfill.engine.model.backend import Backend, Tokens
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.model.probes import with_markers_moved
from ghostfill.engine.model.token_string import TokenString, unpack
from ghostfill.engine.prompts.chat import ChatFormat, Template
from ghostfill.engine.prompts.plain import plain_prompt
from ghostfill.engine.prompts.planner import Planner, Prompt, PromptInput, PromptLayout
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.scheduler import Scheduler
from ghostfill.engine.scheduling.steps import Steps, in_worker
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap

# In a smaller context, the texts that reranking scores might not fit.
_CONTEXT_TO_SCORE = 2048
# Delay idle work so that the reply is sent first: they compete for the GIL and the CPU.
_REPLY_FIRST_S = 0.003
_READING_REQUEST_S = 0.008
_SPELLED_AT_ONCE = 256

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PromptOptions:
    layout: PromptLayout = PromptLayout.AUTO
    chat_template: Template | None = None
    marker_order: tuple[int, int, int] = (0, 1, 2)


class LocalGenerator(Generator):
    def __init__(self, scheduler: Scheduler, backend: Backend, options: PromptOptions) -> None:
        vocabulary = self._vocabulary = backend.vocabulary
        self.device, self.alternatives = backend.device, backend.profile.alternatives
        self._scheduler = scheduler
        self._backend = backend
        self._fim = with_markers_moved(detect_fim(vocabulary), options.marker_order)
        self._ngrams = NgramCaches(vocabulary)
        planner = Planner(vocabulary, self._fim, options.layout)
        self._hit_rates = HitRates()
        self._prefetcher = Prefetcher(backend, planner, self._ngrams, self._drafter)
        self._chat = ChatFormat(vocabulary, options.chat_template)
        self._grammars = GrammarCompiler(vocabulary)
        # Most of a prompt is the same at every keystroke.
        self._spell = lru_cache(maxsize=256)(lambda text: vocabulary.spell_bytes(unpack(text)))
        self._idle = CancellationToken(is_background=True)
        if not self._fim.sees_suffix:
            _log.warning(
                "This model has no fill-in-the-middle tokens, so it completes from the text before "
                "the cursor alone. A code model does far better: see `ghostfill models list`."
            )

    @property
    def windows(self) -> Sequence[WindowSize]:
        return self._prefetcher.sizes()

    async def generate(self, request: CompletionRequest, constraint: Constraint) -> Completion:
        policy, source = request.policy, PromptInput.of(request, constraint.gap)
        decoder = ConstrainedDecoder(constraint, policy)
        generation: Generation | None = None
        is_provisional = False

        def start(kv: KvState) -> Steps[None]:
            nonlocal generation, is_provisional
            prompt, is_provisional = self._prefetcher.prompt_for(source, policy.window, kv)
            processors: list[LogitsProcessor] = []
            ngram_cache = self._ngrams.for_prompt(prompt, source)
            # Skip the n-gram bias when log-probabilities are requested.
            if policy.uses_ngram_cache and request.sampling.logprobs is None:
                processors.append(ngram_cache)
                if names := source.related.names:
                    processors.append(NameBias(names, source.prefix, self._vocabulary))
            if request.context.members:
                processors.append(
                    MemberBias(request.context.members, constraint.gap, self._vocabulary)
                )
            sampler = self._sampler(request.sampling, processors)
            drafter = self._drafter(kv, request.caller, ngram_cache)
            generation = Generation(prompt, self._vocabulary, decoder, sampler, drafter)
            return generation.steps(min(request.token_limit, self._room_after(prompt)))

        job = Job(request.caller, start, request.cancellation, is_keystroke=policy.follows_typing)
        if self._backend.profile.offloads_layers:
            # The processor has nothing else to do while the GPU works.
            call_soon = asyncio.get_running_loop().call_soon_threadsafe
            job.on_first_batch = partial(call_soon, constraint.gap.excerpt.parse)
        work = await self._run(job)
        if generation is None:
            return silent(work.stop, work.error)
        prompt = generation.prompt
        work = self._with_tokens(work, generation, prompt.string + prompt.healed)
        return replace(decoder.result(work), is_provisional=is_provisional)

    async def continue_text(self, request: Continuation, output: StopTextBuffer) -> Completion:
        context = self._backend.context_tokens
        generation: PlainGeneration | None = None

        def prepare() -> tuple[Tokens, GrammarMask | None]:
            prompt = plain_prompt(request, self._vocabulary, self._fim, self._chat, context)
            if isinstance(request.prompt, Chat) and self._chat.end_of_turn:
                output.stop_at(self._chat.end_of_turn)
            wanted = request.output_grammar
            return prompt, self._grammars.compile(wanted) if wanted else None

        def start(kv: KvState) -> Steps[None]:
            nonlocal generation
            prompt, grammar = yield from in_worker(prepare)
            sampler = self._sampler(request.sampling, [grammar] if grammar else [])
            drafter = self._drafter(kv, request.caller)
            generation = PlainGeneration(prompt, self._vocabulary, sampler, drafter)
            if request.scores_prompt:
                yield from generation.score_prompt()
            wanted = context if request.max_tokens is None else request.max_tokens
            draft = tuple(self._vocabulary.encode(request.draft.encode()))
            yield from generation.steps(output, min(wanted, context - len(prompt)), grammar, draft)

        is_background = request.cancellation.is_background
        job = Job(request.caller, start, request.cancellation, is_interruptible=is_background)
        work = await self._run(job)
        if generation is None:
            return silent(work.stop, work.error)
        stop, scored = work.stop or generation.finish_reason or "", tuple(generation.prompt_scores)
        work = self._with_tokens(work, generation, TokenString.of(generation.prompt))
        return replace(work, stop=stop, prompt_scores=scored)

    async def score(
        self, request: CompletionRequest, gap: Gap, texts: Sequence[bytes]
    ) -> tuple[list[float], Completion]:
        backend, scores = self._backend, list[float]()
        if not backend.profile.scores_candidates or backend.context_tokens < _CONTEXT_TO_SCORE:
            return scores, Completion()
        steps = score_texts(gap, texts, self._vocabulary, self._fim.start, scores)
        return scores, await self._run(Job(request.caller, lambda _: steps, request.cancellation))

    async def prefetch(self, request: CompletionRequest, gap: Gap) -> Completion:
        if not self._backend.profile.prefetches:
            return Completion()
        self._idle.cancel()
        idle = self._idle = CancellationToken(is_background=True)
        await asyncio.sleep(_REPLY_FIRST_S)
        source = PromptInput.of(request, gap)
        steps = partial(self._prefetcher.steps, source, saves_power=request.policy.saves_power)
        return await self._run(Job(request.caller, steps, idle, is_idle=True))

    async def read_screen(self, request: CompletionRequest) -> Completion:
        if request.policy.saves_power:
            return Completion()
        steps = partial(self._prefetcher.read_screen, request.document, request.prefix.encode())
        job = Job(request.caller, steps, request.cancellation, is_idle=True, is_last=True)
        return await self._run(job)

    def expect_request(self) -> None:
        if self._scheduler.delay_idle_jobs(_READING_REQUEST_S):
            self._backend.interrupt()

    def preempt(self) -> None:
        self._idle.cancel()
        self._backend.interrupt()

    async def until_crashed(self) -> str:
        return await self._scheduler.until_crashed()

    async def close(self) -> None:
        await self._scheduler.close()

    def _drafter(self, kv: KvState, caller: str, ngram_cache: NgramCache | None = None) -> Drafter:
        costs, most_tokens = self._backend.costs, self._backend.profile.draft_tokens
        return Drafter(kv, caller, costs, most_tokens, self._hit_rates, ngram_cache)

    def _sampler(self, sampling: Sampling, own: Sequence[LogitsProcessor]) -> Sampler:
        """The client's logits processors come after ours, so that its bias has the last word."""
        return Sampler(sampling, [*own, *requested_processors(sampling, len(self._vocabulary))])

    async def _run(self, job: Job) -> Completion:
        self._scheduler.submit(job)
        try:
            await asyncio.wrap_future(job.done)
        except asyncio.CancelledError:
            job.cancellation.cancel()
            raise
        usage = Usage(
            reused_tokens=job.reused_tokens,
            evaluated_tokens=job.evaluated_tokens,
            queue_ms=job.queue_s * 1000,
            model_ms=job.model_s * 1000,
            sampling_ms=job.sampling_s * 1000,
        )
        return Completion(stop=job.aborted or "", error=job.error, usage=usage)

    def _room_after(self, prompt: Prompt) -> int:
        context = self._backend.context_tokens
        # Healing may take one token for each byte.
        used = len(prompt.string) + len(self._vocabulary.decode(prompt.healed))
        if used >= context:
            raise InvalidRequestError(
                f"The context of {context} tokens is too small for this request, "
                f"whose prompt needs {used}. Raise the context_tokens setting."
            )
        return context - used

    def _with_tokens(
        self, work: Completion, generation: Generation | PlainGeneration, prompt: TokenString
    ) -> Completion:
        usage = replace(
            work.usage,
            prompt_tokens=len(prompt),
            reused_tokens=min(work.usage.reused_tokens, len(prompt)),
            generated_tokens=generation.generated_tokens,
        )
        starts = range(0, len(prompt), _SPELLED_AT_ONCE)
        parts = (self._spell(prompt.text[at : at + _SPELLED_AT_ONCE]) for at in starts)
        spelled = b"".join(parts).decode(errors="replace")
        return replace(work, prompt=spelled, scores=tuple(generation.scores), usage=usage)

"""Choosing a request's prompt window, and reading larger ones into the KV cache during pauses.

After a jump, reading the prompt is nearly all of the wait. So the first answer comes from a small
window, and each later keystroke uses the largest one that has been read by then.
"""

from functools import partial

from ghostfill.engine.core.policy import WindowChoice
from ghostfill.engine.decoding.ngram_cache import NgramCaches
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.local.lookahead import look_ahead
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.prompts.planner import Planner, Prompt, PromptInput
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps, in_worker

# A larger window counts as read if it lacks at most this many tokens more than the smallest does.
_CATCH_UP_TOKENS = 4


class Prefetcher:
    def __init__(self, backend: Backend, planner: Planner, ngrams: NgramCaches) -> None:
        self._backend = backend
        self._planner = planner
        self._ngrams = ngrams

    def prompt_for(
        self, source: PromptInput, choice: WindowChoice, kv: KvState
    ) -> tuple[Prompt, bool]:
        """The prompt, and whether a better one is due: a larger window, or newer context."""
        sizes = self._sizes()
        if choice is WindowChoice.LARGEST:
            self._planner.adopt_context(source, sizes[-1])
            sizes = sizes[-1:]
        elif choice is WindowChoice.MEDIUM or not self._backend.profile.prefetches:
            sizes = sizes[:2][-1:]
        size, prompt = self._largest_ready(source, sizes, kv)
        return prompt, prompt.is_outdated or size != sizes[-1]

    def steps(self, source: PromptInput, kv: KvState) -> Steps[None]:
        planner, sizes = self._planner, self._sizes()
        ready = sizes.index(self._largest_ready(source, sizes, kv)[0])
        # Reading the second window is worth more than looking ahead in the smallest.
        for at in range(max(ready, min(1, len(sizes) - 1)), len(sizes)):
            if not planner.has_window(source, sizes[at]):
                # Tokenizing a large window takes as long as many decode steps.
                yield from in_worker(partial(planner.plan, source, sizes[at]))
            if at > ready and not planner.plan(source, sizes[at]).has_context:
                planner.adopt_context(source, sizes[at])
            yield from self._read(planner.plan(source, sizes[at]), source)
        if planner.plan(source, sizes[-1]).is_outdated:
            # Adopt new context only once it has been read, so that no keystroke waits for it.
            renewed = planner.plan(source, sizes[-1], with_new_context=True)
            yield LogitsRequest(renewed.string)
            planner.adopt_context(source, sizes[-1])
            yield from self._read(renewed, source)

    def _sizes(self) -> list[WindowSize]:
        backend = self._backend
        return backend.profile.window_sizes(backend.costs, backend.context_tokens)

    def _read(self, prompt: Prompt, source: PromptInput) -> Steps[None]:
        yield LogitsRequest(prompt.string)
        backend, ngram_cache = self._backend, self._ngrams.for_prompt(prompt, source)
        yield from look_ahead(
            prompt,
            backend.vocabulary,
            [ngram_cache] if ngram_cache else [],
            backend.profile.lookahead_steps,
        )

    def _largest_ready(
        self, source: PromptInput, sizes: list[WindowSize], kv: KvState
    ) -> tuple[WindowSize, Prompt]:
        planned = []
        for size in reversed(sizes):
            if size != sizes[0] and not self._planner.has_window(source, size):
                continue
            prompt = self._planner.plan(source, size)
            if (missing := kv.missing(source.caller, prompt.string)) <= _CATCH_UP_TOKENS:
                return size, prompt
            planned.append((missing, size, prompt))
        least = min(each[0] for each in planned)
        return next(each[1:] for each in planned if each[0] <= least + _CATCH_UP_TOKENS)

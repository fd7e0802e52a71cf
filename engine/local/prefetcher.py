"""Choosing a request's prompt window, and reading larger ones into the KV cache during pauses.

After a jump, reading the prompt is nearly all of the wait. So the first answer comes from a small
window, and each later keystroke uses the largest one that has been read by then.
"""

from collections.abc import Callable, Iterator
from functools import partial

from ghostfill.engine.core.policy import WindowChoice
from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.ngram_cache import NgramCache, NgramCaches
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.local.lookahead import look_ahead
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.prompts.planner import Planner, Prompt, PromptInput
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps, in_worker

# A larger window counts as read if it lacks at most this many tokens more than the smallest does.
_CATCH_UP_TOKENS = 4
# On battery, and while the machine is busy, look-ahead takes only paths that are this likely to be
# needed. The third window, which is most of the reading, then waits for this much typing.
_LEAST_CHANCE_IF_SPARING = 0.25
_STAYED_BYTES = 160
# The most of a screen that is read.
_SCREEN_TOKENS = 1024


class Prefetcher:
    def __init__(
        self,
        backend: Backend,
        planner: Planner,
        ngrams: NgramCaches,
        drafter: Callable[[KvState, str, NgramCache | None], Drafter],
    ) -> None:
        self._backend = backend
        self._planner = planner
        self._ngrams = ngrams
        self._drafter = drafter

    def prompt_for(
        self, source: PromptInput, choice: WindowChoice, kv: KvState
    ) -> tuple[Prompt, bool]:
        """The prompt, and whether a better one is due: a larger window, or newer context."""
        sizes = self.sizes()
        if choice is WindowChoice.LARGEST:
            self._planner.adopt_context(source, sizes[-1])
            sizes = sizes[-1:]
        elif choice is WindowChoice.MEDIUM or not self._backend.profile.prefetches:
            sizes = sizes[:2][-1:]
        size, prompt = self._largest_ready(source, sizes, kv)
        return prompt, prompt.is_outdated or size != sizes[-1]

    def steps(self, source: PromptInput, kv: KvState, *, saves_power: bool) -> Steps[None]:
        planner, sizes = self._planner, self.sizes()
        ready = sizes.index(self._largest_ready(source, sizes, kv)[0])
        is_sparing = saves_power or self._backend.is_machine_busy
        usual_chance = self._backend.profile.least_lookahead_chance
        least_chance = _LEAST_CHANCE_IF_SPARING if is_sparing else usual_chance
        if is_sparing and ready < 2 < len(sizes) and not self._has_stayed(source, sizes):
            sizes = sizes[:2]
        # Reading the second window is worth more than looking ahead in the smallest.
        for at in range(max(ready, min(1, len(sizes) - 1)), len(sizes)):
            if not planner.has_window(source, sizes[at]):
                # Tokenizing a large window takes as long as many decode steps.
                yield from in_worker(partial(planner.plan, source, sizes[at]))
            if at > ready and not planner.plan(source, sizes[at]).has_context:
                planner.adopt_context(source, sizes[at])
            yield from self._read(planner.plan(source, sizes[at]), source, kv, least_chance)
        if planner.plan(source, sizes[-1]).is_outdated:
            # Adopt new context only once it has been read, so that no keystroke waits for it.
            renewed = planner.plan(source, sizes[-1], with_new_context=True)
            yield LogitsRequest(renewed.string)
            planner.adopt_context(source, sizes[-1])
            yield from self._read(renewed, source, kv, least_chance)

    def read_screen(self, document: Document, screen: bytes, _: KvState) -> Steps[None]:
        backend, profile = self._backend, self._backend.profile
        # A device that skips the smallest window reads a larger one at once.
        is_slow = self.sizes()[0] == profile.windows[0]
        can_cut_back = profile.prefetches and not profile.needs_checkpoints
        if is_slow and can_cut_back and not backend.is_machine_busy:
            most = min(_SCREEN_TOKENS, backend.context_tokens // 4)
            if tokens := self._planner.adopt_screen(document, screen, most):
                yield LogitsRequest(TokenString.of(tokens))

    def sizes(self) -> list[WindowSize]:
        backend = self._backend
        return backend.profile.window_sizes(backend.costs, backend.context_tokens)

    def _has_stayed(self, source: PromptInput, sizes: list[WindowSize]) -> bool:
        """Whoever has typed this much in one place is likely to go on there."""
        is_begun = self._planner.has_window(source, sizes[2])
        return is_begun or self._planner.typed_since(source, sizes[1]) >= _STAYED_BYTES

    def _read(
        self, prompt: Prompt, source: PromptInput, kv: KvState, least_chance: float
    ) -> Steps[None]:
        yield LogitsRequest(prompt.string)
        backend, ngram_cache = self._backend, self._ngrams.for_prompt(prompt, source)
        yield from look_ahead(
            prompt,
            backend.vocabulary,
            [ngram_cache],
            self._drafter(kv, source.caller, ngram_cache),
            backend.profile.lookahead_steps,
            least_chance,
        )

    def _largest_ready(
        self, source: PromptInput, sizes: list[WindowSize], kv: KvState
    ) -> tuple[WindowSize, Prompt]:
        planned = []
        for size, prompt in self._choices(source, sizes):
            if (missing := kv.missing(source.caller, prompt.string)) <= _CATCH_UP_TOKENS:
                return size, prompt
            planned.append((missing, size, prompt))
        least = min(each[0] for each in planned)
        return next(each[1:] for each in planned if each[0] <= least + _CATCH_UP_TOKENS)

    def _choices(
        self, source: PromptInput, sizes: list[WindowSize]
    ) -> Iterator[tuple[WindowSize, Prompt]]:
        """The best comes first."""
        planner, (smallest, *larger) = self._planner, sizes
        for size in reversed(larger):
            if planner.has_window(source, size):
                yield size, planner.plan(source, size)
        if larger and (prompt := planner.plan_on_screen(source)):
            yield smallest, prompt
        yield smallest, planner.plan(source, smallest)

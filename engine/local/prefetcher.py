"""Which window a request is answered from, and what a pause reads ahead."""

from ghostfill.engine.decoding.ngram_cache import NgramCaches
from ghostfill.engine.local.lookahead import look_ahead
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.prompts.budgets import window_sizes
from ghostfill.engine.prompts.planner import Planner, Prompt, PromptInput, WindowSize
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps, adjusted

# A larger window counts as ready if it lacks no more than this beyond what the smallest lacks.
_CATCH_UP_TOKENS = 4


class Prefetcher:
    def __init__(
        self, backend: Backend, planner: Planner, recalls: NgramCaches, *, works_when_idle: bool
    ) -> None:
        # With one sequence, a second window would push out the first.
        self.works_when_idle = works_when_idle and backend.sequences > 1
        self._backend = backend
        self._planner = planner
        self._recalls = recalls

    def fullest_prompt(self, place: PromptInput) -> Prompt:
        budget = window_sizes(self._backend)[-1]
        self._planner.adopt_context(place, budget)
        return self._planner.plan(place, budget)

    def ready_prompt(self, place: PromptInput, state: KvState) -> Prompt:
        return self._ready(place, state)[1]

    def prepare(self, place: PromptInput, state: KvState) -> Steps[None]:
        planner, budgets = self._planner, window_sizes(self._backend)
        ready = budgets.index(self._ready(place, state)[0])
        # The smallest window is only a stopgap, so leaving it comes before looking ahead in it.
        for at in range(max(ready, min(1, len(budgets) - 1)), len(budgets)):
            if at > ready and not planner.plan(place, budgets[at]).has_context:
                planner.adopt_context(place, budgets[at])
            yield from self._read(planner.plan(place, budgets[at]), place)
        if planner.plan(place, budgets[-1]).is_outdated:
            renewed = planner.plan(place, budgets[-1], with_new_context=True)
            yield LogitsRequest(renewed.tokens)
            planner.adopt_context(place, budgets[-1])
            yield from self._read(renewed, place)

    def _read(self, prompt: Prompt, place: PromptInput) -> Steps[None]:
        yield LogitsRequest(prompt.tokens)
        recall = self._recalls.beyond(prompt, place)
        yield from adjusted(look_ahead(prompt, self._backend.vocabulary), recall.mix)

    def _ready(self, place: PromptInput, state: KvState) -> tuple[WindowSize, Prompt]:
        budgets = window_sizes(self._backend)
        if not self.works_when_idle:
            budgets = [budgets[min(1, len(budgets) - 1)]]
        planned = []
        for budget in reversed(budgets):
            prompt = self._planner.plan(place, budget)
            if (missing := state.missing(place.caller, prompt.tokens)) <= _CATCH_UP_TOKENS:
                return budget, prompt
            planned.append((missing, budget, prompt))
        least = min(each[0] for each in planned)
        return next(each[1:] for each in planned if each[0] <= least + _CATCH_UP_TOKENS)

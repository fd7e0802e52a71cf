"""Which window a request is answered from, and what a pause reads ahead."""

from ghostfill.engine.decoding.lookahead import look_ahead
from ghostfill.engine.decoding.recall import Recalls
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.prompts.budgets import ladder
from ghostfill.engine.prompts.planner import Budget, Place, Planner, Prompt
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.steps import Need, Steps, adjusted

# A larger window counts as ready if it lacks no more than this beyond what the smallest lacks.
_CATCH_UP_TOKENS = 4


class Warmth:
    def __init__(
        self, backend: Backend, planner: Planner, recalls: Recalls, *, works_when_idle: bool
    ) -> None:
        # With one sequence, a second window would push out the first.
        self.works_when_idle = works_when_idle and backend.sequences > 1
        self._backend = backend
        self._planner = planner
        self._recalls = recalls

    def fullest_prompt(self, place: Place) -> Prompt:
        budget = ladder(self._backend)[-1]
        self._planner.adopt_context(place, budget)
        return self._planner.plan(place, budget)

    def ready_prompt(self, place: Place, state: KvState) -> Prompt:
        return self._ready(place, state)[1]

    def prepare(self, place: Place, state: KvState) -> Steps[None]:
        planner, budgets = self._planner, ladder(self._backend)
        ready = budgets.index(self._ready(place, state)[0])
        # The smallest window is only a stopgap, so leaving it comes before looking ahead in it.
        for at in range(max(ready, min(1, len(budgets) - 1)), len(budgets)):
            if at > ready and not planner.plan(place, budgets[at]).has_context:
                planner.adopt_context(place, budgets[at])
            yield from self._read(planner.plan(place, budgets[at]), place)
        if planner.plan(place, budgets[-1]).is_outdated:
            renewed = planner.plan(place, budgets[-1], with_new_context=True)
            yield Need(renewed.tokens)
            planner.adopt_context(place, budgets[-1])
            yield from self._read(renewed, place)

    def _read(self, prompt: Prompt, place: Place) -> Steps[None]:
        yield Need(prompt.tokens)
        recall = self._recalls.beyond(prompt, place)
        yield from adjusted(look_ahead(prompt, self._backend.vocabulary), recall.mix)

    def _ready(self, place: Place, state: KvState) -> tuple[Budget, Prompt]:
        budgets = ladder(self._backend)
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

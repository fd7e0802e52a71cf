"""What each mechanism adds: `benchmarks.author` with one taken out at a time.

Run as `python -m benchmarks.ablation CLONE...`. The engine is asked directly, always in its second
prompt window and with no limit of time, so the machine's speed does not change the figures.
"""

import argparse
import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from benchmarks import servers
from benchmarks.author.cases import Case, draw, names_in, workspace_of
from benchmarks.author.keys import Ask, Tally, write
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.gate import ConfidenceGate
from ghostfill.engine.core.members import Members
from ghostfill.engine.core.policy import Length, Trigger, choose_policy
from ghostfill.engine.core.related import NO_RELATED_TEXT
from ghostfill.engine.core.request import ClientAbilities, CompletionRequest, RepositoryContext
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.local.generator import LocalGenerator, PromptOptions
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.threads import usable_threads
from ghostfill.engine.pipeline.pipeline import Pipeline
from ghostfill.engine.scheduling import logits_cache
from ghostfill.engine.scheduling.scheduler import Scheduler
from ghostfill.grammars.endings import closers, sources
from ghostfill.grammars.endings.stops import Extent

# The variants of one case mostly want the same logits, so all of those are kept.
_CACHED_ROWS, _CACHED_BYTES = 4000, 2**30
_THRESHOLD = 0.3


@dataclass(frozen=True)
class Variant:
    change: Callable[[CompletionRequest], CompletionRequest] = lambda request: request
    patched: Callable = nullcontext


def _with_context(**fields: object) -> Variant:
    return Variant(lambda request: replace(request, context=replace(request.context, **fields)))


def _with_policy(**changes) -> Variant:
    return Variant(lambda request: replace(request, policy=replace(request.policy, **changes)))


def _with_length(length: Length) -> Variant:
    policy = choose_policy(Trigger.AUTOMATIC, servers.MODEL, length=length)
    return _with_policy(
        gate=policy.gate, stop_below=policy.stop_below, further_line=policy.further_line
    )


def _without_names(request: CompletionRequest) -> CompletionRequest:
    related = replace(request.context.related, names=())
    return replace(request, context=replace(request.context, related=related))


def _without_closers():
    def close(*arguments, **options):
        return (each for each in closers.close(*arguments, **options) if not each.closers)

    return patch.object(sources, "close", close)


VARIANTS = {
    "Everything": Variant(),
    "No closers": Variant(patched=_without_closers),
    "One line at a time": _with_policy(extent=Extent.FIRST_LINE),
    "A fixed threshold": _with_policy(gate=ConfidenceGate(_THRESHOLD), stop_below=_THRESHOLD),
    "No n-gram cache": _with_policy(uses_ngram_cache=False),
    "No related text": _with_context(related=NO_RELATED_TEXT),
    "No steering of names": Variant(_without_names),
    "No lists of members": _with_context(members=Members()),
    "No snippets": _with_context(snippets=()),
    '`length = "short"`': _with_length(Length.SHORT),
    '`length = "long"`': _with_length(Length.LONG),
}


def measure(cases: list[Case], variants: Mapping[str, Variant]) -> dict[str, Tally]:
    tallies = defaultdict(Tally)
    with asyncio.Runner() as runner, _loaded(runner) as generator:
        for case in cases:
            names, context = names_in(case), runner.run(context_at_start(case, generator.windows))
            for name, variant in variants.items():
                ask = _asking(runner, Pipeline(generator), case, context, variant)
                with variant.patched():
                    write(case, names, ask, lambda _: None, tallies[name])
    return tallies


@contextmanager
def _loaded(runner: asyncio.Runner) -> Iterator[LocalGenerator]:
    def load() -> LlamaBackend:
        backend = LlamaBackend(Path(servers.model_path()), "cpu", usable_threads())
        windows = backend.profile.windows[1:2]
        backend.profile = replace(
            backend.profile, windows=windows * 2, prefetches=False, logits_cache_bytes=_CACHED_BYTES
        )
        return backend

    with patch.object(logits_cache, "_MOST_ROWS", _CACHED_ROWS):
        scheduler = Scheduler(load)
        generator = LocalGenerator(scheduler, runner.run(scheduler.until_loaded()), PromptOptions())
        try:
            yield generator
        finally:
            runner.run(generator.close())


async def context_at_start(case: Case, windows: Sequence[WindowSize]) -> RepositoryContext:
    with workspace_of(case) as root:
        workspace = Workspace(root.resolve(), Exclusions(), watches=False)
        request = CompletionRequest("", case.above, case.below, FileIdentity.of(case.language))
        try:
            await workspace.until_indexed()
            context = await workspace.context(case.path, request, windows)
            return await workspace.with_steering(case.path, request, context)
        finally:
            await workspace.close()


def _asking(
    runner: asyncio.Runner,
    pipeline: Pipeline,
    case: Case,
    context: RepositoryContext,
    variant: Variant,
) -> Ask:
    policy = replace(
        choose_policy(Trigger.AUTOMATIC, servers.MODEL), patience_s=math.inf, prefetches=False
    )
    file = replace(FileIdentity.of(case.language), relative_path=case.path)
    client = ClientAbilities(may_replace=True, is_whole_file=True)
    request = CompletionRequest("", "", "", file, policy, client, context)

    def ask(prefix: str, suffix: str) -> tuple[str, float]:
        asked = variant.change(replace(request, prefix=prefix, suffix=suffix))
        return runner.run(pipeline.complete(asked)).text, 0.0

    return ask


def table(tallies: Mapping[str, Tally]) -> str:
    rows = {name: tally.usefulness() for name, tally in tallies.items()}
    columns = [*next(iter(rows.values()))]
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *figures.values()] for name, figures in rows.items()]
    return "\n".join(f"| {' | '.join(each)} |" for each in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(table(measure(draw(options.repositories, options.cases, options.seed), VARIANTS)))


if __name__ == "__main__":
    main()

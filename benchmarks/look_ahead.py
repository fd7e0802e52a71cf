"""How much of the look-ahead a later request uses, and how many requests then need no step.

Run as `python -m benchmarks.look_ahead`. The typist is that of `benchmarks.typist`.
"""

import argparse
import asyncio
import random
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks import servers
from benchmarks.typist.keys import retype
from benchmarks.typist.passages import Passage, find_passages
from ghostfill.engine.local.generator import LocalGenerator, PromptOptions
from ghostfill.engine.local.loading import Runtime, load_model
from ghostfill.engine.model.devices import Device
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.logits_cache import Key, LogitsCache
from tests.support.serving import completions_in, serving


class Granite:
    async def generator(self, options: PromptOptions) -> LocalGenerator:
        path = Path(servers.model_path())
        return (await load_model(path, Runtime(Device.AUTO), options, None)).generator


async def measure(passages: list[Passage], *, saves_power: bool) -> None:
    ahead, used, is_idle = set[Key](), set[Key](), False
    advance, keep, get = Job.advance, LogitsCache.keep, LogitsCache.get

    def advancing(job: Job, *arguments: object) -> None:
        nonlocal is_idle
        is_idle = job.is_idle
        advance(job, *arguments)

    def keeping(cache: LogitsCache, key: Key, logits: object) -> None:
        ahead.update([key] * is_idle)
        keep(cache, key, logits)

    def getting(cache: LogitsCache, key: Key) -> object:
        used.update([key] * (not is_idle and key in ahead and key in cache))
        return get(cache, key)

    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(Job, "advance", advancing),
        patch.multiple(LogitsCache, keep=keeping, get=getting),
    ):
        async with serving(Granite(), Path(folder), battery_saver=saves_power) as client:
            server = servers.Server("ghostfill", client.port, 0)
            for each in passages:
                await asyncio.to_thread(
                    retype, each, partial(server.suggest, each.path), time.sleep
                )
                await asyncio.to_thread(servers.until_idle)
        counts = [each["tokens"]["evaluated"] for each in completions_in(Path(folder))]
    print(
        f"{'On battery' if saves_power else 'On mains'}: {len(used)} of {len(ahead)} rows were "
        f"used, and {counts.count(0)} of {len(counts)} requests needed no step"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=8)
    passages = find_passages(parser.parse_args().sites, random.Random(1))
    for saves_power in (False, True):
        asyncio.run(measure(passages, saves_power=saves_power))


if __name__ == "__main__":
    main()

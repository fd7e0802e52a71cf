"""Ghostfill's own time for each token and request, on a simulated GPU.

Run as `python -m benchmarks.simulated_gpu QWEN.gguf`. Only the file's vocabulary is read, so
llama.cpp's `models/ggml-vocab-qwen2.gguf` will do. The back end replays real files with a GPU's
costs. Everything above it is the real daemon, asked over HTTP.
"""

import argparse
import asyncio
import random
import tempfile
import time
import zlib
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import corpus, servers
from ghostfill.engine.local.generator import LocalGenerator, PromptOptions
from ghostfill.engine.model.backend import Logits, Span
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.profile import capacity_for, profile_of
from ghostfill.engine.model.speed import Speed, measure_costs
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.scheduling.scheduler import Scheduler
from tests.support.serving import completions_in, serving
from tests.support.tokenizers import load_vocabulary

_STEP_S, _PROMPT_TOKEN_S = 0.0015, 1 / 20_000
_PAUSE_S, _FIRST_PAUSE_S = 0.15, 1.5
_RECORDED_ROWS, _MOST_OUTPUTS = 32, 256
_KEY_TOKENS = 24
_TOKEN_LIMITS = (1, 4, 12, 2, 40)
_MARKERS = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|file_sep|>")
# By how much the file's next token leads the other logits, and at how many places it barely does.
_SURE_LEAD, _DOUBTFUL_LEAD, _DOUBTFUL_SHARE = 6.0, 0.1, 0.12
_ABOVE, _BELOW, _LINES_AT_A_SITE, _SHORT_LINE = 30_000, 8_000, 6, 10


class RecordedModel:
    """Its logits are rows that Granite gave, with the next token of `text` raised to the top."""

    device = "simulated"
    is_machine_busy = False

    def __init__(self, vocabulary: Vocabulary, rows: list[Logits]) -> None:
        self.vocabulary, self.text = vocabulary, b""
        # With look-ahead, nearly every request here would be answered without a step.
        self.profile = replace(profile_of(self.device), lookahead_steps=0)
        self.costs = replace(self.profile.costs)
        self.context_tokens = self.profile.context_tokens
        self.capacity_tokens = capacity_for(self.context_tokens)
        spare = len(vocabulary) - len(rows[0])
        self._rows = [np.pad(e - e.max(), (0, spare), "median") for e in rows]
        self._outputs = np.ones((_MOST_OUTPUTS, len(vocabulary)), np.float32)
        self._held = defaultdict[int, np.ndarray](lambda: np.zeros(self.context_tokens, np.int32))
        self._is_interrupted = False

    async def generator(self, options: PromptOptions) -> LocalGenerator:
        scheduler = Scheduler(lambda: measure_costs(self) or self)
        return LocalGenerator(scheduler, await scheduler.until_loaded(), options)

    def follow_free_cores(self) -> None:
        """A GPU needs none."""

    def evaluate(self, spans: list[Span], *, may_interrupt: bool) -> list[Logits] | None:
        if may_interrupt and self._is_interrupted:
            return None
        started, size, rows = time.perf_counter(), sum(len(e.tokens) for e in spans), []
        for span in spans:
            held, end = self._held[span.sequence], span.position + len(span.tokens)
            held[span.position : end] = span.tokens
            for at in range(end - span.outputs + 1, end + 1):
                rows.append(self._outputs[len(rows)])
                self._write(rows[-1], held[max(at - _KEY_TOKENS, 0) : at].tolist())
        cost_s = _STEP_S + (size - 1) * _PROMPT_TOKEN_S
        time.sleep(max(started + cost_s - time.perf_counter(), 0))
        self.costs.note(size, len(rows), cost_s)
        return rows

    def _write(self, row: Logits, last: list[int]) -> None:
        pieces = [self.vocabulary.pieces[each] or b"\0" for each in last]
        key = b"".join(pieces).rpartition(b"\0")[2]
        lot = zlib.crc32(key)
        row[:] = self._rows[lot % len(self._rows)]
        if (at := self.text.find(key)) >= 0:
            following = self.text[at + len(key) :][:64].decode(errors="ignore").encode()
            is_doubtful = lot % 1000 < 1000 * _DOUBTFUL_SHARE
            lead = _DOUBTFUL_LEAD if is_doubtful else _SURE_LEAD
            row[self.vocabulary.encode(following)[:1]] = lead

    def interrupt(self) -> None:
        self._is_interrupted = True

    def resume(self) -> None:
        self._is_interrupted = False

    def resumable(self, sequence: int, length: int) -> int:
        return length

    def truncate(self, sequence: int, length: int) -> None:
        """Later tokens are overwritten before they are read."""

    def copy(self, source: int, target: int, length: int) -> None:
        self._held[target][:length] = self._held[source][:length]

    def close(self) -> None:
        self._held.clear()


def _recorded_rows(text: bytes) -> list[Logits]:
    with closing(LlamaBackend(Path(servers.model_path()), "cpu", 1)) as granite:
        tokens = tuple(granite.vocabulary.encode(text[_ABOVE:][:1000]))[: 2 * _RECORDED_ROWS]
        rows = granite.evaluate([Span(0, 0, tokens, _RECORDED_ROWS)], may_interrupt=False)
        return [each.copy() for each in rows]


def _with_markers(plain: Vocabulary) -> Vocabulary:
    """Qwen's Coder models have their fill-in-the-middle markers where the others have padding."""
    markers = dict(zip(_MARKERS, range(len(plain) - len(_MARKERS), len(plain)), strict=True))
    return Vocabulary(plain.pieces, markers | dict(plain.specials), plain.encode)


def _type_at(server: servers.Server, name: str, text: str, other: str) -> list[float]:
    """Ask at three places in each of some lines."""
    start = text.index("\n", _ABOVE) + 1
    lines, waits = text[start:].splitlines(keepends=True), []
    segments = {"suffix": "".join(["\n", *lines[_LINES_AT_A_SITE:]]), "filepath": name}
    snippet = {"filepath": "other.py", "body": other, "score": 1}
    segments["relevant_snippets_from_changed_files"] = [snippet]
    for line in lines[:_LINES_AT_A_SITE]:
        start += len(line)
        for quarters in (3, 2, 1) if len(line.strip()) > _SHORT_LINE else ():
            segments["prefix"] = text[: start - quarters * len(line.lstrip()) // 4]
            # Varied, so that a regression can tell a token's cost from a request's.
            limit = _TOKEN_LIMITS[len(waits) % len(_TOKEN_LIMITS)]
            body = {"segments": segments, "trigger": "automatic", "max_tokens": limit}
            waits.append(server.post("/v1/completions", body)[1])
            time.sleep(_PAUSE_S if len(waits) > 1 else _FIRST_PAUSE_S)
    return waits


async def measure(vocabulary: Vocabulary, files: dict[str, bytes]) -> None:
    texts, waits = list(files.values()), []
    model = RecordedModel(vocabulary, _recorded_rows(texts[0]))
    with tempfile.TemporaryDirectory() as folder:
        async with serving(model, Path(folder)) as client:
            server = servers.Server("ghostfill", client.port, 0)
            for at, (name, model.text) in enumerate(files.items()):
                other = texts[at - 1][:_ABOVE].decode(errors="ignore")
                waits += await asyncio.to_thread(_type_at, server, name, model.text.decode(), other)
        records = completions_in(Path(folder))
    print(f"Simulated GPU. {Speed.of(model)}")
    _report(list(zip(waits, records, strict=True)))


def _report(requests: list[tuple[float, dict]]) -> None:
    warm = [(ms, e) for ms, e in requests if not e["cached"] and e["tokens"]["reused"] > 4000]
    tokens = [each["tokens"]["generated"] for _, each in warm]
    prompts = [each["tokens"]["prompt"] for _, each in warm]
    print(
        f"{len(warm)} requests, with medians of {median(prompts):,.0f} prompt tokens, "
        f"{median(tokens):.0f} generated tokens and {median(ms for ms, _ in warm):.1f} ms"
    )
    for name, totals in {
        "from reading a request to its reply": [each["timings_ms"]["total"] for _, each in warm],
        "as the HTTP client sees it": [ms for ms, _ in warm],
    }.items():
        own = [ms - e["timings_ms"]["model"] for ms, (_, e) in zip(totals, warm, strict=True)]
        token_ms, request_ms = _theil_sen(list(zip(tokens, own, strict=True)))
        print(f"Our own time, {name}: {token_ms:.2f} ms a token, {request_ms:.1f} ms a request")


def _theil_sen(points: list[tuple[int, float]]) -> tuple[float, float]:
    """The slope and the intercept of the median line."""
    slope = median((b - d) / (a - c) for (a, b), (c, d) in combinations(points, 2) if a != c)
    return slope, median(y - slope * x for x, y in points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="a GGUF file with Qwen's vocabulary")
    parser.add_argument("--sites", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    texts = ((each.name, corpus.read(each) or b"") for each in corpus.files_of("python")[0])
    long = [each for each in texts if len(each[1]) > _ABOVE + _BELOW]
    files = dict(random.Random(options.seed).sample(long, options.sites))
    asyncio.run(measure(_with_markers(load_vocabulary(options.vocabulary)), files))


if __name__ == "__main__":
    main()

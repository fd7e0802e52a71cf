"""A `Generator` backed by an upstream server. It never prefetches, as the server is shared."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import astuple, replace

from cachetools import LRUCache

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.upstream import bodies
from ghostfill.daemon.upstream.client import Stream, UpstreamClient, UpstreamError
from ghostfill.daemon.upstream.constrained import ConstrainedStream, typed_piece
from ghostfill.daemon.upstream.discovery import Engine, Upstream, discover
from ghostfill.daemon.upstream.ollama import OllamaStreams
from ghostfill.engine.core.completion import Completion, FinishReason, TokenScore, Usage, silent
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import (
    CompletionRequest,
    Continuation,
    InvalidRequestError,
    Request,
)
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.model.fim import is_marker
from ghostfill.engine.prompts.planner import Planner, PromptInput
from ghostfill.grammars.constraint import Constraint

_BYTES_PER_TOKEN = 4
# In bytes.
_WINDOW = WindowSize(1800, 500, 1000, 3600)
# Keeps one caller from filling the upstream's queue.
_STREAMS_OF_ONE_CALLER = 4
_REMEMBERED_CALLERS = 1024
_POLL_S = 0.02
_LOADING_POLL_S = 1.0


class UpstreamGenerator(Generator):
    device = "upstream"

    def __init__(self, client: UpstreamClient, upstream: Upstream, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._semaphores = LRUCache[str, asyncio.Semaphore](_REMEMBERED_CALLERS)
        # After a failure the upstream may have restarted, with another model.
        self._must_rediscover = False
        self._adopt(upstream)

    @classmethod
    async def connect(cls, url: str, settings: Settings) -> "UpstreamGenerator":
        """Discover the upstream's model, retrying while it answers 503 (still loading)."""
        key = settings.upstream_key.get_secret_value() if settings.upstream_key else None
        client = UpstreamClient(url, key, settings.upstream_timeout_s)
        async with contextlib.AsyncExitStack() as on_failure:
            on_failure.push_async_callback(client.aclose)
            while True:
                try:
                    upstream = await discover(client, settings.upstream_model, settings.fim_format)
                except UpstreamError as error:
                    if error.status != 503:
                        raise UserError(f"{error} Check the address, {url}.") from error
                    await asyncio.sleep(_LOADING_POLL_S)
                else:
                    on_failure.pop_all()
                    return cls(client, upstream, settings)

    @property
    def windows(self) -> Sequence[WindowSize]:
        return [WindowSize(*(each // _BYTES_PER_TOKEN for each in astuple(_WINDOW)))]

    async def close(self) -> None:
        await self._client.aclose()

    async def generate(self, request: CompletionRequest, constraint: Constraint) -> Completion:
        policy, gap = request.policy, constraint.gap
        decoder = ConstrainedDecoder(constraint, policy)
        prompt, scores = "", list[TokenScore]()

        async def fill() -> None:
            nonlocal prompt, scores
            upstream, source = self.upstream, PromptInput.of(request, gap)
            is_biased = any(bias > 0 for _, bias in request.sampling.logit_bias)
            typed = b"" if is_biased else typed_piece(upstream, gap.line)
            source = replace(source, prefix=source.prefix.removesuffix(typed))
            # New context invalidates the upstream's prefix cache, so prefer to wait for a new line.
            if policy.waits_for_context or not gap.line.strip():
                self._planner.adopt_context(source, _WINDOW)
            start = bodies.prompt_text(upstream, self._planner.plan(source, _WINDOW).tokens)
            fields = bodies.common_fields(upstream, request)
            stream = ConstrainedStream(self._stream, upstream, fields, decoder)
            prompt, scores = start + typed.decode(), stream.scores
            await stream.run(start, typed, request.token_limit)

        work = await self._run(fill, request)
        return decoder.result(_with_scores(replace(work, prompt=prompt), scores, request))

    async def continue_text(self, request: Continuation, output: StopTextBuffer) -> Completion:
        stop, scores, read, reused = "", list[TokenScore](), 0, 0

        async def relay() -> None:
            nonlocal stop, read, reused
            route, body = bodies.plain_request(self.upstream, request)
            if request.max_tokens == 0:
                stop = FinishReason.TOKEN_LIMIT
                return
            async with contextlib.aclosing(self._stream(route, body)) as stream:
                async for chunk in stream:
                    read, reused = chunk.prompt_tokens or read, chunk.reused_tokens or reused
                    if is_marker(chunk.text.decode()):
                        stop = FinishReason.END_TOKEN
                        return
                    if chunk.text:
                        scores.append(TokenScore(chunk.text, chunk.logprob, chunk.top_logprobs))
                        output.append(chunk.text)
                    if output.has_stopped:
                        return
                    if chunk.finish:
                        is_cut = chunk.finish == "length"
                        stop = FinishReason.TOKEN_LIMIT if is_cut else FinishReason.END_TOKEN

        work = await self._run(relay, request)
        usage = replace(work.usage, prompt_tokens=read, reused_tokens=reused)
        prompt = request.prompt if isinstance(request.prompt, str) else ""
        work = replace(work, stop=work.stop or stop, prompt=prompt, usage=usage)
        return _with_scores(work, scores, request)

    def _adopt(self, upstream: Upstream) -> None:
        self.upstream, layout = upstream, self._settings.layout
        self._planner = Planner(upstream.vocabulary, upstream.fim, layout, heals=False)
        self._stream: Stream = self._client.stream
        if upstream.engine is Engine.OLLAMA:
            self._stream = OllamaStreams(self._client, upstream.model).stream

    async def _run(self, work: Callable[[], Awaitable[None]], request: Request) -> Completion:
        """The result's `stop` is empty if `work` ran to its end."""
        started = time.perf_counter()
        task = asyncio.create_task(self._run_limited(work, request.caller))
        try:
            while not task.done():
                if reason := request.cancellation.reason:
                    return silent(reason)
                await asyncio.wait([task], timeout=_POLL_S)
            task.result()
        except InvalidRequestError as error:
            return silent(FinishReason.INVALID, str(error))
        except (UpstreamError, UserError) as error:
            self._must_rediscover = True
            return silent(FinishReason.UNREACHABLE, str(error))
        finally:
            task.cancel()
        return Completion(usage=Usage(model_ms=(time.perf_counter() - started) * 1000))

    async def _run_limited(self, work: Callable[[], Awaitable[None]], caller: str) -> None:
        semaphore = self._semaphores.get(caller) or asyncio.Semaphore(_STREAMS_OF_ONE_CALLER)
        self._semaphores[caller] = semaphore
        async with semaphore:
            if self._must_rediscover:
                model, fim_format = self._settings.upstream_model, self._settings.fim_format
                self._adopt(await discover(self._client, model, fim_format))
                self._must_rediscover = False
            await work()


def _with_scores(work: Completion, scores: list[TokenScore], request: Request) -> Completion:
    count, usage = request.sampling.logprobs, replace(work.usage, generated_tokens=len(scores))
    kept = (replace(each, top_logprobs=each.top_logprobs[:count]) for each in scores)
    return replace(work, scores=() if count is None else tuple(kept), usage=usage)

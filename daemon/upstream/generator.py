"""The generator that asks an upstream."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from cachetools import LRUCache

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.upstream import bodies
from ghostfill.daemon.upstream.client import UpstreamClient, UpstreamError
from ghostfill.daemon.upstream.discovery import Upstream, discover
from ghostfill.daemon.upstream.filling import Filling, typed_piece
from ghostfill.engine.core.generator import CancellationToken, GenerationResult
from ghostfill.engine.core.request import (
    CompletionRequest,
    Continuation,
    FinishReason,
    InvalidRequestError,
    Request,
    TokenScore,
    Trigger,
    Usage,
)
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.decoding.decoder import ConstrainedDecoder
from ghostfill.engine.prompts.planner import Planner, PromptInput, WindowSize
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap

# In bytes: about 450, 120 and 250 tokens.
_WINDOW = WindowSize(1800, 500, 1000)
# One caller cannot fill the upstream's queue.
_STREAMS_OF_ONE_CALLER = 4
_REMEMBERED_CALLERS = 1024
_POLL_S = 0.02
_LOADING_POLL_S = 1.0


class UpstreamGenerator:
    device = "upstream"

    def __init__(self, client: UpstreamClient, upstream: Upstream, settings: Settings) -> None:
        self._client = client
        self._settings = settings
        self._turns = LRUCache[str, asyncio.Semaphore](_REMEMBERED_CALLERS)
        # After a failure the upstream may have restarted, with another model.
        self._is_in_doubt = False
        self._adopt(upstream)

    @classmethod
    async def connect(cls, url: str, settings: Settings) -> "UpstreamGenerator":
        """Waits for an upstream that says that it is loading."""
        key = settings.upstream_key.get_secret_value() if settings.upstream_key else None
        client = UpstreamClient(url, key, settings.upstream_timeout_s)
        async with contextlib.AsyncExitStack() as on_failure:
            on_failure.push_async_callback(client.close)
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

    async def close(self) -> None:
        await self._client.close()

    def preempt(self) -> None:
        """Nothing is prepared: a shared engine's time is not ours to spend on guesses."""

    def prepare(self, request: CompletionRequest, gap: Gap) -> None:
        pass

    async def rate(
        self, caller: str, gap: Gap, texts: Sequence[bytes], cancellation: CancellationToken
    ) -> tuple[list[float], Usage]:
        """llama-server does not score a prompt."""
        return [], Usage()

    async def generate(
        self, request: CompletionRequest, constraint: Constraint, cancellation: CancellationToken
    ) -> GenerationResult:
        is_typing, gap = request.trigger is Trigger.AUTOMATIC, constraint.gap
        decoder = ConstrainedDecoder(
            constraint, self._settings.min_confidence if is_typing else 0.0
        )
        prompt, scores = "", list[TokenScore]()

        async def fill() -> None:
            nonlocal prompt, scores
            upstream, place = self.upstream, PromptInput.of(request, gap)
            is_biased = any(bias > 0 for _, bias in request.sampling.logit_bias)
            typed = b"" if is_biased else typed_piece(upstream, gap.line)
            place = replace(place, prefix=place.prefix.removesuffix(typed))
            # New context costs the upstream its cached prefix, so it waits for a new line.
            if not (is_typing and gap.line.strip()):
                self._planner.adopt_context(place, _WINDOW)
            start = bodies.spell(upstream, self._planner.plan(place, _WINDOW).tokens)
            filling = Filling(
                self._client, upstream, bodies.common_fields(upstream, request), decoder
            )
            prompt, scores = start + typed.decode(), filling.scores
            await filling.run(start, typed, request.token_limit)

        report = await self._run(fill, request, cancellation)
        usage = replace(
            report.usage, generated_tokens=len(scores), rejected=decoder.spell_rejected()
        )
        return replace(
            decoder.report(),
            finish_reason=report.finish_reason or decoder.finish_reason,
            error=report.error,
            prompt=prompt,
            scores=_reported(scores, request),
            usage=usage,
        )

    async def continue_text(
        self, request: Continuation, output: StopTextBuffer, cancellation: CancellationToken
    ) -> GenerationResult:
        finish_reason, scores, read, reused = None, list[TokenScore](), 0, 0

        async def relay() -> None:
            nonlocal finish_reason, read, reused
            route, body = bodies.plain_request(self.upstream, request)
            if request.max_tokens == 0:
                finish_reason = FinishReason.TOKEN_LIMIT
                return
            async with contextlib.aclosing(self._client.stream(route, body)) as stream:
                async for chunk in stream:
                    read, reused = chunk.prompt_tokens or read, chunk.reused_tokens or reused
                    if chunk.text:
                        scores.append(TokenScore(chunk.text, chunk.logprob, chunk.top_logprobs))
                        output.append(chunk.text)
                    if output.has_stopped:
                        return
                    if chunk.finish:
                        finish_reason = (
                            FinishReason.TOKEN_LIMIT
                            if chunk.finish == "length"
                            else FinishReason.END_TOKEN
                        )

        report = await self._run(relay, request, cancellation)
        usage = replace(
            report.usage, prompt_tokens=read, reused_tokens=reused, generated_tokens=len(scores)
        )
        return replace(
            report,
            finish_reason=report.finish_reason or finish_reason,
            prompt=request.prompt if isinstance(request.prompt, str) else "",
            scores=_reported(scores, request),
            usage=usage,
        )

    def _adopt(self, upstream: Upstream) -> None:
        self.upstream = upstream
        self._planner = Planner(
            upstream.vocabulary, upstream.fim, self._settings.layout, heals=False
        )

    async def _run(
        self, work: Callable[[], Awaitable[None]], request: Request, cancellation: CancellationToken
    ) -> GenerationResult:
        """With no halt if `work` came to its end."""
        started = time.perf_counter()
        task = asyncio.create_task(self._in_turn(work, request.caller))
        try:
            while not task.done():
                if cancellation.reason:
                    return GenerationResult(cancellation.reason)
                await asyncio.wait([task], timeout=_POLL_S)
            task.result()
        except InvalidRequestError as error:
            return GenerationResult(FinishReason.INVALID, error=str(error))
        except (UpstreamError, UserError) as error:
            self._is_in_doubt = True
            return GenerationResult(FinishReason.UNREACHABLE, error=str(error))
        finally:
            task.cancel()
        return GenerationResult(None, usage=Usage(model_ms=(time.perf_counter() - started) * 1000))

    async def _in_turn(self, work: Callable[[], Awaitable[None]], caller: str) -> None:
        turn = self._turns.get(caller) or asyncio.Semaphore(_STREAMS_OF_ONE_CALLER)
        self._turns[caller] = turn
        async with turn:
            if self._is_in_doubt:
                settings = self._settings
                self._adopt(
                    await discover(self._client, settings.upstream_model, settings.fim_format)
                )
                self._is_in_doubt = False
            await work()


def _reported(scores: list[TokenScore], request: Request) -> tuple[TokenScore, ...]:
    if (top_logprobs := request.sampling.logprobs) is None:
        return ()
    return tuple(replace(each, top_logprobs=each.top_logprobs[:top_logprobs]) for each in scores)

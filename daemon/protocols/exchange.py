"""Running one HTTP request through the service, for a whole reply or a streamed one."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from dataclasses import replace

from aiohttp import web

from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.http.access import IDENTITY
from ghostfill.daemon.http.replies import ErrorFormat, Framing, RequestError, stream_reply
from ghostfill.daemon.link.messages import State, Status
from ghostfill.daemon.privacy.redaction import redact
from ghostfill.daemon.service.service import Answer, Service, new_id
from ghostfill.daemon.service.switches import Declined
from ghostfill.engine.core.completion import Completion, FinishReason
from ghostfill.engine.core.policy import Policy, Trigger
from ghostfill.engine.core.request import Request
from ghostfill.engine.core.stop_text import Listener
from ghostfill.engine.documents.identity import FileIdentity

_LOADING = "The model is still being fetched or loaded. Try again shortly."
_STATUSES: dict[str, int] = {
    FinishReason.INVALID: 400,
    Declined.TOO_MANY: 429,
    FinishReason.FAILED: 500,
    FinishReason.UNREACHABLE: 502,
    FinishReason.CANCELLED: 503,
    Declined.NOT_READY: 503,
    Declined.OVERLOADED: 503,
    FinishReason.TIMED_OUT: 504,
}


# Turns a request's index, and a piece of its text or its final completion, into stream messages.
_Render = Callable[[int, str | Completion], Iterable[object]]


class Exchange(contextlib.AbstractContextManager["Exchange"]):
    """As a context manager, it logs a request that is rejected before reaching the service."""

    def __init__(self, service: Service, request: web.Request, protocol: str) -> None:
        self.id = new_id()
        self.agent = request.headers.get("User-Agent")
        self._service = service
        self._request = request
        self._identity = request[IDENTITY]
        self._origin = Origin(protocol, self.agent, self._identity.user)
        self._has_asked = False
        if model := service.host.model:
            model.generator.expect_request()

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, RequestError) and not self._has_asked:
            self._service.record_refusal(self._origin, str(error))

    @property
    def model(self) -> str:
        return self._service.host.name or ""

    def caller(self, claimed_user: str | None = None) -> str:
        """Return the caller's id: from a named key, or else the user that the client claims."""
        if self._identity.user is not None:
            return self._identity.caller
        if claimed_user:
            # No key's name has a colon, so nobody can write as a key's holder.
            mark = "claimed:" * self._identity.is_beside_named_keys
            self._origin = replace(self._origin, user=mark + redact(claimed_user))
        # What is cached for the owner may hold workspace text, so nobody else may share it.
        return f"{'owner-http' if self._identity.is_owner else 'http'}:{claimed_user or ''}"

    def policy(self, asked: Trigger | None, default: Trigger, file: FileIdentity) -> Policy:
        file = self._service.located(file) if self._identity.is_owner else file
        return self._service.policy(asked or self._service.settings.trigger or default, file)

    async def answer(self, request: Request) -> Answer:
        self._has_asked = True
        answer = await self._ask(request, answer_id=self.id)
        _check(answer.completion)
        return answer

    async def answers(self, requests: Sequence[Request]) -> list[Completion]:
        whole = {at: part async for at, part in self._parts(requests) if not isinstance(part, str)}
        return [whole[at] for at in range(len(requests))]

    async def stream(
        self, requests: Sequence[Request], render: _Render, framing: Framing, on_error: ErrorFormat
    ) -> web.StreamResponse:
        async def messages() -> AsyncGenerator[object, None]:
            async with contextlib.aclosing(self._parts(requests)) as parts:
                async for at, part in parts:
                    for message in render(at, part):
                        yield message

        return await stream_reply(self._request, framing, messages(), on_error)

    async def _ask(
        self, request: Request, answer_id: str, on_commit: Listener = lambda _: None
    ) -> Answer:
        return await self._service.answer(
            request,
            self._origin,
            answer_id=answer_id,
            may_see_workspaces=self._identity.is_owner,
            on_commit=on_commit,
        )

    async def _parts(
        self, requests: Sequence[Request]
    ) -> AsyncGenerator[tuple[int, str | Completion], None]:
        """Run concurrently. Yield (index, text) as text is committed, then (index, completion)."""
        self._has_asked = True
        parts = asyncio.Queue[tuple[int, str | asyncio.Task[Answer]]]()

        def start(at: int) -> asyncio.Task[Answer]:
            work = self._ask(
                requests[at],
                answer_id=f"{self.id}-{at}" if at else self.id,
                on_commit=lambda text: parts.put_nowait((at, text)),
            )
            task = asyncio.create_task(work)
            task.add_done_callback(lambda done: parts.put_nowait((at, done)))
            return task

        running = {at: start(at) for at in range(len(requests))}
        sent = dict.fromkeys(running, 0)
        try:
            while running:
                at, part = await parts.get()
                if isinstance(part, str):
                    sent[at] += len(part)
                    yield at, part
                    continue
                completion = running.pop(at).result().completion
                _check(completion)
                if rest := completion.text[sent[at] :]:
                    yield at, rest
                yield at, completion
        finally:
            for task in running.values():
                task.cancel()


def healthy_status(service: Service) -> Status:
    """Return the status, or raise 503. An idle, unloaded model is healthy and stays unloaded."""
    status = service.status
    if status.model is None or status.state is State.FAILED:
        raise RequestError(503, service.host.problem or _LOADING)
    return status


def finish_reason(completion: Completion) -> str:
    return "length" if completion.stop == FinishReason.TOKEN_LIMIT else "stop"


def _check(completion: Completion) -> None:
    if status := _STATUSES.get(completion.stop):
        fallback = _LOADING if completion.stop == Declined.NOT_READY else "The model was replaced."
        raise RequestError(status, completion.error or fallback)

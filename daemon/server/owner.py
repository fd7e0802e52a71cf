"""Routes that need the owner's token: proof of the daemon's identity, status and stop."""

import time
from collections.abc import Callable

from aiohttp import web

from ghostfill.daemon.editors.editor import OWNER
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.http.access import AccessRole, require
from ghostfill.daemon.http.replies import json_reply
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.reasons import explain
from ghostfill.daemon.link.runtime import PROOF_HEADER, Address
from ghostfill.daemon.server.links import Links
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import CompletionRequest, Sampling
from ghostfill.engine.documents.identity import FileIdentity


async def run_probe(service: Service, protocol: str) -> tuple[Completion, int]:
    """Run a test completion and time it in ms. A non-zero temperature bypasses the cache."""
    code, started = "def add(a, b):\n    return", time.perf_counter()
    file = FileIdentity.of("python")
    request = CompletionRequest(OWNER, code, "\n", file, max_tokens=8, sampling=Sampling(0.01))
    answer = await service.answer(request, Origin(protocol))
    return answer.completion, round((time.perf_counter() - started) * 1000)


def describe_probe(text: str, ms: int) -> str:
    return f"`def add(a, b): return` was completed with {text!r} in {ms} ms"


class OwnerRoutes:
    def __init__(
        self, service: Service, links: Links, address: Address, stop: Callable[[], None]
    ) -> None:
        self._service = service
        self._links = links
        self._address = address
        self._stop = stop

    def table(self) -> list[web.RouteDef]:
        return [
            web.head(messages.STATUS_ROUTE, self._send_proof),
            web.post(messages.STATUS_ROUTE, self._status),
            web.post(messages.STOP_ROUTE, self._shut_down),
        ]

    async def _send_proof(self, request: web.Request) -> web.Response:
        require(request, AccessRole.OWNER)
        return web.Response(headers={PROOF_HEADER: self._address.proof})

    async def _shut_down(self, request: web.Request) -> web.Response:
        require(request, AccessRole.OWNER)
        self._stop()
        return web.Response()

    async def _status(self, request: web.Request) -> web.Response:
        require(request, AccessRole.OWNER)
        service, address, probe = self._service, self._address, None
        if service.status.state is not messages.State.LOADING:
            completion, ms = await run_probe(service, "status")
            probe = {"text": completion.text, "silence": completion.silence, "ms": ms}
            probe["explanation"] = completion.silence and explain(completion.silence)
        about = {"url": address.url, "pid": address.pid, "version": address.version}
        activity: dict[str, object] = {"editors": len(self._links.open), "probe": probe}
        activity |= {"connected": self._links.editors, "overrides": service.settings.overrides}
        return json_reply(service.status.report() | about | activity)

"""The routes for the holder of the daemon's token: proof, status and stop."""

import time
from collections.abc import Callable
from dataclasses import asdict

from aiohttp import web

from ghostfill.daemon.editors.documents import OWNER
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.http.access import Role, require
from ghostfill.daemon.http.replies import json_reply
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.runtime import PROOF_HEADER, Address
from ghostfill.daemon.server.links import Links
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.request import CompletionRequest, Sampling


def probe() -> CompletionRequest:
    """A test completion. It has a temperature, so that no cache answers in the model's place."""
    code = "def add(a, b):\n    return"
    return CompletionRequest(OWNER, code, "\n", "python", max_tokens=8, sampling=Sampling(0.01))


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
            web.head(messages.STATUS_ROUTE, self._prove),
            web.post(messages.STATUS_ROUTE, self._status),
            web.post(messages.STOP_ROUTE, self._leave),
        ]

    async def _prove(self, request: web.Request) -> web.Response:
        require(request, Role.OWNER)
        return web.Response(headers={PROOF_HEADER: self._address.proof})

    async def _leave(self, request: web.Request) -> web.Response:
        require(request, Role.OWNER)
        self._stop()
        return web.Response()

    async def _status(self, request: web.Request) -> web.Response:
        require(request, Role.OWNER)
        service, tried = self._service, None
        if service.status.state is not messages.State.LOADING:
            started = time.perf_counter()
            completion = (await service.complete(probe(), Origin("status"))).completion
            tried = {
                "text": completion.text,
                "silence": completion.silence,
                "ms": round((time.perf_counter() - started) * 1000),
            }
        address = self._address
        about = {"url": address.url, "pid": address.pid, "version": address.version}
        return json_reply(
            asdict(service.status) | about | {"editors": len(self._links.open), "probe": tried}
        )

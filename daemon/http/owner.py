"""The routes for the holder of the daemon's token: the link, status and stop."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import asdict

from aiohttp import WSMsgType, web

from ghostfill.daemon.config_file import ConfigFile
from ghostfill.daemon.editors.documents import OWNER
from ghostfill.daemon.editors.session import Session
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.http.replies import json_reply
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.runtime import PROOF_HEADER, Address
from ghostfill.daemon.service import Service
from ghostfill.engine.request import CompletionRequest

_PROBE = ("def add(a, b):\n    return", "\n")

_log = logging.getLogger(__name__)


class OwnerRoutes:
    def __init__(
        self, service: Service, config: ConfigFile, address: Address, stop: Callable[[], None]
    ) -> None:
        self.token = address.token
        self.editors: set[web.WebSocketResponse] = set()
        self.last_editor_at = time.monotonic()
        self._service = service
        self._config = config
        self._address = address
        self._stop = stop

    def table(self) -> list[web.RouteDef]:
        return [
            web.get(messages.LINK_ROUTE, self._link),
            web.head(messages.STATUS_ROUTE, self._prove),
            web.post(messages.STATUS_ROUTE, self._status),
            web.post(messages.STOP_ROUTE, self._leave),
        ]

    async def disconnect_editors(self, _app: web.Application) -> None:
        await asyncio.gather(*(each.close() for each in self.editors))

    async def _prove(self, _request: web.Request) -> web.Response:
        return web.Response(headers={PROOF_HEADER: self._address.proof})

    async def _leave(self, _request: web.Request) -> web.Response:
        self._stop()
        return web.Response()

    async def _status(self, _request: web.Request) -> web.Response:
        service, probe = self._service, None
        if service.status.state is not messages.State.LOADING:
            started = time.perf_counter()
            # With a temperature, no cache can answer in the model's place.
            request = CompletionRequest(OWNER, *_PROBE, "python", max_tokens=8, temperature=0.01)
            completion = (await service.complete(request, Origin("status"))).completion
            probe = {
                "text": completion.text,
                "silence": completion.silence,
                "ms": round((time.perf_counter() - started) * 1000),
            }
        address = self._address
        about = {"url": address.url, "pid": address.pid, "version": address.version}
        return json_reply(
            asdict(service.status) | about | {"editors": len(self.editors), "probe": probe}
        )

    async def _link(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=messages.LARGEST_MESSAGE_BYTES, timeout=1)
        await socket.prepare(request)
        outbox: asyncio.Queue[messages.Message] = asyncio.Queue()
        sending = asyncio.create_task(messages.send_all(outbox, socket.send_str))
        session = Session(self._service, outbox.put_nowait, self._config.choose_model)
        self.editors.add(socket)
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    session.handle(messages.decode(frame.data))
        except ValueError as error:
            _log.warning("Dropping an editor: %s", error)
        finally:
            self.editors.discard(socket)
            self.last_editor_at = time.monotonic()
            session.close()
            sending.cancel()
        return socket

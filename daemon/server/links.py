"""The WebSocket endpoint for editors, which authenticate with the owner's token or an API key."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable

from aiohttp import WSCloseCode, WSMsgType, web

from ghostfill.daemon.editors.editor import Rights
from ghostfill.daemon.editors.session import Session
from ghostfill.daemon.http.access import Access, AccessRole, Identity, require
from ghostfill.daemon.http.replies import RequestError
from ghostfill.daemon.link import messages
from ghostfill.daemon.service.service import Service

# Disconnect an editor that stops reading, rather than buffer without limit.
_UNREAD_MESSAGES = 1000

_log = logging.getLogger(__name__)


class Links:
    def __init__(
        self, service: Service, access: Access, choose_model: Callable[[str], None]
    ) -> None:
        self.open: dict[web.WebSocketResponse, Session] = {}
        self.last_open_at = time.monotonic()
        self._service = service
        self._access = access
        self._choose_model = choose_model

    @property
    def editors(self) -> list[str]:
        """The name of each one that is connected."""
        return [_name_of(each.editor.settings) for each in self.open.values()]

    def table(self) -> list[web.RouteDef]:
        return [web.get(messages.LINK_ROUTE, self._link)]

    async def close(self, _app: web.Application) -> None:
        await asyncio.gather(*(each.close() for each in self.open))

    async def _link(self, request: web.Request) -> web.WebSocketResponse:
        identity = require(request, AccessRole.OWNER, AccessRole.KEY_HOLDER)
        if request.headers.get(messages.VERSION_HEADER) != str(messages.LINK_VERSION):
            raise RequestError(409, "The editor's Ghostfill and the daemon differ in version.")
        socket = web.WebSocketResponse(
            max_msg_size=messages.LARGEST_MESSAGE_BYTES,
            timeout=1,
            heartbeat=None if identity.role is AccessRole.OWNER else messages.HEARTBEAT_S,
        )
        await socket.prepare(request)
        outbox: asyncio.Queue[messages.Message] = asyncio.Queue()
        sending = asyncio.create_task(messages.send_all(outbox, socket.send_str))
        session = Session(self._service, outbox.put_nowait, self._rights(identity))
        self.open[socket] = session
        try:
            async for frame in socket:
                is_revoked = self._access.identify(request) != identity
                if is_revoked or outbox.qsize() > _UNREAD_MESSAGES:
                    await socket.close(code=WSCloseCode.POLICY_VIOLATION)
                elif frame.type is WSMsgType.TEXT:
                    session.handle(messages.decode(frame.data))
        except (ValueError, RequestError) as error:
            _log.warning("Dropping an editor: %s", error)
        finally:
            del self.open[socket]
            self.last_open_at = time.monotonic()
            session.close()
            sending.cancel()
        return socket

    def _rights(self, identity: Identity) -> Rights:
        if identity.role is AccessRole.OWNER:
            return Rights(identity.caller, None, self._service.workspaces, self._choose_model)
        # With a shared key, each connection is its own caller, so cached text is not shared.
        return Rights(identity.caller if identity.user else uuid.uuid4().hex, identity.user)


def _name_of(settings: messages.Configure) -> str:
    name = settings.editor[:60] or "An unnamed editor"
    name += (
        f" with {settings.client[:60]}" * bool(settings.client) + " (menu only)" * settings.is_menu
    )
    return "".join(filter(str.isprintable, name))

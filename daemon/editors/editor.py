"""What all parts of a session know of their editor: its rights, settings and documents."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ghostfill.daemon.editors.documents import OpenDocuments
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.link.messages import Configure, Message
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.service.service import Answer, Service
from ghostfill.daemon.service.switches import AnyRequest, exclusions_of, why_private
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.engine.documents.identity import FileIdentity

OWNER = "owner"


@dataclass(frozen=True)
class Rights:
    caller: str
    user: str | None
    # These two are set only for the daemon's owner.
    workspaces: Workspaces | None = None
    choose_model: Callable[[str], None] | None = None


@dataclass
class Editor:
    service: Service
    send: Callable[[Message], None]
    rights: Rights
    settings: Configure = field(default_factory=Configure)
    documents: OpenDocuments = field(default_factory=OpenDocuments)
    # By `time.monotonic`.
    edited_at: float = 0.0

    @property
    def exclusions(self) -> Exclusions:
        return exclusions_of(self.service.settings, self.settings)

    def is_private(self, file: FileIdentity) -> bool:
        return why_private(file, self.service.settings, self.settings) is not None

    def may_share(self, uri: str) -> bool:
        """Whether the workspace index may have this document's text."""
        is_on = self.service.settings.workspace_context and uri in self.documents
        return is_on and not self.is_private(self.documents.identity(uri))

    async def ask(self, request: AnyRequest) -> Answer:
        origin = Origin("lsp", self.settings.editor[:200], self.rights.user)
        return await self.service.answer(request, origin, self.settings)

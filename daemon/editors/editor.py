"""What all parts of a session know of their editor: its rights, settings and documents."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ghostfill.daemon.editors.documents import OpenDocuments
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.link.messages import Configure, Message
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.service.service import Answer, Service
from ghostfill.daemon.service.switches import AnyRequest, exclusions_of, project_for, why_private
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.engine.core.policy import Policy, Trigger
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.endings.stops import Extent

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
        file = self.documents.identity(uri) if is_on else None
        is_shared = file and project_for(file, self.settings).workspace_context
        return bool(file and is_shared and not self.is_private(file))

    def policy(self, trigger: Trigger, file: FileIdentity, extent: Extent = Extent.BLOCK) -> Policy:
        return self.service.policy(trigger, file, extent, self.settings)

    def text_for_log(self, request: CompletionRequest) -> CursorText:
        is_logged = project_for(request.file, self.settings).log_code
        return replace(CursorText.of(request), is_logged=is_logged)

    async def ask(self, request: AnyRequest) -> Answer:
        origin = Origin("lsp", self.settings.editor[:200], self.rights.user)
        return await self.service.answer(request, origin, self.settings)

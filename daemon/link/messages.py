"""The messages between the language server and the daemon. Offsets count code points."""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import get_args

import cattrs

# Raise this with any change to a message, but for a new field that has a default. The runtime file
# and the stop route never change.
LINK_VERSION = 7
VERSION_HEADER = "Ghostfill-Link"
# Ping remote connections: proxies drop idle ones, and a dead one is otherwise not noticed.
HEARTBEAT_S = 20.0
LINK_ROUTE = "/ghostfill/link"
STATUS_ROUTE = "/ghostfill/status"
STOP_ROUTE = "/ghostfill/stop"
DOWNLOAD_PAUSED = "The model's download is paused. Restarting Ghostfill resumes it."
# The language server leaves out a document that would pass either limit, in characters.
LARGEST_DOCUMENT, ALL_DOCUMENTS = 10_000_000, 200_000_000
# JSON takes up to 12 bytes for a character.
LARGEST_MESSAGE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Edit:
    start: int
    end: int
    text: str

    def apply(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


@dataclass(frozen=True)
class Configure:
    """One editor's settings. They can only narrow what the daemon's settings allow."""

    editor: str = ""
    paused: bool = False
    manual_only: bool = False
    disabled_languages: tuple[str, ...] = ()
    next_edit: bool = True
    # The editor has only a completion menu: requests count as automatic, and only insert.
    is_menu: bool = False
    # Our own plug-in or extension. It places the cursor before closers, and asks again when told.
    is_plugin: bool = False
    applies_edits: bool = False


@dataclass(frozen=True)
class Roots:
    """The editor's workspace folders."""

    uris: tuple[str, ...]


@dataclass(frozen=True)
class Open:
    uri: str
    language: str
    text: str


@dataclass(frozen=True)
class Change:
    uri: str
    edits: tuple[Edit, ...]


@dataclass(frozen=True)
class Close:
    uri: str


@dataclass(frozen=True)
class Cells:
    """The order of a notebook's cells, each of which is a document."""

    notebook: str
    uris: tuple[str, ...]


@dataclass(frozen=True)
class Cursor:
    uri: str
    offset: int


@dataclass(frozen=True)
class Indentation:
    """One level of it, by the editor's settings for this document."""

    uri: str
    unit: str


@dataclass(frozen=True)
class MemberList:
    """What the editor's other language servers offer after the dot that ends at `offset`."""

    uri: str
    offset: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Ask:
    id: int
    uri: str
    offset: int
    is_invoked: bool
    # The item that is selected in the editor's suggest widget.
    selected: Edit | None = None


@dataclass(frozen=True)
class AskNextEdit:
    id: int
    uri: str
    offset: int
    is_invoked: bool = False
    # The editor's errors, each with its message as the text.
    problems: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Dismiss:
    """The ghost text in this document has gone without being taken."""

    uri: str


@dataclass(frozen=True)
class DismissNextEdit:
    suggestion_id: str


@dataclass(frozen=True)
class Cancel:
    id: int


@dataclass(frozen=True)
class Accepted:
    suggestion_id: str


@dataclass(frozen=True)
class ChooseModel:
    name: str


@dataclass(frozen=True)
class Download:
    """Pauses the model's download, or resumes it."""

    is_paused: bool


@dataclass(frozen=True)
class Suggestion:
    id: str
    edit: Edit
    # The end of the edit's text that the cursor belongs before.
    closers: str = ""
    # Where a partial accept may stop: how many characters follow, and what takes their place.
    # Both have LF line ends.
    cuts: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True)
class Reply:
    id: int
    suggestions: tuple[Suggestion, ...] = ()
    silence: str | None = None


@dataclass(frozen=True)
class Extended:
    """Asking again at the same place now gives more of the suggestion."""

    uri: str


@dataclass(frozen=True)
class Imports:
    """Edits that an accepted suggestion needs. They hold while the document starts with `above`."""

    uri: str
    above: str
    edits: tuple[Edit, ...]


class State(StrEnum):
    LOADING = "loading"
    READY = "ready"
    UNLOADED = "unloaded"
    FAILED = "failed"


@dataclass(frozen=True)
class ModelOffer:
    """A model that would suit the machine better. It is fetched only if the user asks."""

    name: str
    megabytes: int

    @property
    def summary(self) -> str:
        return f"{self.name} ({self.megabytes:,} MB) would suit this machine."

    @property
    def advice(self) -> str:
        return f"{self.summary} Run `ghostfill models pull {self.name}`, then `ghostfill stop`."


@dataclass(frozen=True)
class Status:
    state: State
    model: str | None = None
    device: str | None = None
    # The current step of a slow load, such as a download, and its progress.
    step: str | None = None
    percent: int | None = None
    problem: str | None = None
    catalogue: tuple[str, ...] = ()
    offer: ModelOffer | None = None


ToDaemon = (
    Configure
    | Roots
    | Open
    | Change
    | Close
    | Cells
    | Cursor
    | Indentation
    | MemberList
    | Ask
    | AskNextEdit
    | Dismiss
    | DismissNextEdit
    | Cancel
    | Accepted
    | ChooseModel
    | Download
)
Message = ToDaemon | Reply | Status | Extended | Imports

_KINDS: dict[str, type[Message]] = {kind.__name__: kind for kind in get_args(Message)}


def encode(message: Message) -> str:
    return json.dumps([type(message).__name__, cattrs.unstructure(message)])


def decode(text: str) -> Message:
    """Raises ValueError for anything but a message."""
    try:
        name, fields = json.loads(text)
        message: Message = cattrs.structure(fields, _KINDS[name])
    except (KeyError, TypeError, RecursionError, cattrs.BaseValidationError) as error:
        raise ValueError("not a link message") from error
    return message


async def send_all(outbox: asyncio.Queue[Message], send: Callable[[str], Awaitable[None]]) -> None:
    """Send queued messages in order until the connection closes. The reading side handles that."""
    with contextlib.suppress(ConnectionError):
        while True:
            await send(encode(await outbox.get()))

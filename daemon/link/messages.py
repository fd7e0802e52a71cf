"""The messages between the language server and the daemon. Text is normalised.

Offsets count code points.
"""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import msgspec

from ghostfill.daemon.link.preferences import Controls, ProjectRules
from ghostfill.grammars.text.edit import Edit

# Raise this with any change to a message, but for a new field that has a default. The runtime file
# and the stop route never change.
LINK_VERSION = 10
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


class _Tagged(msgspec.Struct, tag=True):
    pass


class Configure(_Tagged):
    """One editor's settings. Its switches can only narrow what the daemon's settings allow."""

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
    edits_other_files: bool = False
    # It cannot replace text right of the cursor.
    only_inserts: bool = False
    # The name of another project's plug-in, if one is the client.
    client: str = ""
    controls: Controls = Controls()
    # By URI, for each open document that has one. A remote daemon cannot read their files.
    projects: dict[str, ProjectRules] = msgspec.field(default_factory=dict)


class Roots(_Tagged):
    """The editor's workspace folders."""

    uris: tuple[str, ...]


class Open(_Tagged):
    uri: str
    language: str
    text: str


class Change(_Tagged):
    uri: str
    edits: tuple[Edit[str], ...]
    # One edit may stand for many keys, so it is an accept only if the editor says so.
    may_be_keys: bool = False


class Close(_Tagged):
    uri: str


class Cells(_Tagged):
    """The order of a notebook's cells, each of which is a document."""

    notebook: str
    uris: tuple[str, ...]


class Cursor(_Tagged):
    uri: str
    offset: int


class Screen(_Tagged):
    """The lines that the editor shows, counted from 0."""

    uri: str
    first_line: int
    last_line: int


class Indentation(_Tagged):
    """One level of it, by the editor's settings for this document."""

    uri: str
    unit: str


class MemberList(_Tagged):
    """What the editor's other language servers offer after the dot that ends at `offset`."""

    uri: str
    offset: int
    names: tuple[str, ...]


class ReferenceList(_Tagged):
    """Where the editor's other language servers find a name that this document declares."""

    uri: str
    line: int
    name: str
    # Each as a URI, a line and the server's column.
    places: tuple[tuple[str, int, int], ...]


class Ask(_Tagged):
    id: int
    uri: str
    offset: int
    is_invoked: bool
    # The item that is selected in the editor's suggest widget.
    selected: Edit[str] | None = None


class AskNextEdit(_Tagged):
    id: int
    uri: str
    offset: int
    is_invoked: bool = False
    # The editor's errors, each with its range and its message.
    diagnostics: tuple[tuple[int, int, str], ...] = ()
    # Asks for all that is left of a rename that is certain.
    takes_all: bool = False


class Dismiss(_Tagged):
    """The ghost text in this document has gone without being taken."""

    uri: str


class DismissNextEdit(_Tagged):
    suggestion_id: str


class Cancel(_Tagged):
    id: int


class Accepted(_Tagged):
    suggestion_id: str
    # Otherwise the next edit shows how much was taken.
    is_whole: bool = True


class ChooseModel(_Tagged):
    name: str


class Download(_Tagged):
    """Pauses the model's download, or resumes it."""

    is_paused: bool


@dataclass(frozen=True)
class OfferedEdit:
    id: str
    edit: Edit[str]
    # The end of the edit's text that the cursor belongs before.
    closers: str = ""
    # Where a partial accept may stop: how many characters follow, and what takes their place.
    cuts: tuple[tuple[int, str], ...] = ()
    # The rest is for a next edit: its document, if that is another; a note on the edits that follow
    # it; and where in its text the user is to write something.
    uri: str = ""
    more: str = ""
    cursor: int | None = None


class Reply(_Tagged):
    id: int
    suggestions: tuple[OfferedEdit, ...] = ()
    silence: str | None = None
    # The text of each document that an edit names.
    texts: dict[str, str] = msgspec.field(default_factory=dict)


class Extended(_Tagged):
    """Asking again at the same place now gives more of the suggestion."""

    uri: str


class Imports(_Tagged):
    """Edits that an accepted suggestion needs. They hold while the document starts with `above`."""

    uri: str
    above: str
    edits: tuple[Edit[str], ...]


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


class Status(_Tagged):
    state: State
    model: str | None = None
    device: str | None = None
    # The current step of a slow load, such as a download, and its progress.
    step: str | None = None
    percent: int | None = None
    problem: str | None = None
    catalogue: tuple[str, ...] = ()
    offer: ModelOffer | None = None
    # Whether pauses are used less, to spare the battery.
    saves_power: bool = False

    def report(self) -> dict[str, Any]:
        return {name: msgspec.to_builtins(getattr(self, name)) for name in self.__struct_fields__}


_ToDaemon = Configure | Roots | Cells | ChooseModel | Download | Cancel | Accepted | DismissNextEdit
_AboutView = Cursor | Screen | Dismiss
_AboutDocument = Open | Change | Close | Indentation | MemberList | ReferenceList | _AboutView
Message = _ToDaemon | _AboutDocument | Ask | AskNextEdit | Reply | Status | Extended | Imports


def encode(message: Message) -> str:
    # Unlike msgspec's own encoder, `json` takes the lone surrogates that a path may hold.
    return json.dumps(msgspec.to_builtins(message))


def decode(text: str) -> Message:
    """Raises ValueError for anything but a message."""
    try:
        message: Message = msgspec.convert(json.loads(text), Message)
    except (RecursionError, msgspec.ValidationError) as error:
        raise ValueError("not a link message") from error
    return message


async def send_all(outbox: asyncio.Queue[Message], send: Callable[[str], Awaitable[None]]) -> None:
    """Send queued messages in order until the connection closes. The reading side handles that."""
    with contextlib.suppress(ConnectionError):
        while True:
            await send(encode(await outbox.get()))

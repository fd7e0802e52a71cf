"""Showing the daemon's status in the editor: load progress, and each problem or offer once."""

import textwrap
import uuid
from collections.abc import Callable

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from ghostfill.daemon.link.messages import (
    DOWNLOAD_PAUSED,
    LARGEST_DOCUMENT,
    ModelOffer,
    Reply,
    State,
    Status,
)
from ghostfill.daemon.link.reasons import explain

STATUS = "ghostfill/status"
# Neovim stops for a key press after a message that is wider than its screen.
_NEOVIM_WIDTH = 50
_LOADING = "Loading the model"


class Notices:
    def __init__(
        self,
        server: LanguageServer,
        choose_model: Callable[[str], None],
        *,
        is_neovim: bool,
        wants_status: bool,
    ) -> None:
        self._server = server
        self._choose_model = choose_model
        self._is_neovim = is_neovim
        self._is_terse = is_neovim and not wants_status
        self._wants_status = wants_status
        self._status = Status(State.UNLOADED)
        self._last_problem: str | None = None
        self._last_answer: dict[str, object] = {}
        self._too_large: set[str] = set()
        self._warned: set[str] = set()
        self._token: str | None = None
        self._has_begun = False
        # Called with the daemon's status, and with why the last answer was empty.
        self.on_status: Callable[[Status, str | None], None] = lambda *_: None
        self._silence: str | None = None

    def note_status(self, status: Status) -> None:
        self._status = status
        self._show_progress()
        if status.problem and status.problem not in (DOWNLOAD_PAUSED, self._last_problem):
            self._show_problem(status.problem)
        # Remember the problem through retries and restarts, so that it is not shown again.
        if status.problem or status.state is State.READY:
            self._last_problem = status.problem
        if status.offer and _is_first_time(status.offer):
            self._show_offer(status.offer)
        self._send_status()

    def note_reply(self, reply: Reply, latency_ms: float) -> None:
        if reply.silence != "superseded":
            self._silence = reply.silence
            self._last_answer = {
                "latencyMs": round(latency_ms),
                "silence": reply.silence,
                "explanation": reply.silence and explain(reply.silence),
            }
            self._send_status()

    def note_too_large(self, uri: str) -> None:
        if uri not in self._too_large:
            self._too_large.add(uri)
            self._show_problem(
                f"This file is too large for suggestions. The limit is {LARGEST_DOCUMENT:,} "
                f"characters, or less if other huge files are open."
            )

    def warn_once(self, problem: str) -> None:
        """`ghostfill status` does not know of it, so it is shown whole."""
        if problem not in self._warned:
            self._warned.add(problem)
            self._show_problem(problem, may_shorten=False)

    def _show_problem(self, problem: str, *, may_shorten: bool = True) -> None:
        warning = types.MessageType.Warning
        self._server.window_log_message(types.LogMessageParams(warning, problem))
        if self._is_terse and may_shorten:
            problem = textwrap.shorten(problem, _NEOVIM_WIDTH, placeholder="... ghostfill status")
        self._server.window_show_message(types.ShowMessageParams(warning, problem))

    def _show_offer(self, offer: ModelOffer) -> None:
        def on_answer(chosen: types.MessageActionItem | None) -> None:
            if chosen:
                self._choose_model(offer.name)

        window, info = self._server.client_capabilities.window, types.MessageType.Info
        # Neovim would stop for the answer, and take the keys that are being typed for it.
        if window and window.show_message and not self._is_neovim:
            actions = [types.MessageActionItem("Download and use it")]
            question = types.ShowMessageRequestParams(info, f"The model {offer.summary}", actions)
            self._server.window_show_message_request(question, on_answer)
        else:
            terse = f"Try {offer.name} ({offer.megabytes:,} MB): ghostfill status"
            message = terse if self._is_neovim else offer.advice
            self._server.window_show_message(types.ShowMessageParams(info, message))

    def _send_status(self) -> None:
        self.on_status(self._status, self._silence)
        if self._wants_status:
            self._server.protocol.notify(STATUS, self._status.report() | self._last_answer)

    def _show_progress(self) -> None:
        window = self._server.client_capabilities.window
        if not (window and window.work_done_progress):
            return
        progress, status = self._server.work_done_progress, self._status
        if self._token is None:
            if status.state is State.LOADING:
                self._token = uuid.uuid4().hex
                progress.create(self._token, self._begin_progress)
        elif self._has_begun and status.state is State.LOADING:
            step = status.step or _LOADING
            report = types.WorkDoneProgressReport(message=step, percentage=status.percent)
            progress.report(self._token, report)
        elif self._has_begun:
            progress.end(self._token, types.WorkDoneProgressEnd())
            self._token, self._has_begun = None, False

    def _begin_progress(self, *_: object) -> None:
        assert self._token is not None
        begin = types.WorkDoneProgressBegin("Ghostfill", message=_LOADING, percentage=0)
        self._server.work_done_progress.begin(self._token, begin)
        self._has_begun = True
        self._show_progress()


def _is_first_time(offer: ModelOffer) -> bool:
    """An offer is shown once on each machine. After that, only `status` shows it."""
    # Slow to import, and the connection has done so by now.
    from ghostfill.daemon.link.runtime import RuntimeFiles

    try:
        (RuntimeFiles().folder / f"offered-{offer.name}").touch(exist_ok=False)
    except OSError:
        return False
    return True

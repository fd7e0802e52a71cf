"""Load shedding: rejecting a request when too many are in flight."""

from collections.abc import Collection, Hashable

from ghostfill.daemon.config import limits
from ghostfill.daemon.service.switches import AnyRequest, Declined
from ghostfill.engine.core.completion import Completion, FinishReason, silent
from ghostfill.engine.core.request import CompletionRequest


def refuse_overload(running: Collection[AnyRequest], new: AnyRequest) -> Completion | None:
    """Return a refusal if over a limit, after cancelling requests that newer ones supersede."""
    if len(running) < limits.REQUESTS_OF_ONE_CALLER:
        return None
    newest: dict[Hashable, AnyRequest] = {}
    for each in (*running, new):
        # Work that is started early has no client waiting for it.
        is_early = isinstance(each, CompletionRequest) and each.cancellation.is_background
        if not (each.cancellation.reason or is_early):
            key: Hashable = object()
            if isinstance(each, CompletionRequest) and each.client.supersedes:
                key = each.document
            if key in newest and newest[key].cancellation is not each.cancellation:
                newest[key].cancellation.cancel(FinishReason.SUPERSEDED)
            newest[key] = each
    own = sum(each.caller == new.caller for each in newest.values())
    if own > limits.REQUESTS_OF_ONE_CALLER:
        return silent(Declined.TOO_MANY, f"{own - 1} of your requests are under way already.")
    if len(newest) > limits.REQUESTS:
        return silent(Declined.OVERLOADED, f"{limits.REQUESTS} requests are under way already.")
    return None

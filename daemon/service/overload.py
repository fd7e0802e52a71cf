"""Turning a request away when too many are under way."""

from collections.abc import Collection, Hashable

from ghostfill.daemon.config import limits
from ghostfill.daemon.service.switches import Declined
from ghostfill.engine.core.generator import CancellationToken
from ghostfill.engine.core.request import (
    Completion,
    CompletionRequest,
    FinishReason,
    Request,
    silent,
)


def refuse_overload(
    running: Collection[tuple[Request, CancellationToken]], new: Request
) -> Completion | None:
    """Older requests for a document are dropped first, even those that still wait for a model."""
    if len(running) < limits.REQUESTS_OF_ONE_CALLER:
        return None
    newest: dict[Hashable, tuple[Request, CancellationToken]] = {}
    for request, cancellation in (*running, (new, CancellationToken())):
        if not (cancellation.reason or cancellation.is_background):
            document = isinstance(request, CompletionRequest) and request.document
            key = (request.caller, document) if document else object()
            if key in newest and newest[key][1] is not cancellation:
                newest[key][1].cancel(FinishReason.SUPERSEDED)
            newest[key] = request, cancellation
    own = sum(request.caller == new.caller for request, _ in newest.values())
    if own > limits.REQUESTS_OF_ONE_CALLER:
        return silent(Declined.TOO_MANY, f"{own - 1} of your requests are under way already.")
    if len(newest) > limits.REQUESTS:
        return silent(Declined.OVERLOADED, f"{limits.REQUESTS} requests are under way already.")
    return None

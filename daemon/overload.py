"""Turning a request away when too many are under way."""

from collections.abc import Collection, Hashable

from ghostfill.daemon import limits
from ghostfill.daemon.switches import Declined
from ghostfill.engine.generator import Interest
from ghostfill.engine.request import Completion, CompletionRequest, Halt, Request, silent


def refuse_overload(
    running: Collection[tuple[Request, Interest]], new: Request
) -> Completion | None:
    """Older requests for a document are dropped first, even those that still wait for a model."""
    if len(running) < limits.REQUESTS_OF_ONE_CALLER:
        return None
    newest: dict[Hashable, tuple[Request, Interest]] = {}
    for request, interest in (*running, (new, Interest())):
        if not (interest.reason or interest.is_background):
            document = isinstance(request, CompletionRequest) and request.document
            key = (request.caller, document) if document else object()
            if key in newest and newest[key][1] is not interest:
                newest[key][1].cancel(Halt.SUPERSEDED)
            newest[key] = request, interest
    own = sum(request.caller == new.caller for request, _ in newest.values())
    if own > limits.REQUESTS_OF_ONE_CALLER:
        return silent(Declined.TOO_MANY, f"{own - 1} of your requests are under way already.")
    if len(newest) > limits.REQUESTS:
        return silent(Declined.OVERLOADED, f"{limits.REQUESTS} requests are under way already.")
    return None

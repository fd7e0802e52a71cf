"""What the page asks for."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

_Time = Annotated[int, Meta(ge=0, le=10**13)]


class Query(Struct):
    days: Literal[1, 7, 30, 90] = 7
    # Where the charts' periods start. The browser gives them, since it knows the local time.
    starts: Annotated[tuple[_Time, ...], Meta(max_length=100)] = ()
    # Whether the page shows this period already. If not, its start is exact.
    is_update: bool = False
    # Filters, which apply to the rows alone.
    kind: Literal["all", "shown", "steered", "next_edit"] = "all"
    search: str = ""
    language: str = ""
    file: str = ""
    reason: str = ""
    outcome: str = ""
    model: str = ""
    user: str = ""
    source: str = ""
    # The list reaches down to the row with this id, and `more` rows further.
    until: str = ""
    more: Annotated[int, Meta(ge=0, le=1000)] = 100
    # These rows come with their records, and are listed even if they lie further down.
    open: tuple[str, ...] = ()
    # Of the last reply to this same query. Nothing is sent if the log has not changed since.
    version: str = ""

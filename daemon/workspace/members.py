"""The members of the variables and modules near a cursor, to have them ready at a dot."""

import re
from itertools import islice

from ghostfill.daemon.workspace.index import Index
from ghostfill.daemon.workspace.signatures import Signatures
from ghostfill.daemon.workspace.surroundings import Surroundings

_NEAR_LINES = 20
_MOST_RECEIVERS = 12
_MOST_MEMBERS = 100
# A name that has had a dot after it, or is being given a value or a type.
_RECEIVER = re.compile(rb"(?<![\w.])([A-Za-z_]\w*)(?=\.|:| :?= | \*?[A-Z]|$)")


def members_nearby(index: Index, here: Surroundings) -> dict[bytes, tuple[bytes, ...]]:
    lines = (here.line, *here.lines_above[:_NEAR_LINES])
    near = (name for line in lines for name in reversed(_RECEIVER.findall(line[:200])))
    signatures = Signatures(index, here)
    found = {
        name: tuple(each.name.encode() for _, each in signatures.members_of(name)[:_MOST_MEMBERS])
        for name in islice(dict.fromkeys(near), _MOST_RECEIVERS)
    }
    return {receiver: names for receiver, names in found.items() if names}

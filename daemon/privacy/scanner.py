"""Finding API tokens with Kingfisher, which keeps the formats of some hundred issuers."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner


def tokens_in(text: str) -> set[str]:
    """It works offline. The first call loads the rules, which takes a moment and 50 MB."""
    findings = _scanner().scan(text.encode(errors="replace"))
    return {each.secret for each in findings if each.visible}


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)

"""What is left of an offered edit while the user types along it."""

from collections.abc import Iterable

from ghostfill.grammars.text.edit import Edit, shared_start
from ghostfill.grammars.text.utf8 import is_only_closers


def remainder(offer: Edit[str], typed: str, following: str) -> Edit[str] | None:
    """With `typed`, the cursor and `following` in place of the old text. None if they differ."""
    # The editor may have auto-closed brackets that the user has typed.
    is_replaceable = offer.old.endswith(following) or is_only_closers(following.encode())
    if not (offer.new.startswith(typed) and is_replaceable):
        return None
    return Edit(offer.start + len(typed), following, offer.new[len(typed) :])


def remainder_in(
    text: str, original: str, offer: Edit[str], closers: Iterable[str] = ()
) -> Edit[str] | None:
    """The offer was made for `original`. A partial accept may have added any of `closers`."""
    before, after = original[: offer.start], original[offer.end :]
    if len(text) < len(before + after) or not (text.startswith(before) and text.endswith(after)):
        return None
    written = text[len(before) : len(text) - len(after)]
    count = shared_start(written, offer.new)
    for each in sorted(closers, key=len, reverse=True) if count < len(offer.new) else ():
        if written.endswith(each) and offer.new.startswith(typed := written.removesuffix(each)):
            return Edit(offer.start + len(typed), each, offer.new[len(typed) :])
    # Only the old text is there, or a part of it, so the whole new word is still shown.
    if count < len(written) and offer.old.startswith(written):
        return Edit(offer.start, written, offer.new)
    return remainder(offer, written[:count], written[count:])

"""The filter for `log_code = "masked"`: code keeps its names, operators and layout."""

import contextlib
import re
from functools import cached_property, lru_cache

from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.filters import TextFilter
from ghostfill.daemon.privacy.redaction import secret_spans
from ghostfill.daemon.privacy.scanner import tokens_in
from ghostfill.daemon.privacy.unquoted import NAME, UnquotedWords, fragments_of
from ghostfill.engine.model.fim import FAMILIES
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.masking.blocks import MASK, hide, hide_spans
from ghostfill.grammars.masking.literals import Doubt, DoubtError, mask_literals
from ghostfill.grammars.masking.starts import starts_in_code
from ghostfill.grammars.parsing.trees import is_keyword
from ghostfill.grammars.text.newlines import normalised, normalised_sides

MASKED = "masked"
_SPELLINGS = (each for e in FAMILIES for each in (*e.markers, e.repository, e.file) if each)
_MARKERS = {each.removeprefix("▁") for each in _SPELLINGS}
_MARKER = re.compile(f"({'|'.join(map(re.escape, sorted(_MARKERS)))})")
_PUNCTUATION = re.compile(r"[()\[\]{},]")
_LEFT_OUT = MASK * 3
_LEFT_OUT_LINES = re.compile(rf"(?m)^[ \t]*{_LEFT_OUT}(?:\s+{_LEFT_OUT})+$")
# The constraint refuses tokens for their brackets and quotes.
_NO_DELIMITER = re.compile(r"[^\s()\[\]{}\"'`,;]")


class MaskedText(TextFilter):
    def __init__(self, source: CursorText, unquoted: UnquotedWords) -> None:
        """Raises `DoubtError` if none of the source is known to be code."""
        super().__init__(MASKED)
        self._source, self._unquoted = source, unquoted
        self._language = source.file.language
        self._prefix, self._suffix = source.prefix, source.suffix
        self._text, self._cursor = self._prefix + self._suffix, len(self._prefix)
        self._masked = self._mask(self._text, self._cursor)
        if not source.is_whole_file and not starts_in_code(
            self._language, self._text, self._masked, self._cursor
        ):
            raise DoubtError(Doubt.UNKNOWN_START)
        unquoted.follow(self._text, self._masked)

    def sides(self, prefix: str, suffix: str) -> tuple[str, str]:
        # An old record may have other line ends.
        above, below = map(len, normalised_sides(prefix, suffix)[:2])
        shown = self._shown(self._masked, self._cursor - above, self._cursor + below)
        return shown[:above], shown[above:]

    def insertion(self, text: str, replaces: int | None = None) -> str:
        inserted, cursor = normalised(text), self._cursor
        end = cursor + len(inserted)
        if self._suffix.startswith(inserted):
            return self._shown(self._masked, cursor, end)
        following = "" if replaces is None else self._suffix[replaces:]
        try:
            masked = self._mask(self._prefix + inserted + following, end)
        except DoubtError:
            return hide(text)
        # The inserted text may finish a name.
        start = masked.rfind("\n", 0, cursor) + 1
        line = NAME.sub(self._unless_repeated, self._shown(masked, start, end))
        return line[cursor - start :]

    def prompt(self, text: str) -> str:
        """Keeps only the prompt's markers, and its lines that come from this file."""
        cursor = self._cursor
        start, end = max(cursor - len(text), 0), cursor + len(text)
        own, shown = self._text[start:end], self._shown(self._masked, start, end)
        known = {"": ""}
        for part in (slice(cursor - start), slice(cursor - start, None), slice(None)):
            lines = zip(own[part].split("\n"), shown[part].split("\n"), strict=True)
            known |= {line.strip(): masked.strip() for line, masked in lines}

        def lines_of(part: str) -> str:
            kept = (e.replace(e.strip(), known.get(e.strip(), _LEFT_OUT)) for e in part.split("\n"))
            return _LEFT_OUT_LINES.sub(_LEFT_OUT, "\n".join(kept))

        return "".join(e if e in _MARKERS else lines_of(e) for e in _MARKER.split(text))

    def rejected(self, tokens: list[str], generated: str) -> list[str]:
        return [_NO_DELIMITER.sub(MASK, each) for each in tokens]

    def _mask(self, text: str, cursor: int) -> str:
        return mask_literals(self._language, text, cursor, is_whole_file=self._source.is_whole_file)

    def _shown(self, masked: str, start: int, end: int) -> str:
        """A part of a masked text, less any secret among its names. Whole lines are searched."""
        top, bottom = masked.rfind("\n", 0, start) + 1, masked.find("\n", end)
        lines = self._unquoted.hide_in(masked[top : bottom if bottom >= 0 else None])
        shown = "\n\n".join(map(_without_secrets, lines.split("\n\n")))
        return shown[start - top : end - top]

    def _unless_repeated(self, found: re.Match[str]) -> str:
        """The model has read the literals, and may write a part of one as a name."""
        name = found[0]
        is_repeated = any(
            any(each in word for word in self._unquoted.words)
            or (
                each not in self._masked
                and (each in self._text or self._is_private_in_context(each))
            )
            for each in fragments_of(name)
        )
        return hide(name) if is_repeated and not is_keyword(self._language, name) else name

    def _is_private_in_context(self, fragment: str) -> bool:
        is_there = any(fragment in each.text for each in self._source.snippets)
        is_there = is_there or self._source.related.has(fragment.encode())
        return is_there and fragment not in self._code_in_context

    @cached_property
    def _code_in_context(self) -> str:
        parts = []
        for each in self._source.snippets:
            language, text = detect_language(None, each.path), each.text
            with contextlib.suppress(DoubtError):
                parts.append(mask_literals(language, text, 0, is_whole_file=False))
        return "\n".join(parts)


@lru_cache(maxsize=1024)
def _without_secrets(paragraph: str) -> str:
    # Some formats of token must end at a space or a quote.
    tokens = tokens_in(_PUNCTUATION.sub(" ", paragraph))
    return hide_spans(paragraph, secret_spans(paragraph, tokens))

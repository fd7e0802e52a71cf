"""The filter for `log_code = true`: whole text, less what looks like a secret."""

import re
from collections import deque

from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.filters import TextFilter
from ghostfill.daemon.events.records import PREFIX_CHARACTERS, SUFFIX_CHARACTERS
from ghostfill.daemon.privacy.redaction import REDACTED, is_config_format, redact, redact_together
from ghostfill.daemon.privacy.scanner import tokens_in

# How much text beside an insertion is searched with it, such as for a name like `password`.
_BESIDE = 300
_BEFORE_SENTENCE = re.compile(r"(?<=\w)(?=: [A-Z][a-z]+ [a-z]+\b)")


class RedactedText(TextFilter):
    def __init__(self, source: CursorText, others: list[str], recent: deque[str]) -> None:
        """`others` are the record's further texts. `recent` has the secrets of earlier cursors."""
        super().__init__()
        prefix, suffix = source.prefix[-PREFIX_CHARACTERS:], source.suffix[:SUFFIX_CHARACTERS]
        self._lead, self._following = prefix[-_BESIDE:], suffix[:_BESIDE]
        self._is_config = is_config_format(source.file.language_id, source.file.path)
        bodies = [each.text for each in source.snippets]
        texts = [prefix + suffix, *(self._lead + each for each in others), *bodies]
        self._known = tokens_in("\n".join(texts)) | set(recent)
        for each in source.snippets:
            is_config = is_config_format(None, each.path)
            self._known |= redact_together([each.text], is_config=is_config)[1]
        self._line = self._lead.rpartition("\n")[2]
        self._redacted_line = self._redacted(prefix, suffix)[0].rpartition("\n")[2]
        # The next edit may take away what shows that this is a secret, such as an address's `@`.
        line = self._line + self._following.partition("\n")[0]
        recent.extend(each for each in self._known if each in line and each not in recent)

    @property
    def names_snippets(self) -> bool:
        return True

    def sides(self, prefix: str, suffix: str) -> tuple[str, str]:
        before, after = self._redacted(prefix, suffix)
        return before, after

    def insertion(self, text: str, replaces: int | None = None) -> str:
        following = (
            self._following.removeprefix(text) if replaces is None else self._following[replaces:]
        )
        return self._redacted(self._lead, text, following)[1]

    def prompt(self, text: str) -> str:
        """A prompt lacks the rest of the cursor's line, which may be what reveals a secret."""
        is_judged = REDACTED in self._redacted_line and self._line.strip()
        return self.unknown(text.replace(self._line, self._redacted_line) if is_judged else text)

    def snippet(self, text: str) -> str:
        return self.unknown(text)

    def rejected(self, tokens: list[str], generated: str) -> list[str]:
        return list(map(self.unknown, tokens)) if self.insertion(generated) == generated else []

    def error(self, text: str) -> str:
        """A field such as `max_tokens` before a validator's sentence names no secret."""
        return "".join(map(self.unknown, _BEFORE_SENTENCE.split(text)))

    def unknown(self, text: str) -> str:
        return redact(text, self._known, is_config=self._is_config)

    def _redacted(self, *parts: str) -> list[str]:
        cleaned, found = redact_together(parts, self._known, is_config=self._is_config)
        self._known |= found
        return cleaned

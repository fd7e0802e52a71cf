"""The one way by which text enters a record. A field that has no rule here keeps no text."""

import contextlib
from collections import deque
from functools import lru_cache
from typing import Any

from cachetools import LRUCache

from ghostfill.daemon.config.retention import LogCode
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.filters import TextFilter
from ghostfill.daemon.events.masked import MaskedText
from ghostfill.daemon.events.redacted import RedactedText
from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.daemon.privacy.redaction import redact
from ghostfill.daemon.privacy.unquoted import UnquotedWords
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.masking.literals import DoubtError
from ghostfill.grammars.text.newlines import normalised, normalised_sides

# These name things, and hold none of a file's text.
_LABELS = frozenset(
    [
        "completion_id",
        "view_id",
        "language",
        "filepath",
        "user_agent",
        "protocol",
        "model",
        "device",
        "trigger",
        "stop",
        "silence",
        "reason",
        "constraint",
        "source",
        "kind",
        "masking",
    ]
)
_TEXTS = ("prompt", "generated", "written")
_REMEMBERED_COMPLETIONS, _DOCUMENTS, _USERS, _RECENT_SECRETS = 512, 64, 256, 64
# A shorter prefix was not cut to fit its record.
_UNCUT_PREFIX = 4000

Fields = dict[str, Any]


class Scrubber:
    """Takes one log's events in order. Tabby's lack most of our fields."""

    def __init__(self, secret_files: frozenset[str] = frozenset()) -> None:
        self._secret_files = secret_files
        self._logged = LRUCache[str | None, CursorText](_REMEMBERED_COMPLETIONS)
        self._unquoted = LRUCache[int | str, UnquotedWords](_DOCUMENTS)
        self._recent = LRUCache[str | None, deque[str]](_USERS)

    def scrub(self, record: Fields, log_code: LogCode, source: CursorText | None = None) -> Fields:
        """`source` has the whole text around the cursor. Without it, the record's own must do."""
        events = {}
        for kind, fields in record["event"].items():
            around = source or self._as_logged(fields)
            if (context := self._allowed(fields.get("context", []))) != fields.get("context", []):
                fields = fields | {"context": context, "prompt": ""}
            texts = self._filter_for(fields, around, log_code, record.get("user"))
            marked = {"masking": texts.masking} if texts.masking else {}
            events[kind] = {name: _field(name, fields, texts) for name in fields} | marked
        return record | {"event": events}

    def note_text(self, source: CursorText) -> None:
        """A state of a document that no record is about."""
        if self._unquoted_in(source).text != source.prefix + source.suffix:
            with contextlib.suppress(DoubtError):
                MaskedText(source, self._unquoted_in(source))

    def _filter_for(
        self, fields: Fields, source: CursorText, log_code: LogCode, user: str | None
    ) -> TextFilter:
        texts = [fields.get(name) or "" for name in _TEXTS]
        texts += (each["text"] for each in fields.get("choices", ()))
        has_text = any(texts) or fields.get("context") or source.prefix or source.suffix
        is_secret = is_secret_file(source.file.path, source.file.language_id, self._secret_files)
        if log_code is False or is_secret:
            return TextFilter()
        # Masked text would not be read as the text was, and needs no second masking.
        if log_code is True or "masking" in fields:
            recent = self._recent.setdefault(user, deque(maxlen=_RECENT_SECRETS))
            return RedactedText(source, texts, recent)
        if not (has_text and ("choices" in fields or fields.get("written"))):
            return TextFilter()
        try:
            return MaskedText(source, self._unquoted_in(source))
        except DoubtError as error:
            return TextFilter(error.doubt)

    def _unquoted_in(self, source: CursorText) -> UnquotedWords:
        return self._unquoted.setdefault(source.document, UnquotedWords())

    def _allowed(self, context: list[Fields]) -> list[Fields]:
        return [e for e in context if not is_secret_file(e["filepath"], None, self._secret_files)]

    def _as_logged(self, fields: Fields) -> CursorText:
        """The text around the cursor, as far as the event or its completion holds it."""
        if "choices" not in fields:
            return self._logged.get(fields.get("completion_id")) or CursorText()
        segments = fields.get("segments") or {}
        prefix, suffix, _ = normalised_sides(*(segments.get(e) or "" for e in ("prefix", "suffix")))
        path, completion_id = segments.get("filepath"), fields.get("completion_id")
        is_from_editor = fields.get("protocol") in ("lsp", "cli") or "source" in fields
        context = fields.get("context", ())
        source = self._logged[completion_id] = CursorText(
            FileIdentity.of(fields.get("language"), path, prefix),
            prefix,
            suffix,
            # A file's records are versions of one document.
            document=path or completion_id or "",
            is_whole_file=is_from_editor and len(prefix) < _UNCUT_PREFIX,
            snippets=tuple(Snippet(e["filepath"], normalised(e["body"])) for e in context),
        )
        return source


def _field(name: str, fields: Fields, texts: TextFilter) -> Any:
    value = fields[name]
    match name if value else None:
        case "prompt":
            value = texts.prompt(value)
        case "generated" | "written":
            value = texts.insertion(value)
        case "rejected":
            return list(map(_encodable, texts.rejected(list(value), fields.get("generated") or "")))
        case "error":
            # An upstream's reply is never quoted.
            value = redact(value) if fields.get("stop") == "upstream_failed" else texts.error(value)
        case "segments":
            sides = texts.sides(value.get("prefix") or "", value.get("suffix") or "")
            kept = {
                e: text for e, text in zip(("prefix", "suffix"), sides, strict=True) if value.get(e)
            }
            return _parts(value, texts, kept)
        case "choices":
            replaces = fields.get("replaces") or 0
            return [_parts(e, texts, {"text": texts.insertion(e["text"], replaces)}) for e in value]
        case "context":
            return [_snippet(each, texts) for each in value if texts.names_snippets]
        case _:
            return _other(name, value, texts)
    return _encodable(value)


def _snippet(snippet: Fields, texts: TextFilter) -> Fields:
    body = texts.snippet(snippet["body"])
    size = {"characters": len(snippet["body"])} if snippet["body"] and not body else {}
    return size | _parts(snippet, texts, {"body": body})


def _parts(fields: Fields, texts: TextFilter, filtered: Fields) -> Fields:
    return {
        name: _encodable(filtered[name]) if name in filtered else _other(name, value, texts)
        for name, value in fields.items()
    }


def _other(name: str, value: Any, texts: TextFilter) -> Any:
    if isinstance(value, str):
        return _encodable(_label(value) if name in _LABELS else texts.unknown(value))
    if isinstance(value, dict):
        return _parts(value, texts, {})
    if isinstance(value, list | tuple):
        return [_other(name, each, texts) for each in value]
    return value


_label = lru_cache(maxsize=256)(redact)


def _encodable(value: Any) -> Any:
    """Headers and file names may hold lone surrogates, which JSON cannot."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value

"""Taking secrets, or all code, out of events."""

import re
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from cachetools import LRUCache

from ghostfill.daemon.privacy.redaction import redact, redact_together
from ghostfill.daemon.privacy.scanner import tokens_in
from ghostfill.daemon.privacy.secret_files import is_secret_file

_CODE_FIELDS = {"prompt": "", "generated": "", "rejected": [], "context": [], "written": ""}
_TEXT_FIELDS = (*_CODE_FIELDS, "segments", "choices", "error")
# How much preceding text is scanned, to catch a value that follows a name like `password`.
_LEAD = 300
_REMEMBERED_COMPLETIONS = 512
# Language ids and file extensions of the formats in which a value needs no quotes.
_CONFIG_FORMAT = re.compile(
    "ya?ml|toml|(?:dos)?ini|cfg|co?nf|(?:git)?config|j?properties|env|docker(?:file|compose)"
    "|make(?:file)?|mk|systemd|service|(?:ba|z|fi)?sh|shell(?:script)?|bat|dosbatch|markdown|md"
    "|http|txt"
)
_NO_LANGUAGE = ("", "unknown", "plaintext", "text")

Fields = dict[str, Any]


@dataclass(frozen=True)
class _Place:
    """What a completion tells about the text in the events that follow it."""

    lead: str = ""
    is_config: bool = False
    is_secret: bool = False
    secrets: set[str] = field(default_factory=set)


class Scrubber:
    """Takes one log's events in order. Tabby's lack most of our fields."""

    def __init__(self, secret_files: frozenset[str] = frozenset()) -> None:
        self._secret_files = secret_files
        self._places = LRUCache[str | None, _Place](_REMEMBERED_COMPLETIONS)

    def scrub(self, record: Fields, *, keeps_code: bool) -> Fields:
        event = {
            kind: self._event(dict(each), keeps_code) for kind, each in record["event"].items()
        }
        user = {"user": redact(record["user"])} if record.get("user") else {}
        return record | user | {"event": event}

    def _event(self, fields: Fields, keeps_code: bool) -> Fields:
        place = self._places.get(fields.get("completion_id"), _Place())
        # The text before `written` is given only to be scanned.
        lead = fields.pop("lead", place.lead)
        if "choices" in fields and keeps_code:
            place = self._places[fields.get("completion_id")] = self._completion(fields)
        if place.is_secret or not keeps_code:
            fields = _without_code(fields)
        elif written := fields.get("written"):
            known = place.secrets | tokens_in(lead + written)
            parts, _ = redact_together([lead, written], known, is_config=place.is_config)
            fields["written"] = parts[1]
        return {
            name: _cleaned(value, place if name in _TEXT_FIELDS else _Place())
            for name, value in fields.items()
        }

    def _completion(self, fields: Fields) -> _Place:
        """Redact, in place, what can only be judged beside the text on each side of the cursor."""
        segments, language = fields.get("segments") or {}, fields.get("language")
        path, context = segments.get("filepath"), fields.get("context", [])
        if is_secret_file(path, language, self._secret_files):
            return _Place(is_secret=True)
        kept = [e for e in context if not is_secret_file(e["filepath"], None, self._secret_files)]
        if kept != context:
            fields |= {"context": kept, "prompt": ""}
        sides = [segments.get("prefix") or "", segments.get("suffix") or ""]
        lead, is_config = sides[0][-_LEAD:], _is_config(language, path)
        generated = fields.get("generated", "")
        others = [fields.get("prompt") or "", lead + generated, *(each["body"] for each in kept)]
        known = tokens_in("\n".join(["".join(sides), *others]))
        for each in kept:
            known |= redact_together([each["body"]], is_config=_is_config("", each["filepath"]))[1]

        def redacted(before: str, after: str) -> list[str]:
            parts, found = redact_together([before, after], known, is_config=is_config)
            known.update(found)
            return parts

        pairs = zip(("prefix", "suffix"), redacted(*sides), strict=True)
        if segments:
            fields["segments"] = segments | {name: text for name, text in pairs if text}
        if generated != (shown := redacted(lead, generated)[1]):
            fields |= {"generated": shown, "rejected": []}
        fields["choices"] = [e | {"text": redacted(lead, e["text"])[1]} for e in fields["choices"]]
        return _Place(lead, is_config, secrets=known)


def _is_config(language: str | None, path: str | None) -> bool:
    extension = PureWindowsPath(path or "").suffix[1:].lower()
    # Neovim calls a Compose file `yaml.docker-compose`.
    named = (language or "").lower().partition(".")[0]
    is_named = any(map(_CONFIG_FORMAT.fullmatch, (named, extension)))
    return is_named or (named in _NO_LANGUAGE and not extension)


def _without_code(fields: Fields) -> Fields:
    emptied = fields | {name: empty for name, empty in _CODE_FIELDS.items() if name in fields}
    if segments := fields.get("segments"):
        path = {name: value for name, value in segments.items() if name == "filepath"}
        emptied["segments"] = {"prefix": "", "suffix": ""} | path
    if "choices" in fields:
        emptied["choices"] = [each | {"text": ""} for each in fields["choices"]]
    return emptied


def _cleaned(value: Any, place: _Place) -> Any:
    if isinstance(value, str):
        # Headers and file names may hold lone surrogates, which JSON cannot.
        text = value.encode(errors="replace").decode()
        return redact(text, place.secrets, is_config=place.is_config)
    if isinstance(value, dict):
        return {name: _cleaned(each, place) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(each, place) for each in value]
    return value

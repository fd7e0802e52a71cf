"""Taking secrets, or all code, out of an event before it is written."""

from typing import Any

from ghostfill.daemon.config.privacy import redact, redact_together

_CODE_FIELDS = {"prompt": "", "generated": "", "rejected": [], "context": [], "written": ""}
# How much preceding text is scanned, to catch a value that follows a name like `password`.
_LEAD = 300


def scrub(fields: dict[str, Any], *, keeps_code: bool) -> dict[str, Any]:
    """Redact one event. Its `lead` field, the text before `written`, is used and then dropped."""
    lead = fields.get("lead", "")
    fields = {name: value for name, value in fields.items() if name != "lead"}
    if not keeps_code:
        fields = _without_code(fields)
    elif "written" in fields:
        fields["written"] = redact_together([lead, fields["written"]])[0][1]
    if "segments" not in fields:
        return {name: _clean(value, set()) for name, value in fields.items()}

    segments, (choice,) = fields["segments"], fields["choices"]
    (prefix, suffix), known = redact_together([segments["prefix"], segments["suffix"]])
    known |= {each for text in fields["context"] for each in redact_together([text["body"]])[1]}
    lead = segments["prefix"][-_LEAD:]
    (_, generated), written = redact_together([lead, fields["generated"]])
    fields |= {
        "segments": segments | {"prefix": prefix, "suffix": suffix},
        "generated": generated,
        "choices": [choice | {"text": redact_together([lead, choice["text"]])[0][1]}],
        "rejected": [] if generated != fields["generated"] else fields["rejected"],
    }
    return {name: _clean(value, known | written) for name, value in fields.items()}


def _without_code(fields: dict[str, Any]) -> dict[str, Any]:
    emptied = fields | {name: empty for name, empty in _CODE_FIELDS.items() if name in fields}
    if "segments" in fields:
        emptied["segments"] = fields["segments"] | {"prefix": "", "suffix": ""}
        emptied["choices"] = [{"index": 0, "text": ""}]
    return emptied


def _clean(value: Any, known: set[str]) -> Any:
    if isinstance(value, str):
        # Headers and file names may hold lone surrogates, which JSON cannot.
        return redact(value.encode(errors="replace").decode(), known)
    if isinstance(value, dict):
        return {name: _clean(each, known) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_clean(each, known) for each in value]
    return value

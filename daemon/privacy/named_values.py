"""Finding the values that are given to names such as `DB_PASSWORD` or `Authorization`."""

import re
from functools import lru_cache

Span = tuple[int, int]

_HINT = re.compile(r"(?i)pass|pw|secret|token|cred|key|auth|cookie|sig")
_NAME = re.compile(r"[A-Za-z_][\w-]*+")
_LONGEST_NAME = 80
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# The next three match a name's words, in lower case with spaces between them.
_SECRET = re.compile(
    r"pass(?:wo?r?d|phrase|code)|secret|\b(?:pwd?|credentials?|creds|authorization|cookie)\b"
    r"|\b\w+token\b|\w (?:token|pass|auth)\b|(?:api|access|account|app|auth|client|crypt\w*|hmac"
    r"|jwt|licen[cs]e|master|private|service|session|shared|signing|subscription) ?key"
)
# Lexers and compilers use these too, for values that are plain words.
_AMBIGUOUS = re.compile(r"\b(?:tokens?|pass|auth)\b")
_ABOUT_A_SECRET = re.compile(
    r" (?:url|uri|endpoint|path|file|dir|name|field|label|type|kind|prefix|length|len|size|count"
    r"|ttl|timeout|age|domain|error|message|msg|pattern|regex|re|env|var|class|id|required)$"
)
_ONLY_IN_A_QUERY = ("key", "sig", "signature")

_QUOTED = (
    r"[bfruLR@]{0,2}(?P<quote>\\?[\"'`])(?:(?P=quote){2})?(?![\s,;)\]+])"
    r"(?P<value>(?:(?!(?P=quote))(?:\\.|.)){1,4000})"
)
_CLOSE = r"(?:\\?[\"'`]\]?)?"
_TYPE = r"(?:\??:[^=,;()\"`\n]{1,40}| +(?:string|As String)|\[\w{0,20}\])?"
_EQUALS = r"[ \t]*+(?:[:?|]{1,2}=|=>|[!=]={1,2}|[:=])"
_CONVERSION = r"(?:(?![\w.]{0,40}get)[\w.:\[\]]{0,40}(?i:str|string|bytes?|from|secret|some)\()?"
# What stands before a name, and what then leads to its value.
_FORMS = tuple(
    (re.compile(rf"(?:{before})\Z"), re.compile(after))
    for before, after in (
        ("", rf"{_CLOSE}{_TYPE}{_EQUALS}\s{{0,80}}{_CONVERSION}{_QUOTED}"),
        # A header that is set, or a variable's default.
        (r"\(\s*[\"'`]", rf"[\"'`],\s{{0,80}}(?:\w{{1,10}} ?= ?)?{_QUOTED}"),
        ("", rf"{_CLOSE}\)? *(?:\|\||\?\?|\?:|or|\.unwrap_or\w*\((?:\|_?\| )?) *{_QUOTED}"),
        (r"\$\{", r":?[-=]?(?<![\w{])(?P<value>[^\s}]{1,200})"),
        (r"\bdefine[ \t]+|(?i:with) ", rf"[ \t]+{_QUOTED}"),
        # A setter. A call about a cookie starts with its name.
        (r"\.", rf"(?<!ookie)\({_QUOTED}"),
        (r"<", r">(?P<value>[^<\n]{1,4000})</"),
        # The same while it is typed. After a name, `<` starts a type's argument.
        (r"(?<![\w:])<", r">(?P<value>[^<\s][^<\n]{0,4000})"),
        (
            r"(?:key|name)(?:=\"|: \"?)",
            r"\"?\s{1,80}value(?:=|: )[\"']?(?P<value>[^\"'\n]{1,999})",
        ),
        # A query, a connection string, a command's option or a variable before a command.
        (r"[?&;]|--|-D|export |-e ", r"=(?P<value>[^\s&;\"'`]{1,4000})"),
        (r"--|ENV ", r"[ \t]+[\"']?(?!-)(?P<value>[^\s\"']{1,4000})"),
    )
)
_LOOKBEHIND = 24
# A value ends where a comment starts, or one of the markers in a prompt.
_BARE = re.compile(
    r"[\"']?[ \t]*+(?:[:?]?=|:(?=[ \t]))[ \t]*+(?:[|>][+-]?\s{1,80})?(?![\"'#])"
    r"(?P<value>(?:(?!<\|| #)[^\r\n]){1,4000})"
)
# In code, a value without quotes is usually an expression. These are not.
_HEADER_VALUE = re.compile(r"(?:[A-Za-z][\w-]*+ +(?![|&=?(+*{$%])|[\w-]++=)[^\"'`\\]+")
_HEADER = re.compile(r"(?i)authorization|cookie|[a-z]+-[\w-]+")
_NO_EXPRESSION = re.compile(
    r"(?=[\w+/=-]{8})(?!\d++\b|[a-z]++[A-Z][A-Za-z]*+\d\b)"
    r"[A-Za-z+/=-]*+\d[\w+/=-]*+(?![.(\[])|"
    r"\w++[-!@#%^][\w!@#$%^&*+=-]++(?![.(\[>])"
)
_PLACEHOLDER = re.compile(
    r"(?:\w+ )?(?:\$\w+(?: .*)?|[$#]?\{.*\}|\$\(.*|%\(?\w+\)?s?|<.*>)|(?i:bearer|basic|token) "
    r"|(?i:true|false|null|none|yes|no)|\[REDACTED\]|\W*"
)
_PLAIN_WORDS = re.compile(r"[A-Za-z_ ]*|.{,5}")


def names_in(line: str) -> tuple[Span, ...]:
    """The names that may stand for a secret."""
    names = _NAME.finditer(line) if _HINT.search(line) else ()
    return tuple(e.span() for e in names if len(e[0]) <= _LONGEST_NAME and _is_candidate(e[0]))


def value_after(text: str, start: int, end: int, is_config: bool) -> Span | None:
    """The secret that is given to the name at `start:end`, if one is."""
    name, before = text[start:end], text[max(start - _LOOKBEHIND, 0) : start]
    words = _words(name)
    if words in _ONLY_IN_A_QUERY and not before.endswith(("?", "&")):
        return None
    found = (after.match(text, end) for lead, after in _FORMS if lead.search(before))
    match = next(filter(None, found), None)
    if match and "quote" in match.re.groupindex and not is_config:
        is_sure = _SECRET.search(words) and not _AMBIGUOUS.search(words)
        is_label = _words(match["value"]) in words and not re.search(r"\d", match["value"])
        if is_label or (not is_sure and _PLAIN_WORDS.fullmatch(match["value"])):
            return None
    if match:
        span = match.span("value")
    elif bare := _BARE.match(text, end):
        value = bare["value"].rstrip()
        if not is_config:
            is_header = _HEADER.fullmatch(name) and text.startswith(":", end)
            literal = (is_header and _HEADER_VALUE.match(value)) or _NO_EXPRESSION.match(value)
            value = literal[0] if literal else ""
        span = bare.start("value"), bare.start("value") + len(value)
    else:
        return None
    return None if _PLACEHOLDER.fullmatch(text, *span) else span


@lru_cache(maxsize=4096)
def _is_candidate(name: str) -> bool:
    words = _words(name)
    is_secret = _SECRET.search(words) or _AMBIGUOUS.search(words) or words in _ONLY_IN_A_QUERY
    return bool(is_secret) and not _ABOUT_A_SECRET.search(words)


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()

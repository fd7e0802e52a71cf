"""Where a text's brackets, quotes and tags are, according to Pygments. It uses no code of ours."""

import re
from dataclasses import dataclass, field

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Name, String, _TokenType

_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_VOID = [
    "area",
    "base",
    "br",
    "col",
    "embed",
    "hr",
    "img",
    "input",
    "link",
    "meta",
    "source",
    "track",
    "wbr",
]
# Where Pygments has no lexer for the name, or several.
_LEXERS = {
    ".h": "cpp",
    ".r": "splus",
    ".sql": "sql",
    ".html": "html",
    ".svelte": "html",
    ".vue": "html",
    ".xml": "xml",
    ".xsl": "xml",
    "": "bash",
}
_QUOTE = re.compile(r"\s*[A-Za-z@$]{0,3}(\"\"\"|'''|```|[\"'`])")
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*(# .*)")
_MARK = re.compile(r"</[\w.:-]+\s*>|<[\w.:-]+|(?<!=)>|[()\[\]{}\"'`]")
# Each character's class: code, a tag's name, a string, a comment, or what the lexer gave up on.
_RUN = re.compile("s+|[cte]+")


@dataclass(frozen=True)
class Pair:
    """`start` is the offset after the opener, and `end` the closer's."""

    start: int
    end: int
    closer: str

    @property
    def is_string(self) -> bool:
        return self.closer[0] in "\"'`"


@dataclass
class Lexed:
    classes: str
    pairs: list[Pair] = field(default_factory=list)
    # The offsets of the delimiters that have no partner.
    faults: list[int] = field(default_factory=list)

    def open_at(self, offset: int, since: int) -> list[Pair]:
        """Those that opened after `since`, innermost first."""
        found = (each for each in self.pairs if since < each.start <= offset <= each.end)
        return sorted(found, key=lambda each: (-each.start, each.end))

    def is_code(self, offset: int) -> bool:
        """Whether it is outside strings and comments, where Pygments sees no brackets."""
        return self.classes[max(offset - 1, 0) : offset + 1] not in ("ss", "##", "#c")


def lexer_for(name: str, text: str) -> Lexer:
    suffix = name[name.rfind(".") :].lower() if "." in name else ""
    if suffix in _LEXERS and name not in ("Dockerfile", "Makefile"):
        return get_lexer_by_name(_LEXERS[suffix])
    is_jsx = suffix in (".js", ".jsx") and re.search(r"</\w|/>", text)
    return get_lexer_by_name("jsx") if is_jsx else get_lexer_for_filename(name)


def lex(text: str, lexer: Lexer) -> Lexed:
    has_tags = lexer.name in ("HTML", "XML", "JSX", "TSX")
    tokens = lexer.get_tokens_unprocessed(text)
    classes = "".join(_class_of(kind, value, has_tags) * len(value) for _, kind, value in tokens)
    # Pygments misses the comments inside a continued command, or a block of text.
    for found in _COMMENT_LINE.finditer(text) if lexer.name in ("Docker", "YAML") else ():
        classes = classes[: found.start(1)] + "#" * len(found[1]) + classes[found.end() :]
    lexed = Lexed(classes)
    # Each opener's end, the closer that it needs, and the name of its tag.
    stack: list[tuple[int, str, str]] = []

    def close(at: int, closer: str) -> None:
        if all(wanted != closer for _, wanted, _ in stack):
            lexed.faults.append(at)
            return
        while (opener := stack.pop())[1] != closer:
            lexed.faults.append(opener[0])
        lexed.pairs.append(Pair(opener[0], at, closer))

    for run in _RUN.finditer(lexed.classes):
        start, end = run.span()
        if run[0][0] == "s":
            inside = stack[-1][1] if stack and stack[-1][1][0] in "\"'`" else ""
            # A string goes on after the code that is interpolated into it.
            if inside != "```" and not (inside and re.match(r"[\w})\]@?*!#$]", text[start - 1])):
                if not (quote := _QUOTE.match(text, start, end)):
                    continue
                start, inside = quote.end(), quote[1]
                stack.append((start, inside, ""))
            if (body := text[start:end].rstrip()).endswith(inside):
                close(start + len(body) - len(inside), inside)
            continue
        for mark in _MARK.finditer(text, start, end):
            found, at = mark[0], mark.start()
            if found in _BRACKETS:
                stack.append((at + 1, _BRACKETS[found], ""))
            elif found in _BRACKETS.values():
                close(at, found)
            elif found in "\"'`":
                lexed.faults += [at] * (lexed.classes[at] == "e")
            elif found == ">" and stack and (name := stack[-1][2]):
                close(at, found)
                if text[at - 1] != "/" and not (lexer.name == "HTML" and name in _VOID):
                    stack.append((at + 1, f"</{name}>", ""))
            elif found.startswith("</") and lexed.classes[at + 2] == "t":
                close(at, "".join(found.split()))
            elif found.startswith("<") and lexed.classes[at + 1] == "t":
                stack.append((at + 2, ">", found[1:]))
    lexed.faults += [at for at, _, _ in stack]
    return lexed


def _class_of(kind: _TokenType, value: str, has_tags: bool) -> str:
    if kind in Name.Tag and has_tags:
        return "t"
    # Some lexers take a quoted key or label for a name.
    if kind in Name and len(value) > 1 and value[0] == value[-1] == '"':
        return "s"
    if kind in Comment and kind not in Comment.Preproc:
        return "#"
    is_code = kind in String.Interpol or (kind in String.Symbol and '"' not in value)
    return "s" if kind in String and not is_code else "e" if kind in Error else "c"

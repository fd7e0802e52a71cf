"""The judge of an accept. It knows the true text and Pygments' tokens, and no code of ours."""

import re
from dataclasses import dataclass

from pygments.lexer import Lexer
from pygments.token import Comment, Name, String

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_QUOTE = re.compile(r"\"\"\"|'''|[\"'`]")
_DELIMITER = re.compile(r"[()\[\]{}\"'`]")


@dataclass(frozen=True)
class Pair:
    """Brackets or quotes. `start` is the offset after the opener, and `end` the closer's."""

    start: int
    end: int
    closer: str

    @property
    def is_string(self) -> bool:
        return self.closer not in _CLOSERS.values()


@dataclass(frozen=True)
class Lexed:
    pairs: list[Pair]
    # Comments, and strings with other delimiters or with code inside. The judge has no say there.
    unclear: list[tuple[int, int]]

    def open_at(self, offset: int, since: int) -> list[Pair]:
        """Those that opened after `since`, innermost first."""
        found = (each for each in self.pairs if since < each.start <= offset <= each.end)
        return sorted(found, key=lambda each: -each.start)

    def is_clear(self, offset: int) -> bool:
        in_closer = any(each.end < offset < each.end + len(each.closer) for each in self.pairs)
        return not in_closer and not any(start < offset < end for start, end in self.unclear)


def lex(text: str, lexer: Lexer) -> Lexed | None:
    """None if Pygments does not find the brackets balanced."""
    runs: list[list] = []
    for at, kind, value in lexer.get_tokens_unprocessed(text):
        is_comment = kind in Comment and kind not in Comment.Preproc
        group = (
            "string"
            if kind in String or (kind in Name.Tag and value[:1] == '"')
            else "comment"
            if is_comment
            else "code"
        )
        if runs and runs[-1][0] == group:
            runs[-1][2] = at + len(value)
        elif value:
            runs.append([group, at, at + len(value)])
    lexed, stack = Lexed([], []), []
    for group, start, end in runs:
        if group == "code":
            for at in range(start, end):
                if text[at] in _CLOSERS:
                    stack.append(at + 1)
                elif text[at] in _CLOSERS.values():
                    if not stack or _CLOSERS[text[stack[-1] - 1]] != text[at]:
                        return None
                    lexed.pairs.append(Pair(stack.pop(), at, text[at]))
        elif group == "string" and (pair := _quoted(text, start, end)):
            lexed.pairs.append(pair)
            lexed.unclear.append((start, pair.start))
        else:
            # A comment goes on to the end of its line, and so may a string with code inside.
            has_code = group == "string" and text.endswith(("{", "(", "`"), start, end)
            lexed.unclear.append((start, f"{text}\n".index("\n", end) if has_code else end + 1))
    return None if stack else lexed


def _quoted(text: str, start: int, end: int) -> Pair | None:
    if not (quote := _QUOTE.search(text, start, min(start + 5, end))):
        return None
    inside = text[quote.end() : end - len(quote[0])]
    is_plain = text.endswith(quote[0], quote.end(), end) and not re.search(r"[\\{]", inside)
    is_plain = (
        is_plain
        and quote[0] not in inside
        and text[start : quote.start()].isalpha() | (start == quote.start())
    )
    return Pair(quote.end(), end - len(quote[0]), quote[0]) if is_plain else None


def fault_in(right: str, rest: str, owed: list[Pair], typed: list[Pair]) -> str | None:
    """`right` is what follows the cursor after an accept, and `rest` what is still to write.

    The `owed` pairs need their closers. The user opened the `typed` ones, and may close them.
    """
    found, wanted = "".join(_DELIMITER.findall(right)), "".join(each.closer for each in owed)
    if not found.startswith(wanted):
        return "missing"
    if not "".join(each.closer for each in (*owed, *typed)).startswith(found):
        return "stray"
    remaining = iter(rest)
    is_on_the_way = all(each in remaining for each in "".join(right.split()))
    is_one_line = owed and owed[0].is_string and "\n" not in rest.partition(owed[0].closer)[0]
    is_split = is_one_line and "\n" in right.partition(owed[0].closer)[0]
    return "misplaced" if is_split or not is_on_the_way else None

"""An author who retypes a block, and takes what is suggested in every way that an editor allows."""

import random
import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.accepts.blocks import Block
from benchmarks.accepts.editor import Editor, Key
from benchmarks.accepts.judge import fault_in, is_no_worse, is_subsequence, parses, squashed
from benchmarks.accepts.lexing import Pair

_TOKEN = re.compile(r"\w+|\*/|-->|/>|%}|\{/\w+}|\S")
_TAG_NAME = re.compile(r"[\w.:-]*")
_MOST_STEPS = 2000


class Verdict(NamedTuple):
    # An `accept`, the passing of a `closer`, or the finished `block`.
    about: str
    # `right`, `unjudged`, or the fault.
    outcome: str
    shown: str = ""


class _StopError(Exception):
    """The block cannot go on."""


class Author:
    def __init__(self, editor: Editor, block: Block, chance: random.Random) -> None:
        self._editor, self._block, self._chance = editor, block, chance
        self._head, self._tail = block.text[: block.start], block.text[block.end :]
        self._true = squashed(block.text[block.start : block.end])
        self._ends = [
            block.start,
            *(e.end() for e in re.compile(r"\S").finditer(block.text, block.start)),
        ]
        # The block so far, on each side of the cursor.
        self._left = self._right = ""
        # The pairs that he opened by typing: his own to close, and the editor's.
        self._owed, self._auto_closed = set[Pair](), set[Pair]()
        self._has_undone = False
        self._verdicts: list[Verdict] = []

    def retype(self, folder: Path) -> list[Verdict]:
        block, chance = self._block, self._chance
        (path := folder / block.name).write_text(self._head + self._tail)
        self._editor.open(path, block.start, has_pairs=chance.random() < 0.5)
        try:
            for _ in range(_MOST_STEPS):
                if squashed(self._left) == self._true:
                    break
                # Now and then he types on without a look, and so meets the closers.
                if chance.random() < 0.12 or not self._take_suggestion():
                    self._type_some(chance.choice((1, 2, 4, 30 if self._right else 8)))
            self._judge_block()
        except _StopError:
            pass
        return self._verdicts

    @property
    def _at(self) -> int:
        """The place in the true text, after the last character that is not white space."""
        return self._ends[len(squashed(self._left))]

    @property
    def _is_on_course(self) -> bool:
        return self._true.startswith(squashed(self._left))

    @property
    def _opened(self) -> list[Pair]:
        return self._block.lexed.open_at(self._at, self._block.start)

    def _read(self) -> None:
        text, cursor = self._editor.state()
        # An import may have been added above.
        if not text.startswith(self._head):
            raise _StopError
        end = len(text) - len(self._tail)
        self._left, self._right = text[len(self._head) : cursor], text[cursor:end]
        if not text.endswith(self._tail) or not len(self._head) <= cursor <= end:
            self._note("block", "damaged", "")

    def _press(self, key: Key) -> None:
        self._editor.press(key)
        self._read()

    def _shown(self) -> str:
        return f"{self._left[-120:]}█{self._right}"

    def _note(self, about: str, outcome: str, before: str) -> None:
        self._verdicts.append(Verdict(about, outcome, f"{before!r} -> {self._shown()!r}"))
        if outcome not in ("right", "unjudged"):
            raise _StopError

    def _take_suggestion(self) -> bool:
        chance, editor = self._chance, self._editor
        if not editor.ghost() or chance.random() < 0.1:
            return False
        if chance.random() < 0.15 and not editor.ghost(waits_for_more=True):
            return False
        key = chance.choice(("tab", "tab", "line", "word")) if editor.knows_closers else "tab"
        before, shown, opened = (self._left, self._right), self._shown(), self._opened
        self._press(key)
        if before == (self._left, self._right):
            return False
        if not self._is_on_course:
            self._note("accept", self._judge_guess(before, opened), f"{key} {shown}")
        else:
            self._note("accept", self._judge_true_text(), f"{key} {shown}")
            if chance.random() > 0.05:
                self._note_supplied_closers()
                return True
        self._undo(before)
        return False

    def _judge_true_text(self) -> str:
        block, at, opened = self._block, self._at, self._opened
        right, rest = self._right, block.text[at : block.end]
        # An open tag gets `>` and its end tag, although it may turn out to close itself.
        for tag in [each for each in opened if each.closer == ">"]:
            if block.text[tag.end - 1] == "/":
                name = re.escape(_TAG_NAME.match(block.text, tag.start - 1)[0])
                right = re.sub(rf"(?<!/)></{name}>", ">", right, count=1)
            opened += [
                e for e in block.lexed.pairs if e.start == tag.end + 1 and e.closer[0] == "<"
            ]
        opened.sort(key=lambda each: each.end)
        needed = [each for each in opened if each not in self._owed and each.start <= at]
        fault = fault_in((self._left, right), rest, opened, needed, is_code=block.lexed.is_code(at))
        return fault or "right"

    def _note_supplied_closers(self) -> None:
        """A suggestion that he has typed along may close what he opened."""
        for pair in self._opened:
            closers = (e.closer for e in self._opened if e == pair or e not in self._owed)
            if is_subsequence("".join(closers), self._right):
                self._owed.discard(pair)

    def _judge_guess(self, before: tuple[str, str], opened: list[Pair]) -> str:
        block, owed = self._block, [each for each in opened if each in self._owed]

        def is_right(left: str, right: str) -> bool:
            parts = self._head + left, right, self._tail
            return is_no_worse(block.lexer, len(block.lexed.faults), parts, owed)

        if is_right(self._left, self._right):
            return "right"
        return "unbalanced" if is_right(*before) else "unjudged"

    def _undo(self, before: tuple[str, str]) -> None:
        shown = self._shown()
        self._editor.press("undo")
        if self._editor.state()[0] != self._head + "".join(before) + self._tail:
            self._note("closer", "not undone", shown)
        self._editor.move_to(len(self._head + before[0]))
        self._read()
        # An editor forgets which closers may be typed over.
        self._has_undone = True

    def _type_some(self, count: int) -> None:
        text = self._block.text
        for _ in range(count):
            if not (token := _TOKEN.search(text, self._at, self._block.end)):
                return
            space = text[self._at : token.start()]
            typed = self._left[len(self._left.rstrip()) :]
            if closer := self._pending_closer(token):
                self._pass(closer, space.removeprefix(typed) if space.startswith(typed) else "")
            elif not space.startswith(typed):
                self._press("backspace")
            elif space != typed:
                self._type_space(space[len(typed)])
            else:
                self._type_character(token.start())

    def _type_space(self, character: str) -> None:
        if character == "\n":
            self._editor.press("enter")
        else:
            self._editor.type(character)
        self._read()

    def _type_character(self, at: int) -> None:
        shown, right, pairs = self._shown(), self._right, self._block.lexed.pairs
        self._editor.type(self._block.text[at])
        self._read()
        opens = {each for each in pairs if each.start == at + 1}
        if len(squashed(self._right)) > len(squashed(right)):
            added = squashed(self._right).removesuffix(squashed(right))
            if {each.closer for each in opens} == {added}:
                self._auto_closed |= opens
                return
            # Auto-pairs also close what is no pair, such as an apostrophe, and may add a space.
            for _ in range(max(len(self._right) - len(right), len(added))):
                self._press("delete")
        self._owed |= {each for each in opens if not self._has_end_tag(each)}
        needed = "".join(each.closer for each in self._opened if each not in self._owed)
        if not (self._is_on_course and is_subsequence(needed, self._right)):
            # The editor's own auto-pairs pass over any closer that comes next.
            is_editors = shown.partition("█")[2].startswith(self._block.text[at])
            self._note("closer", "unjudged" if is_editors else "swallowed", shown)
            raise _StopError

    def _has_end_tag(self, pair: Pair) -> bool:
        """An element that he starts by typing over a suggestion's `>` has one already."""
        if pair.closer[0] != "<" or not self._right.lstrip().startswith(pair.closer):
            return False
        supplied = [e for e in self._opened if e.closer == pair.closer and e not in self._owed]
        return self._right.count(pair.closer) >= len(supplied)

    def _pending_closer(self, token: re.Match[str]) -> str | None:
        """The next true text, if it is right of the cursor already."""
        block, at, following = self._block, token.start(), self._right.lstrip()
        if pair := next((each for each in block.lexed.pairs if each.end == at), None):
            is_there = pair not in self._owed and following.startswith(pair.closer)
            return pair.closer if is_there and block.text.startswith(pair.closer, at) else None
        if (found := _TOKEN.match(following)) is None or found[0] != token[0]:
            return None
        # A keyword's own indentation tells whose block it ends.
        if token[0].isalpha():
            line = block.text[block.text.rfind("\n", 0, at) : token.end()]
            return token[0] if self._right.startswith(line) else None
        is_last = not is_subsequence(self._right, block.text[token.end() : block.end])
        return token[0] if is_last or token[0] in (";", ":", "*/", "-->") else None

    def _pass(self, closer: str, space: str) -> None:
        """By typing it, by Tab, or by moving the cursor."""
        shown, whole = self._shown(), squashed(self._left + self._right)
        wanted = squashed(self._left) + closer
        at = self._ends[len(squashed(self._left)) + 1] - 1
        pair = next((each for each in self._opened if each.end == at), None)
        is_ours = (pair or closer.isalpha()) and not (pair in self._auto_closed or self._has_undone)
        is_ours = is_ours and self._editor.knows_closers
        way = self._chance.choice(("type", "tab", "move")) if is_ours else "move"
        if closer == ">" and self._left.endswith("/") and self._right.startswith("></"):
            # Only typing `/>` takes the end tag away.
            if not is_ours:
                raise _StopError
            way, whole = "type", squashed(self._left + ">" + self._right.split(">", 2)[2])
        if way == "tab" and (self._editor.ghost() or not self._left.rpartition("\n")[2].strip()):
            way = "type"
        if way == "move":
            passed = self._right.index(closer) + len(closer)
            self._editor.move_to(len(self._head + self._left) + passed)
            self._read()
            return
        if way == "tab":
            self._press("tab")
        else:
            self._type_over(closer, space)
        is_passed = squashed(self._left).startswith(wanted) and self._is_on_course
        is_right = is_passed and squashed(self._left + self._right) == whole
        self._note("closer", "right" if is_right else f"not passed by {way}", shown)

    def _type_over(self, closer: str, space: str) -> None:
        wanted = self._left + space
        for _ in range(_MOST_STEPS):
            if self._left == wanted:
                break
            if wanted.startswith(self._left):
                self._type_space(wanted[len(self._left)])
            else:
                self._press("backspace")
        for character in closer:
            self._editor.type(character)
        self._read()

    def _judge_block(self) -> None:
        block, text = self._block, self._head + self._left + self._right + self._tail
        outcome = "right" if squashed(text) == squashed(block.text) else "differs"
        is_rejected = text != block.text and parses(block.name, text) is False
        if outcome == "right" and is_rejected and parses(block.name, block.text):
            outcome = "rejected"
        self._note("block", outcome, block.text[block.start : block.end])

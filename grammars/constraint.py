"""The constraint that a generator writes under: what may come next, and when to stop."""

import codecs
import re
from collections.abc import Callable
from dataclasses import replace

from ghostfill.grammars.endings.closers import CandidateEnding
from ghostfill.grammars.endings.ending import Ending, Refusal, choose_ending, is_balanced, verify
from ghostfill.grammars.endings.join_checks import surplus_indent
from ghostfill.grammars.endings.sources import AS_WRITTEN, EndingOptions, GeneratedText, ending_at
from ghostfill.grammars.endings.stops import Boundary, Extent, Stop, find_stop, join_target
from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.indentation import changed, moved, reindent
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.state import ScanState
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.utf8 import first_of, indent_of, is_whole_characters, undecided_from

# In a text to avoid, this byte stands for the end token. No completion holds it.
END = b"\0"
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_INNER_SPACE = re.compile(rb"(?<=\S) +(?=[^ ])")
# Qwen2.5-Coder sometimes spells this out in ordinary text.
_CURSOR_MARKER = b"<|cursor|>"


class Constraint:
    """Holds the text of one completion as it grows.

    With `on_commit`, `commit` streams each verified line, which can then no longer be cut off.
    """

    def __init__(
        self,
        gap: Gap,
        extent: Extent,
        options: EndingOptions,
        on_commit: Callable[[str], None] | None = None,
        avoid: tuple[bytes, ...] = (),
    ) -> None:
        self.gap = gap
        self.text = b""
        self.stop: Stop | None = None
        self.committed = 0
        # The end token's log-probability at each offset, which helps to choose a cut.
        self.end_scores: dict[int, float] = {}
        # Whether the last piece ended a line that `commit` should look at.
        self.has_line_to_commit = False
        self._extent = extent
        self._demands = options
        self._on_commit = on_commit
        self._avoid = tuple(map(_unspaced, avoid))
        self._avoid_bytes = 2 * max(map(len, avoid), default=0) + 8
        # Bytes that may yet turn out to be the cursor marker.
        self._withheld = b""
        self._state = gap.balance.at_cursor
        self._longest_stop = max(map(len, options.stop_texts), default=0)
        self._reindented: tuple[bytes, list[Edit[bytes]]] = b"", []

    def allows(self, piece: bytes) -> bool:
        new = self._withheld + piece
        if b"\r" in piece or END in piece or not _can_become_utf8(_last_character(self.text) + new):
            return False
        if self._avoid and _unspaced((self.text + new)[: self._avoid_bytes]).startswith(
            self._avoid
        ):
            return False
        if self.gap.strictness in (Strictness.OFF, Strictness.LOOSE):
            return True
        return self.gap.balance.is_valid_prefix(self._state_after(new))

    @property
    def parses_at_end(self) -> bool:
        """Whether `allows_end` runs the parser, which takes milliseconds."""
        return self._demands.must_parse and self.gap.syntax is not None

    def allows_end(self) -> bool:
        if not is_whole_characters(self.text) or _unspaced(self.text + END) in self._avoid:
            return False
        if self.parses_at_end:
            generated = self._styled(
                GeneratedText(self.text, self.committed, len(self.text), is_finished=True)
            )
            ending = verify(self.gap, generated, self._demands, AS_WRITTEN)
            return isinstance(ending, Ending) or ending is Refusal.NOTHING_TO_ADD
        if self.gap.strictness is Strictness.OFF or self.gap.balance.closes_line(self.text):
            return True
        # The model does not see auto-closed text, so it ends after writing that text itself.
        held = len(self.gap.auto_closed)
        return held > 0 and self.gap.is_no_worse(self.text, held)

    def append(self, piece: bytes) -> None:
        # The marker's first byte alone is not withheld, since code is full of it.
        checked = len(self.text) - (self.text.endswith(b"<") and not self._withheld)
        new = (self.text[checked:] + self._withheld + piece).replace(_CURSOR_MARKER, b"")
        marker = new.rfind(_CURSOR_MARKER[:2])
        kept = marker if marker >= 0 and _CURSOR_MARKER.startswith(new[marker:]) else len(new)
        text, self._withheld = self.text[:checked] + new[:kept], new[kept:]
        is_longer = text.startswith(self.text[checked:], checked)
        self._state = (
            self._state_after(text[len(self.text) :]) if is_longer else self.gap.balance.state(text)
        )
        self.text = text
        self.stop = find_stop(self.gap, self._extent, self.text, checked)
        at = first_of(self._demands.stop_texts, text, max(checked - self._longest_stop, 0))
        if at is not None and (self.stop is None or at < self.stop.offset):
            self.stop = Stop(Boundary.STOP_TEXT, at)
        if not self._demands.has_room_for(text):
            end = len(b"\n".join(text.split(b"\n")[: self._demands.max_lines]))
            if self.stop is None or end < self.stop.offset:
                self.stop = Stop(Boundary.LINE_END, end)
        has_new_line = b"\n" in self.text[checked:]
        self.has_line_to_commit = bool(self._on_commit) and self.stop is None and has_new_line

    def ending(self, *, has_ended: bool, limit: int | None) -> Ending | Refusal:
        """`has_ended` means by the end token. If given, at most `limit` bytes are shown."""
        generated = self._styled(self._generated(has_ended, limit))
        ending = choose_ending(self.gap, generated, self._demands)
        committed = generated.text[: generated.committed].decode()
        if committed and not (isinstance(ending, Ending) and ending.text.startswith(committed)):
            return Ending(committed, is_poor=True)
        return ending

    def finished_at(self, *, has_ended: bool) -> int | None:
        """Where the last word ends, unless the text was cut off."""
        generated = self._generated(has_ended, None)
        return len(self.text[: generated.limit].rstrip()) if generated.is_finished else None

    def proposal_at(self, offset: int, *, has_ended: bool) -> CandidateEnding | None:
        """What a suggestion that ends at `offset` would be, if one may. It runs no parser."""
        gap, generated = self.gap, self._generated(has_ended, None)
        if offset > generated.limit:
            return None
        generated, offset = self._styled(generated), moved(offset, self._changes())
        if gap.is_before_code:
            return CandidateEnding(generated.text[:offset])
        found = next(ending_at(gap, generated, self._demands, offset), None)
        is_new = found and found.text != gap.auto_closed[: found.replaces]
        is_right = (
            found and is_new and is_balanced(gap, found, is_whole=generated.is_all(found.text))
        )
        return found if is_right else None

    def commit(self) -> None:
        """Stream the whole lines so far, if the text could end there. It runs the parser."""
        assert self._on_commit is not None
        text = self.text[: self.text.rfind(b"\n")].rstrip()
        target = join_target(self.gap)
        may_be_suffix = any(
            target.startswith(self.text[offset:]) for offset in range(self.committed, len(text))
        )
        may_be_stop = undecided_from(self._demands.stop_texts, self.text) < len(text)
        if len(text) <= self.committed or may_be_suffix or may_be_stop:
            return
        styled = self._styled(
            GeneratedText(self.text, self.committed, len(text), is_finished=False)
        )
        shown = styled.text[: styled.limit]
        if surplus_indent(self.gap, shown) or not self.gap.is_no_worse(shown):
            return
        if self.gap.syntax is None or self.gap.syntax.judge(shown) >= Verdict.BROKEN_ELSEWHERE:
            self._on_commit(shown[styled.committed :].decode())
            self.committed = len(text)

    def _state_after(self, more: bytes) -> ScanState:
        return self.gap.balance.continued(self._state, self.text, more)

    def _changes(self) -> list[Edit[bytes]]:
        gap, text = self.gap, self.text
        is_free = gap.strictness is not Strictness.OFF and not gap.language.is_aligned
        if is_free and self._reindented[0] != text and b"\n" in text:
            self._reindented = text, reindent(gap.style, gap.balance, gap.line, text)
        return self._reindented[1]

    def _styled(self, generated: GeneratedText) -> GeneratedText:
        """With its later lines indented in the file's style."""
        if not (changes := self._changes()):
            return generated
        return replace(
            generated,
            text=changed(generated.text, changes),
            committed=moved(generated.committed, changes),
            limit=moved(generated.limit, changes),
            end_scores={moved(at, changes): each for at, each in generated.end_scores.items()},
        )

    def _generated(self, has_ended: bool, limit: int | None) -> GeneratedText:
        stop = self.stop
        end = stop.offset if stop else len(self.text)
        # A gate's limit is a word's end, but the space after it leads up to the code that follows.
        if limit and self.gap.is_before_code:
            limit += indent_of(self.text[limit:])
        is_whole = limit is None or limit >= end
        boundary = stop.boundary if stop and is_whole else None
        return GeneratedText(
            self.text,
            self.committed,
            limit=end if limit is None else min(limit, end),
            is_finished=(has_ended and is_whole) or boundary not in (None, Boundary.LOOP),
            has_joined=boundary is Boundary.JOINED_SUFFIX,
            end_scores=self.end_scores,
        )


def _unspaced(text: bytes) -> bytes:
    """Texts that differ only in spaces, other than indentation, count as the same."""
    return _INNER_SPACE.sub(b"", text)


def _last_character(text: bytes) -> bytes:
    """The bytes of the last character, which may be incomplete."""
    return text[-4:].lstrip(_CONTINUATION_BYTES)


def _can_become_utf8(text: bytes) -> bool:
    try:
        codecs.utf_8_decode(text, "strict", False)
    except UnicodeDecodeError:
        return False
    return True

"""The constraint that a generator writes under: what may come next, and when to stop."""

import codecs
import re
from collections.abc import Callable

from ghostfill.grammars.endings.closers import Proposal
from ghostfill.grammars.endings.ending import Ending, Refusal, choose_ending, is_balanced, verify
from ghostfill.grammars.endings.join_checks import surplus_indent
from ghostfill.grammars.endings.sources import AS_WRITTEN, Demands, Generated, ending_at
from ghostfill.grammars.endings.stops import Boundary, Extent, Stop, find_stop, join_target
from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.text import first_of, indent_of, is_whole_characters, undecided_from

# In a text to avoid, this byte stands for the end token. No completion holds it.
END = b"\0"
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
        demands: Demands,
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
        self._demands = demands
        self._on_commit = on_commit
        self._avoid = tuple(map(_unspaced, avoid))
        # Bytes that may yet turn out to be the cursor marker.
        self._withheld = b""

    def allows(self, piece: bytes) -> bool:
        text = self.text + self._withheld + piece
        if b"\r" in piece or END in piece or not _can_become_utf8(text):
            return False
        if self._avoid and _unspaced(text).startswith(self._avoid):
            return False
        return self.gap.strictness is Strictness.OFF or self.gap.balance.allows(text)

    @property
    def parses_at_end(self) -> bool:
        """Whether `allows_end` runs the parser, which takes milliseconds."""
        return self._demands.must_parse and self.gap.syntax is not None

    def allows_end(self) -> bool:
        if not is_whole_characters(self.text) or _unspaced(self.text + END) in self._avoid:
            return False
        if self.parses_at_end:
            generated = Generated(self.text, self.committed, len(self.text), is_finished=True)
            ending = verify(self.gap, generated, self._demands, AS_WRITTEN)
            return isinstance(ending, Ending) or ending is Refusal.NOTHING_TO_ADD
        if self.gap.strictness is Strictness.OFF or self.gap.balance.settles(self.text):
            return True
        # The model does not see auto-closed text, so it ends after writing that text itself.
        held = len(self.gap.auto_closed)
        return held > 0 and self.gap.fits(self.text, held)

    def append(self, piece: bytes) -> None:
        text = (self.text + self._withheld + piece).replace(_CURSOR_MARKER, b"")
        marker = text.rfind(_CURSOR_MARKER[:2])
        kept = marker if marker >= 0 and _CURSOR_MARKER.startswith(text[marker:]) else len(text)
        checked = min(len(self.text), kept)
        self.text, self._withheld = text[:kept], text[kept:]
        self.stop = find_stop(self.gap, self._extent, self.text, checked)
        at = first_of(self._demands.stop_texts, self.text)
        if at is not None and (self.stop is None or at < self.stop.offset):
            self.stop = Stop(Boundary.STOP_TEXT, at)
        has_new_line = b"\n" in self.text[checked:]
        self.has_line_to_commit = bool(self._on_commit) and self.stop is None and has_new_line

    def ending(self, *, has_ended: bool, limit: int | None) -> Ending | Refusal:
        """`has_ended` means by the end token. If given, at most `limit` bytes are shown."""
        ending = choose_ending(self.gap, self._generated(has_ended, limit), self._demands)
        committed = self.text[: self.committed].decode()
        if committed and not (isinstance(ending, Ending) and ending.text.startswith(committed)):
            return Ending(committed, is_poor=True)
        return ending

    def finished_at(self, *, has_ended: bool) -> int | None:
        """Where the last word ends, unless the text was cut off."""
        generated = self._generated(has_ended, None)
        return len(self.text[: generated.limit].rstrip()) if generated.is_finished else None

    def proposal_at(self, offset: int, *, has_ended: bool) -> Proposal | None:
        """What a suggestion that ends at `offset` would be, if one may. It runs no parser."""
        gap, generated = self.gap, self._generated(has_ended, None)
        if offset > generated.limit:
            return None
        if gap.is_before_code:
            return Proposal(self.text[:offset])
        found = next(ending_at(gap, generated, self._demands, offset), None)
        is_new = found and found.text != gap.auto_closed[: found.replaces]
        return found if found and is_new and is_balanced(gap, generated, found) else None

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
        if surplus_indent(self.gap, text) or not self.gap.fits(text):
            return
        if self.gap.syntax is None or self.gap.syntax.judge(text) >= Verdict.BROKEN_ELSEWHERE:
            self._on_commit(text[self.committed :].decode())
            self.committed = len(text)

    def _generated(self, has_ended: bool, limit: int | None) -> Generated:
        stop = self.stop
        end = stop.offset if stop else len(self.text)
        # A gate's limit is a word's end, but the space after it leads up to the code that follows.
        if limit and self.gap.is_before_code:
            limit += indent_of(self.text[limit:])
        is_whole = limit is None or limit >= end
        boundary = stop.boundary if stop and is_whole else None
        return Generated(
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


def _can_become_utf8(text: bytes) -> bool:
    try:
        codecs.utf_8_decode(text, "strict", False)
    except UnicodeDecodeError:
        return False
    return True

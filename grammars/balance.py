"""Checking that an insertion keeps brackets, quotes and tags paired with the text around it.

Each opener that it writes needs a closer. The buffer may already be broken, or be only a window
(an excerpt) of its file, so for the other openers and closers the check is relative: no more of
them may be left without a partner than before.
"""

from collections import Counter

from ghostfill.grammars import doubling, free_text
from ghostfill.grammars.automaton import Frame, in_code
from ghostfill.grammars.insertions import Insertions
from ghostfill.grammars.language import CLOSERS, Language
from ghostfill.grammars.pairing import kinds_of
from ghostfill.grammars.state import ScanState
from ghostfill.grammars.text.utf8 import indent_of, line_at
from ghostfill.grammars.windows.layout import Edges
from ghostfill.grammars.windows.window import Window


class Balance(Insertions):
    def __init__(self, language: Language, prefix: bytes, suffix: bytes, edges: Edges) -> None:
        self.window = Window(language, prefix, suffix, edges)
        super().__init__(language, self.window.first, prefix, suffix)
        self._unclosed, self._strays = kinds_of(self.before.unclosed), self.before.strays
        self._hidden_openers = self._count_hidden_openers()
        self._tolerated = self._unclosed - self._must_close()
        self._must_stay_in_comment = doubling.is_in_comment_that_ends_below(self)

    @property
    def is_line_outside(self) -> bool:
        """This is true if the cursor's line is known to start outside all brackets and strings."""
        return not (self.line_stack or self.window.is_cut_above)

    def is_valid_prefix(self, state: ScanState) -> bool:
        """Return whether an insertion may begin with the text that has led to `state`."""
        return not self.language.is_known or state.scan.faults <= self.at_cursor.scan.faults

    def is_no_worse(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text`, replacing `replaces` bytes, leaves the balance no worse."""
        if not self.is_valid_prefix(self.state(text)) or self._doubles_closer(text, replaces):
            return False
        if self._pairs_no_worse(text, replaces) or self.window.explains(text, replaces):
            return True
        is_window = self.window.may_cut_free_text(has_strays=bool(self._strays))
        return is_window and free_text.fits_window(self, text, replaces)

    def closes_line(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text` fits and also closes what the cursor's line has left open."""
        if not self.language.is_known:
            return True
        is_settled = kinds_of(self.pairing(text, replaces).unclosed) <= self._tolerated
        return self.is_no_worse(text, replaces) and (
            is_settled or self.window.explains(text, replaces)
        )

    def is_whole(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether everything is balanced after the insertion, allowing for window edges."""
        if self.window.explains(text, replaces):
            return True
        # If the scan began in the wrong state, only the cursor's line can be checked.
        if self.window.is_misread:
            return self.closes_line(text, replaces)
        return not (self.faults_after(text, replaces) or self.window.is_cut(text, replaces))

    def _pairs_no_worse(self, text: bytes, replaces: int) -> bool:
        after = self.pairing(text, replaces)
        strays = after.strays
        if strays and self.language.has_free_text:
            strays -= free_text.lone_closers(self, text, replaces)
        return (
            not kinds_of(self.left_open(text, replaces))
            and kinds_of(after.unclosed) <= self._unclosed
            and strays <= self._strays
            and after.strays.total() >= self._hidden_openers
        )

    def _doubles_closer(self, text: bytes, replaces: int) -> bool:
        after = self.pairing(text, replaces)
        if self._must_stay_in_comment and after.line.stack[-1:] != self.stack[-1:]:
            return True
        # The count misleads in a buffer that is broken elsewhere, in a window, and in an `#else`.
        is_in_doubt = after.faults or self.window.may_be_cut_above or self.language.has_preprocessor
        if is_in_doubt and doubling.ends_block_early(self, text, replaces):
            return True
        checks = (
            doubling.turns_closer_into_text,
            doubling.doubles_hidden_closer,
            doubling.doubles_terminator,
        )
        return any(check(self, text, replaces) for check in checks)

    def _count_hidden_openers(self) -> int:
        """Count blocks opened above the window, from unmatched closers left of the indentation."""
        if not (self._strays and self.window.is_cut_above):
            return 0
        lines = (line_at(self.below, at) for _, at in self.before.strays_below)
        return sum(indent_of(each) < indent_of(self.line) for each in lines)

    def _must_close(self) -> Counter[Frame]:
        """Return the frames opened on the cursor's line that the next line does not continue."""
        line, following, indent = self.before.line, self.next_line, indent_of(self.line)
        required = kinds_of(line.abandoned)
        is_end = following.lstrip().startswith(CLOSERS) and indent_of(following) == indent
        # An indented body may follow an open bracket, but not a newly opened quote.
        is_stray_quote = not in_code(line.stack) and in_code(self.stack)
        if is_stray_quote or (indent_of(following) <= indent and not is_end):
            required += kinds_of(line.stack) - kinds_of(self.line_stack)
        return required

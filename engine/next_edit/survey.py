"""The candidates of one request, as the rules find them and the model adds to them."""

import asyncio

from ghostfill.engine.core.generator import Generator
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.layout import Layout
from ghostfill.engine.next_edit.ranking import probability
from ghostfill.engine.next_edit.request import Identity, NextEditRequest, Problem
from ghostfill.engine.next_edit.rewriting import note_opinion, rewritten_line
from ghostfill.grammars.edits.checks import TokenChange
from ghostfill.grammars.edits.model import Candidate, Diagnostic, EditedFile, Source
from ghostfill.grammars.edits.scopes import Scopes
from ghostfill.grammars.edits.search import find_candidates, measured

# Outside this range, the model's opinion would seldom change the decision.
_LEAST_IN_DOUBT, SURE = 0.08, 0.7
_HUNKS_FOR_IMPORTS = 2

Ranked = list[tuple[float, Candidate]]


class Survey:
    def __init__(self, request: NextEditRequest) -> None:
        """It takes long enough to belong in a worker thread."""
        self.layout = Layout(request.snapshot.text)
        self._request = request
        document, language = request.snapshot.document, request.language
        trees = (e for e in (document.whole_tree, document.tree) if e and e.language is language)
        diagnostics = tuple(map(self._diagnostic, request.problems))
        hunks = hunks_of(request.snapshot)
        self.file = EditedFile(language, self.layout.lines, hunks, diagnostics, next(trees, None))
        self._scopes = Scopes(self.file)
        self.candidates: list[Candidate] = []
        if hunks:
            document.whole_tree = self.file.parsed
            self.candidates = find_candidates(self.file, self._scopes, self._is_wanted)

    async def add_imports(self) -> None:
        find, layout = self._request.find_imports, self.layout
        for hunk in self.file.hunks[:_HUNKS_FOR_IMPORTS]:
            if find and hunk.new and self._is_wanted():
                edits = await find(layout.offset(hunk.start), layout.offset(hunk.end))
                found = (
                    Candidate(layout.line_edit(e), Source.MISSING_IMPORT, {}, hunk) for e in edits
                )
                self.candidates += measured(self.file, self._scopes, found)

    async def add_opinion(self, generator: Generator) -> None:
        """Has the model rewrite the one line that is most in doubt."""
        at = self.suspect_line()
        opinion = (
            None if at is None else await rewritten_line(generator, self._request, self.file, at)
        )
        if opinion:
            note_opinion(opinion, self.file, self.candidates)
            if all(each.edit != opinion.edit for each in self.candidates):
                self.candidates += await asyncio.to_thread(
                    measured, self.file, self._scopes, [opinion]
                )

    def suspect_line(self) -> int | None:
        ranked, file = self.ranked(), self.file
        if ranked and ranked[0][0] >= SURE:
            return None
        edits = (each.edit for chance, each in ranked[:1] if chance >= _LEAST_IN_DOUBT)
        lines = [each.start for each in edits if each.end - each.start == len(each.lines) == 1]
        errors = (
            e.line
            for e in file.diagnostics
            if not any(h.start <= e.line < h.end for h in file.hunks)
        )
        return next(iter(lines + file.nearest(errors, 1)), None)

    def ranked(self, estimated: Ranked | None = None) -> Ranked:
        """The likeliest first. One that resembles a dismissed edit is less likely, or left out."""
        found = []
        dismissed = [(self.layout.place(e.offset)[0], e.change) for e in self._request.dismissed]
        for chance, each in self._estimated() if estimated is None else estimated:
            first = min(each.edit.start, len(self.file.lines) - 1)
            lines = [at for at, other in dismissed if other.resembles(self.identity(each).change)]
            if not any(at == first or first < at < each.edit.end for at in lines):
                found.append((chance / 2 ** len(lines), each))
        return sorted(found, key=lambda each: -each[0])

    def identity(self, candidate: Candidate) -> Identity:
        edit = candidate.edit
        change = TokenChange.of(self.file.lines[edit.start : edit.end], edit.lines)
        return Identity(self.layout.offset(edit.start), change)

    def _estimated(self) -> Ranked:
        return [(probability(self.file, each), each) for each in self.candidates]

    def _is_wanted(self) -> bool:
        return self._request.cancellation.reason is None

    def _diagnostic(self, problem: Problem) -> Diagnostic:
        line, column = self.layout.place(problem.start)
        return Diagnostic(line, column, column + problem.end - problem.start, problem.message)

"""Candidates from a model that is trained to predict edits."""

import math
from dataclasses import dataclass
from difflib import SequenceMatcher

from ghostfill.engine.core.completion import FinishReason
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.request import Continuation, Marked, Marker, Sampling
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.engine.next_edit.checks import undoes
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.sources.formats import EditableRegion, Format
from ghostfill.grammars.text.edit import Edit, Hunk, Lines
from ghostfill.grammars.text.lines import lines_of
from ghostfill.grammars.text.newlines import normalised

_REGION_LINES = 10
_LONGEST_PROMPT = 12_000
# Room for a reply that is longer than the draft. A token seldom has under two characters.
_SPARE_TOKENS = 96


@dataclass
class TrainedModel:
    generator: Generator
    format: Format
    # Why the model or its server failed at the last request, for the user.
    error: str | None = None

    async def __call__(self, request: NextEditRequest, file: EditedFile) -> list[Candidate]:
        """Each change that the model makes, the nearest first, and then all of them as one."""
        line, _ = cursor = file.place(request.cursor)
        # What follows the last line's ending is no line, unless the cursor is there.
        count = max(len(file.lines) - (not file.lines[-1]), line + 1)
        start, end = max(line - _REGION_LINES, 0), min(line + _REGION_LINES + 1, count)
        region = EditableRegion(file, " ".join(request.file.shown_path.split()), start, end, cursor)
        text, probability = await self._rewritten(request, region)
        if not (text and text.strip()):
            return []
        edits = sorted(_edits(region, lines_of(text)), key=lambda each: abs(each.start - line))
        if len(edits) > 1:
            edits.append(_joined(file, edits))
        kept = (each for each in edits if not undoes(file, each))
        return [
            Candidate(each, EditSource.NEXT_EDIT_MODEL, probability=probability) for each in kept
        ]

    async def _rewritten(
        self, request: NextEditRequest, region: EditableRegion
    ) -> tuple[str | None, float]:
        """The region's new text, and the probability of its least likely token."""
        parts, stop = self.format.prompt(region), self.format.stop
        # Some markers are plain text to the model, so the user's text must not spell one.
        markers = {each for each in parts if isinstance(each, Marker)} | {*stop}
        text = "".join(each for each in parts if not isinstance(each, Marker))
        if len(text) > _LONGEST_PROMPT or any(each in text for each in markers):
            return None, 0.0
        draft, output = "\n".join((*region.lines, "")), StopTextBuffer(stop, lambda _: None)
        continuation = Continuation(
            request.caller,
            Marked(tuple(parts)),
            max_tokens=len(draft) // 2 + _SPARE_TOKENS,
            sampling=Sampling(logprobs=0),
            stop=stop,
            draft=draft,
            cancellation=request.cancellation,
        )
        work = await self.generator.continue_text(continuation, output)
        output.finish()
        self.error, has_ended = work.error, work.stop in ("", FinishReason.END_TOKEN)
        # Some upstreams report no probabilities, which leaves an even chance.
        chances = (math.exp(each.logprob) for each in work.scores if each.logprob is not None)
        return self.format.read(normalised(output.text)) if has_ended else None, min(
            chances, default=0.5
        )


def _edits(region: EditableRegion, new: Lines) -> list[Hunk]:
    # Models drop and add blank lines at the region's end.
    old, new = _without_blank_end(region.lines), _without_blank_end(new)
    return [
        Edit(region.start + start, old[start:end], new[low:high])
        for tag, start, end, low, high in SequenceMatcher(None, old, new, False).get_opcodes()
        # A reply that ends early does not ask for the rest to be deleted.
        if tag != "equal" and not (end == len(old) and end - start > high - low + 1)
    ]


def _without_blank_end(lines: Lines) -> Lines:
    return lines[: max((at + 1 for at, each in enumerate(lines) if each.strip()), default=0)]


def _joined(file: EditedFile, edits: list[Hunk]) -> Hunk:
    lines = file.lines
    for each in sorted(edits, key=lambda each: -each.start):
        lines = each.apply(lines)
    return Edit(0, file.lines, lines).narrowed()

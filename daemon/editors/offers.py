"""Turning the engine's answers into edits to an editor's document."""

from dataclasses import replace

from ghostfill.daemon.editors.feedback import Feedback
from ghostfill.daemon.link.messages import Ask, Edit, Suggestion
from ghostfill.daemon.service.service import Answer
from ghostfill.engine.core.request import CompletionRequest


def offer(
    ask: Ask, request: CompletionRequest, answers: list[Answer], feedback: Feedback
) -> tuple[Suggestion, ...]:
    """The different suggestions. `feedback` follows them from here on."""
    typed, different = typed_for(ask), dict[str, Suggestion]()
    shift = typed.start + len(typed.text) - len(request.prefix)
    for answer in answers:
        found = answer.completion.suggestion
        for edit in found.edits[:1]:
            moved = Edit(edit.start + shift, edit.end + shift, edit.text)
            different.setdefault(edit.text, Suggestion(answer.id, moved, found.closers, found.cuts))
    text = typed.apply(request.snapshot.text)
    offered = feedback.offer(ask.uri, text, list(different.values()), request)
    return tuple(replace(each, edit=_joined(typed, each.edit)) for each in offered)


def typed_for(ask: Ask) -> Edit:
    """A suggestion continues the item selected in the editor's menu, as if that were typed."""
    return ask.selected or Edit(ask.offset, ask.offset, "")


def _joined(typed: Edit, then: Edit) -> Edit:
    """Both edits as one. If `typed` has any text, `then` starts where that ends."""
    growth = len(typed.text) - (typed.end - typed.start)
    return Edit(then.start - len(typed.text), then.end - growth, typed.text + then.text)

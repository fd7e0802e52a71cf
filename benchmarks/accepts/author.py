"""An author who has typed a part of a block, and accepts what a scripted model offers there."""

import random
import re
from dataclasses import dataclass, replace

from benchmarks.accepts.judge import Lexed, Pair, fault_in
from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.pipeline.pipeline import Pipeline
from ghostfill.grammars.endings.stops import Extent
from tests.support.accepting import UNSURE, wishes_for
from tests.support.model import ScriptedModel

_MOST_LINES, _MOST_SAID = 8, 100
_WORD = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Accept:
    # `right`, `silent`, `unjudged`, or the judge's fault.
    verdict: str
    before: str = ""
    after: str = ""


def blocks_of(text: str, lexed: Lexed, chance: random.Random, count: int) -> list[tuple[int, int]]:
    """Runs of whole lines that close all that they open, and that no indented line continues."""
    lines, found = list(re.finditer(r"(?m)^([ \t]*)\S.*", text)), []
    for _ in range(20 * count):
        first = chance.randrange(len(lines))
        last = min(first + chance.randrange(_MOST_LINES), len(lines) - 1)
        start, end = lines[first].start(), lines[last].end()
        depths = [len(each[1]) for each in lines[first : last + 2]] + [0]
        is_block = min(depths[: last - first + 1]) == depths[0] >= depths[last - first + 1]
        is_balanced = all((start < e.start <= end) == (start <= e.end < end) for e in lexed.pairs)
        is_in_string = any(each.is_string for each in lexed.open_at(start, 0))
        if is_block and is_balanced and lexed.is_clear(start) and not is_in_string:
            found.append((start, end))
    return found[:count]


async def accept_in(
    model: ScriptedModel,
    pipeline: Pipeline,
    path: str,
    text: str,
    lexed: Lexed,
    block: tuple[int, int],
    chance: random.Random,
) -> Accept:
    start, end = block
    words = list(_WORD.finditer(text, start, end))
    cursor = chance.choice([words[0].start(), *(each.end() for each in words[:-1])])
    # Closers go wrong most often just inside a pair.
    if chance.random() < 0.4:
        cursor = chance.choice([e.start for e in lexed.pairs if start < e.start < end] or [cursor])
    sure_to = chance.choice(
        [e.end() for e in words if cursor < e.end() <= cursor + _MOST_SAID] or [end]
    )
    if not lexed.is_clear(cursor):
        return Accept("unjudged")
    has_pairs, opened = chance.random() < 0.5, lexed.open_at(cursor, start)
    closers = _auto_closed(text, cursor, opened, chance) if has_pairs else ""
    prefix = text[:cursor]
    # The model may also see on past the block, and so write what the file has already.
    is_sure = chance.random() < 0.3 and end - cursor < _MOST_SAID
    says = text[cursor : end + 40] if is_sure else text[cursor:sure_to] + UNSURE
    model.wishes = wishes_for(prefix[-4000:], says)
    # A first answer, or the one that it grows into.
    extent = chance.choice((Extent.FIRST_LINE, Extent.BLOCK))
    request = CompletionRequest(
        str(chance.getrandbits(64)),
        prefix,
        closers + text[end:],
        filepath=path,
        policy=replace(
            choose_policy(Trigger.AUTOMATIC), extent=extent, prefetches=False, patience_s=60
        ),
        may_replace=True,
        places_cursor=True,
        is_whole_file=True,
    )
    found = (await pipeline.complete(request)).suggestion
    if not found.text:
        return Accept("silent")
    written = found.text.removesuffix(found.closers)
    right = found.closers + closers[found.replaces :]
    line = prefix[prefix.rfind("\n") + 1 :]
    shown = f"{line}█{closers}", f"{line}{written}█{right}"
    true_start = re.compile(r"\s*".join(["", *map(re.escape, "".join(written.split()))]))
    if not (reached := true_start.match(text, cursor)) or not lexed.is_clear(reached.end()):
        return Accept("unjudged", *shown)
    if (at := reached.end()) > end:
        # Writing a line of the file again is a wrong guess, unless it closes something again.
        is_doubled = any(each.start <= start and end <= each.end < at for each in lexed.pairs)
        return Accept(
            "stray" if is_doubled or re.match(r"\s*</", text[end:at]) else "unjudged", *shown
        )
    owed = lexed.open_at(at, start if has_pairs else cursor)
    typed = lexed.open_at(at, start)[len(owed) :]
    return Accept(fault_in(right, text[at:end], owed, typed) or "right", *shown)


def _auto_closed(text: str, cursor: int, opened: list[Pair], chance: random.Random) -> str:
    """As an editor writes them: Enter after an opener gives its closer a line of its own."""
    closers = ""
    for each in opened:
        line = text[text.rfind("\n", 0, each.start) + 1 : each.start]
        is_below = text[each.start : cursor].startswith("\n")
        closers += ("\n" + line[: len(line) - len(line.lstrip())]) * is_below + each.closer
    # An earlier accept may have ended the statement, too.
    ending = opened and re.match(r"[;:](?=\n)", text[opened[-1].end + 1 :])
    return closers + ending[0] if ending and chance.random() < 0.5 else closers

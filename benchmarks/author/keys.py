"""What the author does at each key, and the tally of it."""

import re
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from benchmarks.author.cases import Case
from ghostfill.grammars.text.edit import shared_start

PAUSE_S = 0.15
_WORD = re.compile(r"\s*(?:\w+|\S)")
_KEY = re.compile(r"\n[ \t]*|.")
_MEMBER = re.compile(r"[\w)\]]\.(?=([A-Za-z_]\w*))")

# From a prefix and a suffix to the suggestion and the milliseconds that it took.
Ask = Callable[[str, str], tuple[str, float]]


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    waits_ms: list[float] = field(default_factory=list)

    def usefulness(self) -> dict[str, str]:
        def share(part: str, whole: str) -> float:
            return self.counts[part] / max(self.counts[whole], 1)

        return {
            "Keys left to type": f"{share('keys', 'keys unaided'):.1%}",
            "Characters for each accept": f"{share('accepted', 'accepts'):.1f}",
            "Characters in a suggestion": f"{share('offered', 'shown'):.0f}",
            "Accepted text that came in blocks": f"{share('in blocks', 'accepted'):.0%}",
            "Suggestions whose first word is wrong": f"{share('useless', 'shown'):.0%}",
            "Suggestions with a made-up member": f"{share('invented', 'shown'):.1%}",
        }

    def figures(self) -> dict[str, str]:
        return self.usefulness() | {
            "Wait, p50": f"{statistics.median(self.waits_ms):,.0f} ms",
            "Wait, p95": f"{statistics.quantiles(self.waits_ms, n=20)[-1]:,.0f} ms",
        }


def take(suggestion: str, wanted: str) -> tuple[str, int]:
    """The right start of a suggestion, and its keys: one for all, else one a line and a word."""
    words = _WORD.findall(suggestion)
    right = shared_start(words, _WORD.findall(wanted))
    if right == len(words):
        return "".join(words), 1
    line_ends = [at for at in range(1, right + 1) if words[at].startswith("\n")]
    return "".join(words[:right]), len(line_ends) + right - max(line_ends, default=0)


def write(
    case: Case, names: set[str], ask: Ask, sleep: Callable[[float], None], tally: Tally
) -> None:
    """`names` are all the words in the repository. Typing along a suggestion asks nothing."""
    block, counts, ghost = case.block, tally.counts, ""
    cursor = len(block) - len(block.lstrip())
    counts["keys unaided"] += len(_KEY.findall(block, cursor))
    while cursor < len(block):
        if not ghost.strip():
            ghost, waited_ms = ask(
                case.above + block[:cursor], case.auto_closed(cursor) + case.below
            )
            tally.waits_ms.append(waited_ms)
            members = _MEMBER.finditer(block[:cursor] + ghost)
            counts["shown"] += bool(ghost.strip())
            counts["offered"] += len(ghost) * bool(ghost.strip())
            counts["useless"] += bool(ghost.strip()) and not take(ghost, block[cursor:])[0]
            counts["invented"] += any(e.end(1) > cursor and e[1] not in names for e in members)
        entered, keys = take(ghost, block[cursor:])
        if entered:
            in_block = len(entered) * ("\n" in entered.strip())
            counts.update({"accepts": keys, "accepted": len(entered), "in blocks": in_block})
        else:
            entered, keys = _KEY.match(block, cursor)[0], 1
        counts["keys"] += keys
        sleep(PAUSE_S)
        cursor += len(entered)
        ghost = ghost[len(entered) :] if ghost.startswith(entered) else ""

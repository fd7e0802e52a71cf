"""How a request is served. It is chosen once, so that no later stage asks about the trigger."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto

from ghostfill.engine.core.calibration import Calibration
from ghostfill.engine.core.gain import ExpectedGainGate
from ghostfill.engine.core.gate import ConfidenceGate, Gate
from ghostfill.grammars.endings.stops import Extent
from ghostfill.grammars.language import RegionKind

# The gate rarely shows text that is less likely than this, so decoding it would only add delay.
_STOP_BELOW = 0.15
# Under 1, so that decoding gets past the first line, which was shown already.
_EXTENSION_DISCOUNT = 0.8


class Trigger(StrEnum):
    AUTOMATIC = "automatic"  # the user is typing
    INVOKED = "invoked"  # the user asked


class Length(StrEnum):
    SHORT = "short"
    NORMAL = "normal"
    LONG = "long"


# Each is the default gate with other settings. Decoding follows its caution too.
_GATES = {
    Length.SHORT: ExpectedGainGate(caution=1.5, least_chance=0.6),
    Length.NORMAL: ExpectedGainGate(),
    Length.LONG: ExpectedGainGate(caution=0.7, reach=0.12),
}


class WindowChoice(Enum):
    READY = auto()  # the largest prompt window that is in the KV cache already
    MEDIUM = auto()
    LARGEST = auto()


@dataclass(frozen=True)
class Policy:
    """The defaults are those of an invoked request."""

    trigger: Trigger = Trigger.INVOKED
    # Keystrokes bring such requests. They are debounced, are off under `manual_only`, leave Tab
    # free to indent, and are answered from the last suggestion while the user types along it.
    follows_typing: bool = False
    # Whether to wait for fresh workspace snippets, rather than use those that are at hand.
    waits_for_context: bool = True
    window: WindowChoice = WindowChoice.LARGEST
    # Unless the client gives a limit of its own.
    max_tokens: int = 192
    # Once decoding has taken this long, it starts no further line.
    patience_s: float = math.inf
    extent: Extent = Extent.SCOPE
    max_lines: int | None = None
    # With the cursor in one of these, nothing is suggested.
    silent_in: frozenset[RegionKind] = frozenset()
    length: Length = Length.NORMAL
    is_constrained: bool = True
    # Whether the file must parse afterwards, rather than merely be no worse.
    must_parse: bool = True
    uses_ngram_cache: bool = True
    # Decoding stops once the text is this unlikely. What is shown is the gate's decision.
    stop_below: float = 0.0
    # From mid-line, decoding starts another line only if the text is this many times likelier.
    # A further line costs steps, and seldom adds to what is shown.
    further_line: float = 1.0
    gate: Gate = field(default=ConfidenceGate(0.0))
    reranks: bool = True
    # Whether an editor gets other suggestions to cycle through.
    has_alternatives: bool = True
    # Whether the pause after the reply is used to prepare for the next keystroke.
    prefetches: bool = False
    # Whether it then does only the work that is likeliest to pay.
    saves_power: bool = False


def choose_policy(
    trigger: Trigger,
    model: str = "",
    *,
    typing_extent: Extent = Extent.BLOCK,
    is_commit_message: bool = False,
    min_confidence: float | None = None,
    is_constrained: bool = True,
    low_power: bool = False,
    silent_in: frozenset[RegionKind] = frozenset(),
    max_lines: int | None = None,
    length: Length = Length.NORMAL,
) -> Policy:
    policy = Policy(max_lines=max_lines, is_constrained=is_constrained)
    if trigger is Trigger.AUTOMATIC:
        gain = replace(_GATES[length], calibration=Calibration.of(model))
        policy = Policy(
            trigger,
            follows_typing=True,
            waits_for_context=False,
            window=WindowChoice.MEDIUM if low_power else WindowChoice.READY,
            max_tokens=96,
            patience_s=1.0,
            extent=typing_extent,
            max_lines=max_lines,
            silent_in=silent_in,
            length=length,
            is_constrained=is_constrained,
            must_parse=False,
            stop_below=_STOP_BELOW ** (1 / gain.caution)
            if min_confidence is None
            else min_confidence,
            further_line=4.0 if min_confidence is None and not gain.reach else 1.0,
            gate=gain if min_confidence is None else ConfidenceGate(min_confidence),
            reranks=False,
            has_alternatives=False,
            prefetches=not low_power,
        )
    if is_commit_message:
        # The diff needs the largest window. A further line would be the next commit's subject.
        return replace(policy, window=WindowChoice.LARGEST, extent=Extent.LINE)
    return policy


def extension_policy(first: Policy, probability: float) -> Policy:
    """The policy for the lines after a shown first line of that probability."""
    # They must not spoil a good first line, so decoding stops sooner than usual.
    discount = _EXTENSION_DISCOUNT * (first.length is not Length.LONG)
    stop_below = max(discount * probability, first.stop_below)
    return replace(
        first,
        extent=Extent.BLOCK,
        further_line=1.0,
        stop_below=stop_below,
        max_tokens=192,
        patience_s=math.inf,
    )

"""A suggestion: edits to a document, and the evidence of how far they can be trusted."""

from dataclasses import dataclass, replace

from ghostfill.engine.documents.edits import TextEdit


@dataclass(frozen=True)
class Signals:
    """What decoding observed. The gate decides from these alone, and the log records them."""

    # For each generated token: its log-probability among the tokens that the constraint allows,
    # and the byte of the generated text at which it starts.
    logprobs: tuple[float, ...] = ()
    offsets: tuple[int, ...] = ()
    # How many of the tokens belong to the first word.
    first_word_tokens: int = 0


@dataclass(frozen=True)
class Suggestion:
    # The first is the one that an editor shows. There are none if nothing is offered.
    edits: tuple[TextEdit, ...] = ()
    signals: Signals = Signals()

    @property
    def text(self) -> str:
        return self.edits[0].text if self.edits else ""

    @property
    def replaces(self) -> int:
        """How many characters `text` replaces. It contains them all, in order."""
        return self.edits[0].end - self.edits[0].start if self.edits else 0

    def with_text(self, text: str, replaces: int = 0) -> "Suggestion":
        """The same signals, with one edit at offset zero; with none if `text` is empty."""
        return replace(self, edits=(TextEdit(0, replaces, text),) if text else ())

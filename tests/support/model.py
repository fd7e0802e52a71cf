"""A model whose logits are scripted."""

import threading

import numpy as np

from ghostfill.engine.model.fim import detect_fim
from tests.support.vocabulary import small_vocabulary


class ScriptedModel:
    """It wants the text before the cursor to grow into one of its wishes, the first by far."""

    device = "cpu"
    context_tokens = 4096

    def __init__(self, *wishes, vocabulary=None):
        self.vocabulary = vocabulary or small_vocabulary()
        self.wishes = list(wishes)
        self.tokens = []
        self.batches = []
        self.threads = set()
        self.is_closed = False
        self.before_evaluating = lambda: None
        self._fim = detect_fim(self.vocabulary)

    def load(self):
        self.threads.add(threading.current_thread())
        return self

    def evaluate(self, tokens, position, *, want_logits):
        self.threads.add(threading.current_thread())
        self.before_evaluating()
        assert position == len(self.tokens), "the KV record and the model disagree"
        self.tokens += tokens
        self.batches.append(len(tokens))
        return self.logits() if want_logits else None

    def truncate(self, length):
        del self.tokens[length:]
        return len(self.tokens)

    def close(self):
        self.threads.add(threading.current_thread())
        self.is_closed = True

    def logits(self):
        written = self._written()
        chances = np.full(len(self.vocabulary), 1e-15)
        for rank, wish in enumerate(self.wishes):
            text, weight = wish if isinstance(wish, tuple) else (wish, 0.1**rank)
            start = text.encode().find(written)
            if start >= 0:
                *shorter, best = self._next_tokens(text.encode()[start + len(written) :])
                chances[best] += weight
                chances[shorter] += weight / 1000
        chances[self._next_tokens(b"")] += 1e-9
        return np.log(chances).astype(np.float32)

    def _next_tokens(self, remaining):
        specials = self.vocabulary.specials
        for spelling, token in specials.items():
            if remaining.startswith(spelling.encode()):
                return [token]
        return self.vocabulary.starts_of(remaining) or [int(self.vocabulary.end_tokens[-1])]

    def _written(self):
        """The prompt without its suffix."""
        kept, is_suffix = [], False
        for token in self.tokens:
            if not self.vocabulary.pieces[token]:
                is_suffix = (token,) == self._fim.suffix
            elif not is_suffix:
                kept.append(token)
        return self.vocabulary.decode(kept)


class Gate:
    """Holds the model inside one chunk until the test lets it go."""

    def __init__(self, model):
        self.reached = threading.Event()
        self._opened = threading.Event()
        model.before_evaluating = self._wait

    def open(self):
        self._opened.set()

    def _wait(self):
        self.reached.set()
        assert self._opened.wait(30)

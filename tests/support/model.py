"""A model whose logits are scripted."""

import threading
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np

from ghostfill.engine.local.generator import LocalGenerator, PromptOptions
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.model.profile import profile_of
from ghostfill.engine.scheduling.scheduler import Scheduler
from tests.support.vocabulary import small_vocabulary


class ScriptedModel:
    """It wants the text before the cursor to grow into one of its wishes, the first by far."""

    device = "cpu"
    is_machine_busy = False
    context_tokens = 4096
    capacity_tokens = 8192
    sequences = 24
    is_recurrent = False
    works_when_idle = True
    # With this set, its wishes need not repeat what the prompt has up to there, such as snippets.
    reads_after = None

    def __init__(self, *wishes, vocabulary=None):
        self.vocabulary = vocabulary or small_vocabulary()
        self.wishes = list(wishes)
        self.costs = replace(profile_of("cpu").costs)
        self.held = defaultdict(list)
        # The sequence whose logits were last asked for.
        self.tokens = []
        self.answered = []
        self.widest = 0
        self.batches = []
        self.threads = set()
        self.is_closed = False
        self.is_interrupted = False
        self.before_evaluating = lambda: None
        self._fim = detect_fim(self.vocabulary)

    @cached_property
    def profile(self):
        usual = replace(profile_of(self.device), sequences=self.sequences)
        usual = usual.for_recurrent_model() if self.is_recurrent else usual
        return replace(usual, prefetches=self.works_when_idle)

    def load(self):
        self.threads.add(threading.current_thread())
        return self

    async def generator(self, options=None):
        scheduler = Scheduler(self.load)
        return LocalGenerator(scheduler, await scheduler.until_loaded(), options or PromptOptions())

    def follow_free_cores(self):
        pass

    def evaluate(self, spans, *, may_interrupt):
        self.threads.add(threading.current_thread())
        self.before_evaluating()
        if may_interrupt and self.is_interrupted:
            return None
        rows = []
        for span in spans:
            held = self.held[span.sequence]
            assert span.position == len(held), "the KV record and the model disagree"
            held += span.tokens
            for end in range(len(held) - span.outputs + 1, len(held) + 1):
                self.tokens = held[:end]
                self.answered.append(self.vocabulary.decode(self.tokens))
                rows.append(self.logits())
        self.batches.append(sum(len(span.tokens) for span in spans))
        self.widest = max(self.widest, len(spans))
        return rows

    def interrupt(self):
        self.is_interrupted = True

    def resume(self):
        self.is_interrupted = False

    def resumable(self, sequence, length):
        return 0 if self.is_recurrent and length < len(self.held[sequence]) else length

    def truncate(self, sequence, length):
        del self.held[sequence][length:]

    def copy(self, source, target, length):
        assert not self.held[target]
        self.held[target] = self.held[source][:length]

    def close(self):
        self.threads.add(threading.current_thread())
        self.is_closed = True

    def logits(self):
        written = self._written()
        if self.reads_after:
            written = written.rpartition(self.reads_after)[2]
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


class Replier(ScriptedModel):
    """It gives the same reply to any prompt, and keeps the prompts with their markers spelt out."""

    def __init__(self, reply):
        super().__init__()
        self.prompts = []
        self._reply = reply
        self._prompt = None
        self._spellings = {token: text for text, token in self.vocabulary.specials.items()}

    def logits(self):
        spelt = b"".join(
            self.vocabulary.pieces[each] or self._spellings[each].encode() for each in self.tokens
        )
        if self._prompt is None or not spelt.startswith(self._prompt):
            self._prompt = spelt
            self.prompts.append(spelt.decode())
        written, reply = spelt[len(self._prompt) :], self._reply.encode()
        rest = reply[len(written) :] if reply.startswith(written) else b""
        logits = np.zeros(len(self.vocabulary), np.float32)
        logits[self._next_tokens(rest)[-1]] = 20
        return logits


class Gate:
    """Holds the model inside one chunk until the test lets it go."""

    def __init__(self, model, after_batches=0):
        self.reached = threading.Event()
        self._opened = threading.Event()
        model.before_evaluating = lambda: len(model.batches) < after_batches or self._wait()

    def open(self):
        self._opened.set()

    def _wait(self):
        self.reached.set()
        assert self._opened.wait(30)

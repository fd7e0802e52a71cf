"""Prometheus metrics. No label value comes from a client."""

from collections.abc import Callable

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from ghostfill.engine.core.completion import Completion

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self, in_flight: Callable[[], int], is_ready: Callable[[], bool]) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._completions = Counter(
            "ghostfill_completions",
            "Completions, as `shown` or by the reason for silence",
            ["protocol", "result"],
            registry=registry,
        )
        self._seconds = Histogram(
            "ghostfill_completion_seconds",
            "Time to answer",
            ["protocol"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._next_edits = Histogram(
            "ghostfill_next_edit_seconds",
            "Time to answer a request for a next edit, as `shown` or by the reason for silence",
            ["result"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.idle_failures = Counter(
            "ghostfill_idle_failures", "Failures of the work between keystrokes", registry=registry
        )
        self._tokens = Counter("ghostfill_tokens", "Tokens", ["kind"], registry=registry)
        for name, about, read in (
            ("ghostfill_requests_in_flight", "Requests running or waiting", in_flight),
            ("ghostfill_model_ready", "1 while a model is loaded", is_ready),
        ):
            Gauge(name, about, registry=registry).set_function(read)

    def note(self, protocol: str, completion: Completion, total_ms: float) -> None:
        usage = completion.usage
        self._completions.labels(protocol, completion.silence or "shown").inc()
        self._seconds.labels(protocol).observe(total_ms / 1000)
        self._tokens.labels("evaluated").inc(usage.evaluated_tokens)
        self._tokens.labels("generated").inc(usage.generated_tokens)
        self._tokens.labels("rejected").inc(len(usage.rejected))

    def note_next_edit(self, completion: Completion, total_ms: float) -> None:
        self._next_edits.labels(completion.silence or "shown").observe(total_ms / 1000)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

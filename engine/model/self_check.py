"""The self-check at load: whether the tokenizer, weights, GPU and prompt format work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations

from ghostfill.engine.model import probes
from ghostfill.engine.model.backend import Backend, ModelError
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.fim import FimFormat, detect_fim

# Mean log-probabilities. Another layout or order of markers is used only if it gains this much.
_CLEAR_LOSS = 1.5
_GOOD_ENOUGH = -2.0
_OVERRIDE = "To load it all the same, set self_check = false."


@dataclass(frozen=True)
class Diagnosis:
    """What to do differently for this model, device and build, and what to tell the user."""

    needs_cpu: bool = False
    needs_usual_layout: bool = False
    marker_order: tuple[int, int, int] = (0, 1, 2)
    findings: tuple[str, ...] = ()

    def adding(self, finding: str) -> "Diagnosis":
        return replace(self, findings=(*self.findings, finding))


def open_checked(
    open_on: Callable[[str], Backend], device: str, known: Diagnosis | None
) -> tuple[Backend, Diagnosis]:
    """Open the model on a device that works. With a `known` diagnosis, no check is run."""
    if known:
        return open_on(Device.CPU if known.needs_cpu else device), known
    backend, diagnosis = open_on(device), Diagnosis()
    try:
        fim = detect_fim(backend.vocabulary)
        if not probes.round_trips(backend):
            raise ModelError(
                "The model's tokenizer is at fault: text comes back changed from its tokens. "
                f"Fetch or convert the model again. {_OVERRIDE}"
            )
        reading = probes.read_patterns(backend, fim.start)
        if backend.device != Device.CPU:
            reference = open_on(Device.CPU)
            expected = probes.read_patterns(reference, fim.start)
            if expected.makes_sense and not reading.agrees_with(expected):
                diagnosis = replace(diagnosis, needs_cpu=True).adding(
                    f"GPU offload is at fault: on {backend.device} the model gives other results "
                    "than on the CPU, so it runs on the CPU. Update the driver or llama.cpp."
                )
                backend, reference = reference, backend
            reading = expected
            reference.close()
        _require_sense(reading)
        return backend, _check_layout(backend, fim, diagnosis)
    except BaseException:
        backend.close()
        raise


def _require_sense(reading: probes.ProbeResult) -> None:
    if not reading.makes_sense:
        symptom = "nonsense" if reading.is_finite else "not a number"
        raise ModelError(
            f"The model's weights are damaged, or llama.cpp does not support them: its output "
            f"for a trivial prompt is {symptom} on the CPU. Fetch the model again. {_OVERRIDE}"
        )


def _check_layout(backend: Backend, fim: FimFormat, diagnosis: Diagnosis) -> Diagnosis:
    if not fim.middle or fim.suffix_first:
        return diagnosis
    anchored = probes.read_gaps(backend, fim, is_anchored=True).mean
    if anchored > _GOOD_ENOUGH:
        return diagnosis
    usual = {
        (a, b, c): probes.read_gaps(
            backend, probes.with_markers_moved(fim, (a, b, c)), is_anchored=False
        ).mean
        for a, b, c in permutations(range(3))
    }
    best = max(usual, key=usual.__getitem__)
    if usual[best] > usual[diagnosis.marker_order] + _CLEAR_LOSS:
        diagnosis = replace(diagnosis, marker_order=best).adding(
            "The model's fill-in-the-middle markers are swapped in its file, so they are used in "
            "the order that works. Fetch or convert the model again."
        )
        moved = probes.with_markers_moved(fim, best)
        anchored = probes.read_gaps(backend, moved, is_anchored=True).mean
    if usual[diagnosis.marker_order] > anchored + _CLEAR_LOSS:
        return replace(diagnosis, needs_usual_layout=True)
    if usual[diagnosis.marker_order] < probes.LEAST_SENSE:
        return diagnosis.adding(
            "This model has fill-in-the-middle markers but does not fill trivial gaps. It may be "
            "a chat model: choose a base code model from `ghostfill models list`."
        )
    return diagnosis

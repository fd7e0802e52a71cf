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
# The CPU is preferred to a GPU only if a step and a prompt both take less than this share there.
_CLEARLY_QUICKER = 0.8
_OVERRIDE = "To load it all the same, set self_check = false."


class SelfCheckError(ModelError):
    """The file itself is at fault, so another try would end the same way."""


@dataclass(frozen=True)
class Diagnosis:
    """What to do differently for this model, device and build, and what to tell the user."""

    needs_cpu: bool = False
    is_cpu_quicker: bool = False
    needs_usual_layout: bool = False
    cannot_fill_in: bool = False
    marker_order: tuple[int, int, int] = (0, 1, 2)
    findings: tuple[str, ...] = ()

    def picks_cpu(self, *, may_choose: bool) -> bool:
        return self.needs_cpu or (self.is_cpu_quicker and may_choose)

    def adding(self, finding: str) -> "Diagnosis":
        return replace(self, findings=(*self.findings, finding))


def open_checked(
    open_on: Callable[[str], Backend],
    device: str,
    known: Diagnosis | None,
    *,
    may_choose: bool = False,
) -> tuple[Backend, Diagnosis]:
    """Open the model on a device that works. With a `known` diagnosis, no check is run."""
    if known:
        return open_on(Device.CPU if known.picks_cpu(may_choose=may_choose) else device), known
    backend, diagnosis = open_on(device), Diagnosis()
    try:
        fim = detect_fim(backend.vocabulary)
        if not probes.round_trips(backend):
            raise SelfCheckError(
                "The model's tokenizer is at fault: text comes back changed from its tokens. "
                f"Fetch or convert the model again. {_OVERRIDE}"
            )
        if backend.device != Device.CPU:
            reference = open_on(Device.CPU)
            try:
                diagnosis = _compare(backend, reference, fim)
                if diagnosis.picks_cpu(may_choose=may_choose):
                    backend, reference = reference, backend
            finally:
                reference.close()
        else:
            _require_sense(probes.read_patterns(backend, fim.start))
        return backend, _check_layout(backend, fim, diagnosis)
    except BaseException:
        backend.close()
        raise


def _compare(gpu: Backend, cpu: Backend, fim: FimFormat) -> Diagnosis:
    _require_sense(expected := probes.read_patterns(cpu, fim.start))
    agrees = probes.read_patterns(gpu, fim.start).agrees_with(expected)
    # A GPU can fail on a prompt with markers and on no other.
    if agrees and fim.middle:
        gaps = [probes.read_gaps(each, fim, is_anchored=False) for each in (gpu, cpu)]
        agrees = gaps[0].agrees_with(gaps[1])
    if not agrees:
        return Diagnosis(needs_cpu=True).adding(
            f"GPU offload is at fault: on {gpu.device} the model gives other results "
            "than on the CPU, so it runs on the CPU. Update the driver or llama.cpp."
        )
    shares = (
        cpu.costs.step_s / gpu.costs.step_s,
        cpu.costs.prompt_token_s / gpu.costs.prompt_token_s,
    )
    return Diagnosis(is_cpu_quicker=max(shares) < _CLEARLY_QUICKER)


def _require_sense(reading: probes.ProbeResult) -> None:
    if not reading.makes_sense:
        symptom = "nonsense" if reading.is_finite else "not a number"
        raise SelfCheckError(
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
        return replace(diagnosis, cannot_fill_in=True).adding(
            "This model has fill-in-the-middle markers but does not fill trivial gaps. It may be "
            "a chat model: choose a base code model from `ghostfill models list`."
        )
    return diagnosis

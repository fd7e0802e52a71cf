"""How the model's threads follow the cores that other programs leave free."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

from ghostfill.engine.model import llama
from ghostfill.engine.model.free_cores import CpuTimes, FreeCores, read_cpu_times
from tests.support.tiny_models import write_tiny_model


class Machine:
    def __init__(self, cores):
        self.times, self.now = CpuTimes(cores, 0, 0), 0

    def run(self, seconds, others):
        cores, total, available = self.times
        self.now += seconds
        self.times = CpuTimes(
            cores, total + cores * seconds, available + (cores - others) * seconds
        )

    def free_cores(self):
        return FreeCores(lambda: self.times, lambda: self.now)


def test_the_count_follows_the_latest_reading_that_is_long_enough():
    machine = Machine(8)
    free, found = machine.free_cores(), []
    for seconds, others in ((0.01, 8), (1, 5.2), (0.05, 0), (0.3, 8), (0.3, 0.2)):
        machine.run(seconds, others)
        found.append(free.count())
    assert found == [8, 3, 3, 1, 8]


def test_this_process_does_not_count_as_load(monkeypatch):
    before = read_cpu_times()
    monkeypatch.setattr("time.process_time", lambda: 10**6)
    assert read_cpu_times().available - before.available > 900_000


@pytest.mark.parametrize(
    ("others", "do_barriers_sleep", "expected"),
    [(0, True, (4, False)), (5, True, (3, False)), (8, True, (2, True)), (8, False, (1, True))],
)
def test_threads_follow_the_free_cores(monkeypatch, tmp_path, others, do_barriers_sleep, expected):
    machine = Machine(8)
    monkeypatch.setattr(llama, "FreeCores", machine.free_cores)
    monkeypatch.setattr(llama, "_DO_BARRIERS_SLEEP", do_barriers_sleep)
    path = write_tiny_model("hybrid", tmp_path / "tiny.gguf")
    with closing(llama.LlamaBackend(path, "cpu", 4)) as backend:
        machine.run(1, others)
        backend.follow_free_cores()
        threads = llama.llama_cpp.llama_n_threads_batch(backend._context)
        assert (threads, backend.is_machine_busy) == expected


@pytest.mark.skipif(not llama._DO_BARRIERS_SLEEP, reason="this llama.cpp has no OpenMP of GCC's")
def test_openmp_starts_with_a_short_spin_at_barriers():
    variables = {name: each for name, each in os.environ.items() if name != "GOMP_SPINCOUNT"}
    command = [sys.executable, "-c", "import ghostfill.engine.model.native"]
    variables["OMP_DISPLAY_ENV"] = "verbose"
    said = subprocess.run(command, env=variables, capture_output=True, text=True).stderr
    assert "GOMP_SPINCOUNT = '2000'" in said

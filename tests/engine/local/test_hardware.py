"""The choice of device and of the number of threads."""

import os
from pathlib import Path

import pytest

from ghostfill.engine.local import loading
from ghostfill.engine.local.generator import PromptOptions
from ghostfill.engine.model import llama
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.self_check import Diagnosis
from ghostfill.engine.model.threads import usable_threads
from tests.support.model import ScriptedModel


async def load_with(monkeypatch, requested, *, gpus, offloaded_layers=29):
    def fake_backend(_path, device, _threads, _context):
        model = ScriptedModel()
        model.device = device if offloaded_layers else Device.CPU
        return model

    monkeypatch.setattr(llama, "available_gpus", lambda: gpus)
    monkeypatch.setattr(llama, "LlamaBackend", fake_backend)
    loaded = await loading.load_model(
        Path(), loading.Runtime(requested), PromptOptions(), Diagnosis()
    )
    await loaded.generator.close()
    return loaded.generator.device, loaded.warnings


@pytest.mark.parametrize(
    ("requested", "gpus", "used"),
    [
        (Device.AUTO, set(), "cpu"),
        (Device.AUTO, {Device.CUDA}, "cuda"),
        (Device.AUTO, {Device.METAL}, "metal"),
        (Device.CPU, {Device.CUDA}, "cpu"),
        (Device.AUTO, {"vulkan"}, "vulkan"),
        (Device.AUTO, {"musa", "metal"}, "metal"),
    ],
)
async def test_a_gpu_is_used_where_the_build_has_one(monkeypatch, requested, gpus, used):
    assert await load_with(monkeypatch, requested, gpus=gpus) == (used, ())


@pytest.mark.parametrize(
    ("requested", "gpus"), [(Device.CUDA, set()), (Device.AUTO, {Device.CUDA})]
)
async def test_a_gpu_that_takes_no_layers_is_told_with_the_way_to_get_it(
    monkeypatch, requested, gpus
):
    used, (warning,) = await load_with(monkeypatch, requested, gpus=gpus, offloaded_layers=0)
    assert used == "cpu"
    assert "runs on the CPU" in warning
    assert "-DGGML_CUDA=ON pip install" in warning


def test_gpus_are_told_by_their_type_and_named_as_the_setting_names_them(monkeypatch):
    # By `ggml_backend_dev_type`: a CPU, an accelerator, two GPUs and an integrated one.
    devices = [(b"CPU", 0), (b"BLAS", 3), (b"ROCm", 1), (b"MTL", 1), (b"Vulkan", 2)]
    functions = {
        "ggml_backend_dev_count": lambda: len(devices),
        "ggml_backend_dev_get": devices.__getitem__,
        "ggml_backend_dev_type": lambda device: device[1],
        "ggml_backend_dev_backend_reg": lambda device: device,
        "ggml_backend_reg_name": lambda backend: backend[0],
    }
    monkeypatch.setattr(llama, "_ggml", lambda name, *_: functions[name])
    assert llama.available_gpus() == {"cuda", "metal", "vulkan"}


@pytest.mark.parametrize(
    ("cpus", "cgroup", "files", "threads"),
    [
        (16, "0::/", {"cpu.max": "200000 100000"}, 2),
        (16, "0::/a/b", {"a/cpu.max": "350000 100000", "a/b/cpu.max": "max 100000"}, 3),
        (16, "0::/", {"cpu.max": "50000 100000"}, 1),
        (16, "3:cpu:/", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
        (3, "3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 3),
        (3, "0::/", {"cpu.max": "800000 100000"}, 3),
    ],
)
def test_threads_follow_affinity_and_quota(tmp_path, monkeypatch, cpus, cgroup, files, threads):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cpus)), raising=False)
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": cgroup}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_threads(tmp_path) == threads

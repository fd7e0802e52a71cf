"""The choice of device and of the number of threads."""

import os
from pathlib import Path

import pytest

from ghostfill.engine.local import loading
from ghostfill.engine.local.generator import PromptOptions
from ghostfill.engine.model import gpus as gpu_list
from ghostfill.engine.model import llama
from ghostfill.engine.model import threads as cores
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.self_check import Diagnosis
from ghostfill.engine.model.threads import usable_threads
from tests.support.model import ScriptedModel


async def load_with(monkeypatch, requested, *, gpus, offloaded_layers=29):
    def fake_backend(_path, device, _threads, _context):
        model = ScriptedModel()
        model.device = device if offloaded_layers else Device.CPU
        return model

    monkeypatch.setattr(gpu_list, "available_gpus", lambda **_: gpus)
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
        (Device.AUTO, {"vulkan", "rocm"}, "rocm"),
        (Device.CUDA, {"rocm"}, "rocm"),
        (Device.VULKAN, {"vulkan", "cuda"}, "vulkan"),
    ],
)
async def test_a_gpu_is_used_where_the_build_has_one(monkeypatch, requested, gpus, used):
    assert await load_with(monkeypatch, requested, gpus=gpus) == (used, ())


@pytest.mark.parametrize(
    ("requested", "gpus", "option"),
    [(Device.CUDA, set(), "CUDA"), (Device.AUTO, {"cuda"}, "CUDA"), (Device.AUTO, {"rocm"}, "HIP")],
)
async def test_a_gpu_that_takes_no_layers_is_told_with_the_way_to_get_it(
    monkeypatch, requested, gpus, option
):
    used, (warning,) = await load_with(monkeypatch, requested, gpus=gpus, offloaded_layers=0)
    assert used == "cpu"
    assert "runs on the CPU" in warning
    assert f"-DGGML_{option}=ON pip install" in warning


def test_gpus_are_told_by_their_type_and_a_discrete_one_is_preferred(monkeypatch):
    # By `ggml_backend_dev_type`: 0 is a CPU, 1 a GPU, 2 an integrated one and 3 an accelerator.
    devices = [(b"CPU", 0), (b"BLAS", 3), (b"ROCm", 1), (b"MTL", 2), (b"Vulkan", 2), (b"Vulkan", 1)]
    functions = {
        "ggml_backend_dev_count": lambda: len(devices),
        "ggml_backend_dev_get": lambda index: index,
        "ggml_backend_dev_type": lambda device: devices[device][1],
        "ggml_backend_dev_description": lambda device: b"llvmpipe (LLVM)" if device > 5 else b"GPU",
        "ggml_backend_dev_backend_reg": lambda device: device,
        "ggml_backend_reg_name": lambda backend: devices[backend][0],
    }
    monkeypatch.setattr(gpu_list, "ggml_function", lambda name, *_: functions[name])
    assert gpu_list.available_gpus() == {"rocm", "metal", "vulkan"}
    used = [[each.handle for each in gpu_list.gpus_of(name)] for name in ("vulkan", "metal", "cpu")]
    assert used == [[5], [3], []]
    devices[2:] = [(b"CPU", 0)] * 4 + [(b"Vulkan", 1)]
    assert [loading.find_device(each) for each in (Device.AUTO, Device.VULKAN)] == ["cpu", "vulkan"]


@pytest.mark.parametrize(
    ("answers", "threads"),
    [
        ({"hw.perflevel0.physicalcpu": "8", "hw.physicalcpu": "10"}, 8),
        ({"hw.perflevel0.physicalcpu": "4", "hw.physicalcpu": "10"}, 4),
        ({"hw.physicalcpu": "6"}, 6),
    ],
)
def test_a_mac_uses_its_performance_cores(tmp_path, monkeypatch, answers, threads):
    monkeypatch.delattr(os, "sched_getaffinity", raising=False)
    monkeypatch.setattr(cores, "_sysctl", lambda name: answers.get(name, ""))
    assert usable_threads(tmp_path) == threads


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

"""A GPU's batch cannot be interrupted, and its memory may be the machine's."""

import asyncio
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.engine.model import gpus, llama
from tests.support import serving as support
from tests.support.fake_gpu import FakeGpu
from tests.support.serving import body, serving
from tests.support.tiny_models import write_tiny_model

pytestmark = pytest.mark.slow
CODE = "".join(f"value_{n} = compute({n}, scale={n * 7})\n" for n in range(300))


@pytest.fixture
def tiny(tmp_path):
    return write_tiny_model("full attention", tmp_path / "tiny.gguf")


async def longest_batch_s(gpu, tiny, tmp_path, monkeypatch):
    """While one user types with pauses and another has long prompts read, and then a third."""
    gpu.install(monkeypatch.setattr)
    monkeypatch.setattr(support, "loader_of", lambda _: make_loader(find_folders()))
    evaluate, lengths = llama.LlamaBackend.evaluate, []

    def timed(backend, spans, **options):
        started = gpu.now_s
        rows = evaluate(backend, spans, **options)
        lengths.append(gpu.now_s - started)
        return rows

    monkeypatch.setenv("GHOSTFILL_MODEL", str(tiny))
    async with serving(True, tmp_path, self_check=False, threads=1) as client:
        assert client.service.host.device == "vulkan"
        monkeypatch.setattr(llama.LlamaBackend, "evaluate", timed)
        for typed in ("t", "to", "tot"):
            key = body("python", f"{CODE}{typed}█\n{CODE}", trigger="automatic")
            other = {"prompt": typed + CODE[:900], "max_tokens": 4, "user": "other"}
            await asyncio.gather(*(client.post("/v1/completions", json=e) for e in (key, other)))
            await asyncio.sleep(0.2)
        assert sum(gpu.batches) > 2700
        # How those two shared batches depends on timing. The third has them to itself.
        gpu.batches.clear()
        alone = {"prompt": f"x{CODE[:900]}", "max_tokens": 4, "user": "third"}
        await client.post("/v1/completions", json=alone)
    return max(lengths)


@pytest.mark.parametrize("step_s", [1 / 150, 0.02, 0.04])
async def test_at_150_tokens_a_second_no_batch_lasts_over_60_ms(
    tiny, tmp_path, monkeypatch, step_s
):
    gpu = FakeGpu(step_s=step_s, prompt_tokens_per_s=150)
    assert await longest_batch_s(gpu, tiny, tmp_path, monkeypatch) <= 0.0601


async def test_a_quick_gpu_keeps_its_large_batches(tiny, tmp_path, monkeypatch):
    await longest_batch_s(gpu := FakeGpu(), tiny, tmp_path, monkeypatch)
    assert max(gpu.batches) == 448


@pytest.mark.parametrize(
    ("name", "kind", "context"), [(b"Vulkan", 2, 4096), (b"MTL", 1, 4096), (b"CUDA", 1, 16_384)]
)
def test_a_gpu_that_shares_memory_gets_only_what_is_free(tiny, monkeypatch, name, kind, context):
    FakeGpu(name=name, kind=kind).install(monkeypatch.setattr)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**20))
    monkeypatch.setattr(llama.llama_cpp, "llama_model_n_ctx_train", lambda _: 32_768)
    (device,) = gpus.available_gpus()
    with closing(llama.LlamaBackend(tiny, device, 1)) as backend:
        assert backend.context_tokens == context

"""Each cause of garbage gets its own diagnosis, and a healthy model gets none."""

import json
import shutil
import urllib.error
from contextlib import closing

import gguf
import numpy as np
import pytest

from ghostfill.engine.local import loading
from ghostfill.engine.local.generator import PromptOptions
from ghostfill.engine.model import gpus, llama, probes
from ghostfill.engine.model.backend import DeviceError, ModelError, Span
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.native import native_log
from ghostfill.engine.model.profile import profile_of
from ghostfill.engine.model.self_check import Diagnosis, open_checked
from tests.support.model import ScriptedModel
from tests.support.process import daemon, run
from tests.support.serving import body, serving
from tests.support.tiny_models import write_tiny_model
from tests.support.wire import refusal

PATTERNS = [((start + rest).decode(), 1) for start, rest in probes._PATTERNS]
GAPS = [((above + typed + gap).decode(), 1) for above, typed, gap, _ in probes._GAPS]


@pytest.fixture
def copy(granite, tmp_path):
    yield shutil.copy(granite, tmp_path / "copy.gguf")
    (tmp_path / "copy.gguf").unlink()


def overwrite(path, offset, content):
    with path.open("rb+") as file:
        file.seek(offset)
        file.write(content)


def sensible(device="cpu"):
    model = ScriptedModel(*PATTERNS, *GAPS)
    model.device = device
    return model


def test_a_healthy_model_gets_no_diagnosis_and_the_report_names_nobody(granite, home):
    (home / "config.toml").write_text(f"model = '{granite}'\nport = 0\napi_key = 'canary'\n")
    (home / "config.toml").chmod(0o600)
    ran = run("doctor", HOME=str(home.parent), USERPROFILE=str(home.parent))
    subjects = ["install", "config", "log", "port", "editors", "backend", "model"]
    subjects += ["speed", "profile", "latency", "completion"]
    assert [line.split()[:2] for line in ran.stdout.splitlines()] == [["ok", e] for e in subjects]
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "canary" not in ran.stdout
    assert str(home.parent) not in ran.stdout


def test_the_doctor_gives_a_fix_with_each_finding(home):
    (home / "config.toml").write_text('prot = 1\nport = 0\nmodel = "qwen2.5-coder-3b"')
    (home / "events").write_text("a file, where the folder should be")
    ran = run("doctor")
    assert ran.returncode == 1
    for fix in (
        "Did you mean 'port'",
        "Make it writable",
        "ghostfill models pull qwen2.5-coder-3b",
    ):
        assert fix in ran.stdout


def test_the_doctor_outlives_a_llama_cpp_that_dies_of_an_illegal_instruction(tmp_path):
    (tmp_path / "llama_cpp.py").write_text("import os, signal; os.kill(os.getpid(), signal.SIGILL)")
    ran = run("doctor", PYTHONPATH=str(tmp_path), GHOSTFILL_PORT="0")
    assert "built for another processor" in ran.stdout
    assert "pip install --force-reinstall" in ran.stdout


@pytest.mark.parametrize(("value", "symptom"), [(np.nan, "not a number"), (-1.0, "nonsense")])
def test_damaged_weights_are_refused(copy, value, symptom):
    tensor = next(e for e in gguf.GGUFReader(copy).tensors if e.name == "output_norm.weight")
    overwrite(copy, tensor.data_offset, (tensor.data * np.float32(value)).tobytes())
    ran = run("serve", "--model", copy, "--port", 0)
    assert ran.returncode == 1
    assert "weights are damaged" in ran.stderr
    assert symptom in ran.stderr


def test_swapped_markers_are_put_right_and_that_is_remembered(copy, home):
    with copy.open("rb") as file:
        header = file.read(8 * 2**20)
    overwrite(copy, header.index(b"<|fim_suffix|>"), b"<|fim_middle|>")
    overwrite(copy, header.index(b"<|fim_middle|>"), b"<|fim_suffix|>")
    with daemon("--model", copy) as server:
        assert "markers are swapped" in server.said
        assert server.complete("python", "days = [1, 2, █, 4, 5]\n") == "3"
    stored = json.loads((home / "checks.json").read_text())
    (diagnosis,) = stored.values()
    diagnosis["findings"] = ["Remembered."]
    (home / "checks.json").write_text(json.dumps(stored))
    with daemon("--model", copy) as server:
        assert "Remembered." in server.said


@pytest.mark.parametrize(
    ("tokens", "told"), [(32, "32 tokens is too small"), (2**20, "larger than the model's")]
)
async def test_a_context_that_is_too_small_or_too_large_is_named(monkeypatch, tokens, told):
    def backend(_path, _device, _threads, wanted):
        model = sensible()
        model.context_tokens = min(wanted, 4096)
        return model

    monkeypatch.setattr(llama, "LlamaBackend", backend)
    runtime = loading.Runtime(Device.CPU, context_tokens=tokens)
    loaded = await loading.load_model(None, runtime, PromptOptions(), None)
    await loaded.generator.close()
    (warning,) = loaded.warnings
    assert told in warning


def test_a_real_tiny_context_is_named_at_the_start_and_at_a_request(granite):
    with daemon("--model", granite, GHOSTFILL_CONTEXT_TOKENS="16") as server:
        assert "16 tokens is too small" in server.said
        with pytest.raises(urllib.error.HTTPError) as refused:
            server.call("/v1/completions", {"prompt": "word " * 20})
    assert b"context of 16 tokens" in refused.value.read()


async def test_a_gap_that_cannot_fit_is_told_so(tmp_path):
    model = ScriptedModel()
    model.context_tokens = 3
    async with serving(model, tmp_path) as client:
        assert "too small" in await refusal(client, "/v1/completions", **body("go", "a := █\n"))


@pytest.mark.parametrize("spoil", [np.flip, lambda row: row * np.nan], ids=["wrong", "nan"])
def test_a_gpu_that_returns_wrong_logits_gives_way_to_the_cpu(spoil):
    models = {Device.CUDA: sensible("cuda"), Device.CPU: sensible()}
    honest = models[Device.CUDA].logits
    models[Device.CUDA].logits = lambda: spoil(honest())
    backend, diagnosis = open_checked(models.get, Device.CUDA, None)
    assert (backend.device, diagnosis.needs_cpu, models[Device.CUDA].is_closed) == (
        "cpu",
        True,
        True,
    )
    assert "offload is at fault" in diagnosis.findings[0]
    assert open_checked(sensible, Device.CUDA, diagnosis)[0].device == "cpu"


def test_a_gpu_that_fails_only_after_a_marker_gives_way_to_the_cpu():
    models = {Device.CUDA: (gpu := sensible("cuda")), Device.CPU: sensible()}
    honest, marker = gpu.logits, gpu.vocabulary.specials["<|fim_prefix|>"]
    gpu.logits = lambda: np.flip(honest()) if marker in gpu.tokens else honest()
    assert open_checked(models.get, Device.CUDA, None)[0].device == "cpu"


@pytest.mark.parametrize(("may_choose", "used"), [(True, "cpu"), (False, "cuda")])
def test_a_gpu_that_is_slower_than_the_cpu_is_used_only_if_it_is_named(may_choose, used):
    def open_on(device):
        model = sensible(device)
        model.costs = Costs(*[0.01 if device == Device.CPU else 0.1] * 4)
        return model

    first, diagnosis = open_checked(open_on, Device.CUDA, None, may_choose=may_choose)
    later, _ = open_checked(open_on, Device.CUDA, diagnosis, may_choose=may_choose)
    assert (first.device, later.device, diagnosis.findings) == (used, used, ())


def test_a_healthy_gpu_is_kept():
    backend, diagnosis = open_checked(sensible, Device.CUDA, None)
    assert (backend.device, diagnosis) == ("cuda", Diagnosis())


@pytest.mark.parametrize("known", [None, Diagnosis()], ids=["unchecked", "checked before"])
@pytest.mark.parametrize("fails_at_load", [True, False])
async def test_a_gpu_without_the_memory_gives_way_to_the_cpu(monkeypatch, known, fails_at_load):
    def fail():
        raise DeviceError("Insufficient Memory")

    gpu = sensible("cuda")
    gpu.before_evaluating = fail

    def backend(_path, device, *_):
        return sensible() if device is Device.CPU else fail() if fails_at_load else gpu

    monkeypatch.setattr(llama, "LlamaBackend", backend)
    monkeypatch.setattr(gpus, "available_gpus", lambda **_: {Device.CUDA})
    loaded = await loading.load_model(None, loading.Runtime(Device.CUDA), PromptOptions(), known)
    await loaded.generator.close()
    assert (loaded.generator.device, loaded.diagnosis) == ("cpu", None)
    assert "may be out of memory: Insufficient Memory" in loaded.warnings[0]
    assert fails_at_load or gpu.is_closed


def test_an_error_that_a_gpu_only_logs_is_a_failure(monkeypatch, tmp_path):
    path = write_tiny_model("full attention", tmp_path / "tiny.gguf")
    with closing(llama.LlamaBackend(path, Device.CPU, 1)) as backend:
        backend.profile = profile_of(Device.METAL)
        log_error = lambda _: native_log.errors.append("Insufficient Memory")  # noqa: E731
        monkeypatch.setattr(llama.llama_cpp, "llama_synchronize", log_error)
        with pytest.raises(DeviceError, match="Insufficient Memory"):
            backend.evaluate([Span(0, 0, (5,), 1)], may_interrupt=False)


def test_a_model_that_cannot_follow_the_anchor_gets_the_usual_layout():
    model = sensible()
    honest, middle = model.logits, model.vocabulary.specials["<|fim_middle|>"]

    def logits():
        is_anchored = middle in model.tokens and not any(
            typed in model.vocabulary.decode(model.tokens[: model.tokens.index(middle)])
            for typed in (b"days = ", b"sys\nimport", b"return a")
        )
        return np.zeros_like(honest()) if is_anchored else honest()

    model.logits = logits
    _, diagnosis = open_checked(lambda _: model, Device.CPU, None)
    assert (diagnosis.needs_usual_layout, diagnosis.marker_order) == (True, (0, 1, 2))


def test_a_tokenizer_that_changes_text_is_refused():
    model = sensible()
    model.vocabulary._tokenize = lambda text: list(text.upper())
    with pytest.raises(ModelError, match="tokenizer is at fault"):
        open_checked(lambda _: model, Device.CPU, None)
    assert model.is_closed


def test_a_build_without_the_gpu_that_was_asked_for_says_so_once(granite):
    missing = next(
        each for each in (Device.CUDA, Device.METAL) if each not in gpus.available_gpus()
    )
    with daemon(
        "--model", granite, "--device", missing.upper(), GHOSTFILL_SELF_CHECK="0"
    ) as server:
        assert server.call("/v1/health")["device"] == "cpu"
    assert server.said.count(f"-DGGML_{missing.upper()}=ON") == 1

"""Each set of CPU kernels that this processor runs, called by ggml and compared with numpy."""

import multiprocessing
import platform
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import gguf
import numpy as np
import pytest

from ghostfill.engine.model import kernels
from ghostfill.engine.model.gguf_file import file_type
from ghostfill.engine.model.kernels import graph
from scripts.build_kernels import KernelsHook, _compile
from tests.support import ggml
from tests.support.tiny_models import write_tiny_model

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"),
    reason="the kernels need x86-64 and ELF's symbol interposition, which Wine lacks",
)


@pytest.fixture(scope="module", params=kernels.usable())
def run(request):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, ggml.start_with, (request.param,)) as process:
        yield lambda *call: process.submit(*call).result()


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def exact_in_q8(rng, rows, width):
    """Numbers that quantising leaves as they are, so that no rounding hides a fault."""
    blocks = rng.integers(-127, 128, (rows, width // 32, 32)).astype(np.float32)
    blocks[..., 0] = rng.choice([-127, 127], blocks.shape[:2])
    scales = 2.0 ** rng.integers(-9, -3, (*blocks.shape[:2], 1))
    return (blocks * scales).reshape(rows, width).astype(np.float32)


def attention_inputs(rng, heads, groups, width, tokens, cells):
    queries = rng.normal(size=(heads, tokens, width)).astype(np.float32)
    keys, values = rng.normal(size=(2, groups, cells, width)).astype(np.float16)
    mask = rng.choice([0, -1.5, -np.inf], (tokens, cells)).astype(np.float16)
    mask[:, cells // 2] = 0
    return queries, keys, values, mask


def expected_attention(queries, keys, values, mask, scale, soft_cap=0):
    keys, values = (np.repeat(each, len(queries) // len(keys), 0) for each in (keys, values))
    scores = queries.astype(np.float64) @ keys.transpose(0, 2, 1) * scale
    scores = (soft_cap * np.tanh(scores / soft_cap) if soft_cap else scores) + mask
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (weights / weights.sum(-1, keepdims=True) @ values).transpose(1, 0, 2)


@pytest.mark.parametrize(
    ("rows", "width", "tokens", "threads"),
    [
        (16, 32, 1, 1),
        (16, 64, 2, 3),
        (256, 1024, 8, 2),
        (128, 896, 13, 3),
        (48, 4864, 5, 2),
        (32, 18944, 61, 2),
    ],
)
def test_a_product_agrees_with_numpy(run, rng, rows, width, tokens, threads):
    weights, activations = exact_in_q8(rng, rows, width), exact_in_q8(rng, tokens, width)
    result, passed_on = run(ggml.product, weights, activations, threads)
    assert not passed_on
    assert np.allclose(result, activations.astype(np.float64) @ weights.T, rtol=1e-5, atol=2e-3)


@pytest.mark.parametrize("kind", [graph.Q5_0, graph.Q8_0, graph.Q4_K, graph.Q6_K])
@pytest.mark.parametrize(
    ("rows", "width", "tokens", "threads"), [(16, 256, 1, 1), (96, 1024, 15, 3), (32, 8960, 61, 2)]
)
def test_a_product_agrees_with_llama_cpp(run, rng, kind, rows, width, tokens, threads):
    # Groups of different sizes and means use all the bits of their scales.
    groups = rng.normal(size=(2, rows, width // 16, 1))
    weights = rng.normal(size=(rows, width // 16, 16)) * groups[0] + groups[1]
    weights = weights.reshape(rows, width)
    inputs = (each.astype(np.float32) for each in (weights, rng.normal(size=(tokens, width))))
    (ours, passed_on), (theirs, _) = run(ggml.products, *inputs, kind, threads)
    assert not passed_on
    assert np.allclose(ours, theirs, atol=1e-4 * np.abs(theirs).max())


def test_a_files_quantisation_is_read_from_its_header(tmp_path, granite):
    (tmp_path / "torn.gguf").write_bytes(b"GGUF")
    files = (granite, tmp_path / "torn.gguf", write_tiny_model("hybrid", tmp_path / "untyped.gguf"))
    assert [*map(file_type, files)] == [gguf.LlamaFileType.MOSTLY_Q8_0, None, None]


def test_the_largest_values_do_not_overflow(run):
    weights = np.tile(np.float32([[127], [-127]]), (8, 64))
    result, _ = run(ggml.product, weights, weights[:2], 1)
    assert np.array_equal(result, weights[:2] @ weights.T)


@pytest.mark.parametrize("kind", [graph.Q5_0, graph.Q4_K, graph.Q6_K])
def test_the_largest_small_quants_do_not_overflow(run, kind):
    weights = np.tile(np.float32([-32, *[31] * 15]), (16, 16))
    activations = np.ones((2, 256), np.float32)
    (ours, _), (theirs, _) = run(ggml.products, weights, activations, kind, 1)
    assert np.allclose(ours, theirs, rtol=1e-4)


def test_a_token_gets_the_same_product_in_any_batch(run, rng):
    weights = rng.normal(size=(32, 2048)).astype(np.float32)
    activations = rng.normal(size=(11, 2048)).astype(np.float32)
    together, _ = run(ggml.product, weights, activations, 2)
    assert np.array_equal(together[3:4], run(ggml.product, weights, activations[3:4], 1)[0])


def test_a_matrix_that_may_change_is_not_packed(run, rng):
    *matrices, activations = (exact_in_q8(rng, 16, 64) for _ in range(3))
    found = run(ggml.products_of_changing_matrix, matrices, activations)
    assert np.allclose(found, [activations @ each.T for each in matrices], atol=1e-3)


# Granite's width, and that of Qwen's 0.5B.
@pytest.mark.parametrize(("name", "width"), [(b"token_embd.weight", 1024), (b"output.weight", 896)])
def test_the_top_logits_are_exact_and_the_others_close(run, rng, name, width):
    weights, activations = exact_in_q8(rng, 20_000, width), exact_in_q8(rng, 18, width)
    expected = activations @ weights.T
    found, _ = run(ggml.product, weights, activations, 3, graph.Q8_0, name)
    errors = np.take_along_axis(found - expected, np.argsort(-expected), 1) / expected.std()
    assert np.abs(errors[:, :500]).max() < 1e-4
    assert 0.01 < errors[:, 5000:].std() < 0.08
    assert np.abs(errors.mean(1)).max() < 0.005
    alone, _ = run(ggml.product, weights, activations[17:], 1, graph.Q8_0, name)
    assert np.array_equal(alone, found[17:])


def test_packed_weights_take_the_files_place_in_memory_and_go_with_the_model(run, granite):
    before, loaded, after = run(ggml.memory_of_model, granite)
    assert loaded - before < 1.5 * granite.stat().st_size
    assert after - before < 0.3 * granite.stat().st_size


@pytest.mark.parametrize(("rows", "kind"), [(20, graph.Q8_0), (16, gguf.GGMLQuantizationType.F32)])
def test_other_products_are_left_to_llama_cpp(run, rng, rows, kind):
    weights, activations = exact_in_q8(rng, rows, 64), exact_in_q8(rng, 4, 64)
    result, passed_on = run(ggml.product, weights, activations, 2, kind)
    assert passed_on == {"product"}
    assert np.allclose(result, activations @ weights.T, atol=1e-3)


@pytest.mark.parametrize(
    ("heads", "groups", "width", "tokens", "cells", "threads", "scale"),
    [
        (1, 1, 16, 1, 1, 2, 0.25),
        (16, 4, 64, 1, 700, 2, 0.125),
        (14, 2, 64, 5, 37, 3, 0.125),
        (12, 2, 128, 70, 256, 2, 0.09),
        (32, 1, 256, 2, 100, 1, 0.06),
        (33, 1, 64, 2, 40, 2, 0.125),
        (4, 4, 80, 3, 300, 2, 8.0),
    ],
)
def test_attention_agrees_with_numpy(run, rng, heads, groups, width, tokens, cells, threads, scale):
    inputs = attention_inputs(rng, heads, groups, width, tokens, cells)
    result, passed_on = run(ggml.attention, *inputs, threads, scale, 0)
    assert not passed_on
    assert np.allclose(result, expected_attention(*inputs, scale), atol=1e-4)


def test_each_slice_of_a_batch_sees_the_cells_on_its_list(run, rng):
    _, keys, values, _ = attention_inputs(rng, 8, 2, 64, 1, 200)
    slices = [attention_inputs(rng, 8, 2, 64, 2, 40) for _ in range(3)]
    queries, _, _, masks = map(np.stack, zip(*slices, strict=True))
    lists = np.int32([rng.permutation(200)[:40] for _ in slices])
    lists[1, 30:], masks[1, :, 30:] = -1, -np.inf
    result, passed_on = run(ggml.attention_by_lists, queries, keys, values, masks, lists, 0.125)
    assert not passed_on
    for at, cells in enumerate(lists):
        inputs = queries[at], keys[:, cells], values[:, cells], masks[at]
        assert np.allclose(result[at], expected_attention(*inputs, 0.125), atol=1e-4)


def test_nothing_leaks_from_a_hidden_cell(run, rng):
    queries, keys, values, mask = attention_inputs(rng, 4, 2, 64, 2, 50)
    mask[:, 7], mask[1] = -np.inf, -np.inf
    expected = expected_attention(queries[:, :1], keys, values, mask[:1], 0.125)
    keys[:, 7] = values[:, 7] = np.nan
    result, _ = run(ggml.attention, queries, keys, values, mask, 2, 0.125, 0)
    assert np.allclose(result[:1], expected, atol=1e-4)
    assert not result[1].any()


def test_a_damaged_key_shows_in_the_result(run, rng):
    queries, keys, values, mask = attention_inputs(rng, 1, 1, 64, 1, 50)
    keys[0, 25, 3] = np.nan
    assert np.isnan(run(ggml.attention, queries, keys, values, mask, 1, 0.125, 0)[0]).all()


@pytest.mark.parametrize(("heads", "width", "soft_cap"), [(2, 64, 1.0), (2, 36, 0), (2, 512, 0)])
def test_other_attention_is_left_to_llama_cpp(run, rng, heads, width, soft_cap):
    inputs = attention_inputs(rng, heads, 1, width, 2, 40)
    result, passed_on = run(ggml.attention, *inputs, 2, 0.125, soft_cap)
    assert passed_on == {"attention"}
    assert np.allclose(result, expected_attention(*inputs, 0.125, soft_cap), atol=0.02)


def test_the_real_model_runs_on_the_kernels_alone(run, granite):
    assert run(ggml.passed_on_by_model, granite) == (b" np", set())


def test_every_set_that_the_processor_runs_is_found_and_the_best_is_first():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    assert [*kernels.usable()] == [name for name, each in kernels.FEATURES.items() if each <= flags]


def test_the_kernels_are_for_the_pinned_llama_cpp_and_no_other(monkeypatch):
    assert version("llama-cpp-python") == kernels.LLAMA_RELEASE
    monkeypatch.setattr(kernels, "LLAMA_RELEASE", "0.0.1")
    assert kernels.load_best() is None


def test_they_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("GHOSTFILL_NO_KERNELS", "1")
    assert kernels.load_best() is None


def test_a_library_that_does_not_load_costs_only_speed(monkeypatch, tmp_path, caplog):
    (tmp_path / "torn.so").write_bytes(b"\x7fELF")
    monkeypatch.setattr(kernels, "file_of", lambda _: tmp_path / "torn.so")
    assert kernels.load_best() is None
    assert "Cannot load torn.so" in caplog.text


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_without_a_compiler_the_package_builds_without_them(
    monkeypatch, pytestconfig, capsys, compiler
):
    monkeypatch.setenv("CC", compiler)
    hook = KernelsHook(str(pytestconfig.rootpath), {}, None, None, "", "wheel")
    hook.initialize("standard", wheel := {"force_include": {}})
    hook.finalize("standard", wheel, "")
    assert wheel == {"force_include": {}}
    assert "Leaving out the avx2 kernels" in "".join(capsys.readouterr())


WITH_KERNELS = """
import sys
from ghostfill.__main__ import main
from ghostfill.engine.model import kernels
library = sys.argv.pop(1)
kernels.usable = lambda: {"avx2": library}
main()
"""


@pytest.mark.skipif(
    "avx2" not in kernels.usable(), reason="the kernels need AVX2, and ELF, which Wine lacks"
)
@pytest.mark.parametrize(
    ("file", "right", "wrong", "operation"),
    [
        ("matmul.c", "block->values + 4 * quad", "block->values + quad", "matrix product"),
        ("attention.c", "1 / total", "1.1f / total", "attention"),
    ],
)
def test_kernels_that_differ_from_ggml_are_switched_off_with_a_warning(
    granite, pytestconfig, tmp_path, file, right, wrong, operation
):
    sources = shutil.copytree(pytestconfig.rootpath / "engine/model/kernels", tmp_path / "sources")
    (sources / file).write_text((sources / file).read_text().replace(right, wrong))
    assert _compile(sources, kernels.FEATURES["avx2"], tmp_path / "wrong.so") is None
    (tmp_path / "a.py").write_text("import pandas as pd\nimport numpy as \n")
    arguments = ["complete", f"{tmp_path}/a.py:2:17", "--model", granite, "--max-tokens", "1"]
    arguments += ["--device", "cpu"]
    command = [sys.executable, "-c", WITH_KERNELS, tmp_path / "wrong.so", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.stdout == "np"
    assert f"give another {operation} than llama.cpp's own, so they are switched off" in ran.stderr

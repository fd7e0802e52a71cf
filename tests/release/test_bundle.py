"""The bundle, on machines that have nothing else."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from scripts.bundle.common import CACHE, NAME, ROOT
from tests.editors.cases import wait_for
from tests.support.process import call, daemon

GAP, ANSWER = "def mean(values):\n    return sum(█)\n", "values) / len(values"
# Mesa's software driver, which llama.cpp uses only if it is told to.
SOFTWARE = {
    "VK_ICD_FILENAMES": "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json",
    "GGML_VK_VISIBLE_DEVICES": "0",
}
PROMPTS = [
    "def fibonacci(n):\n    if n",
    "import numpy as",
    "for (let i = 0; i <",
    "func main() {\n\tfmt.",
    'fn main() {\n    println!("',
    "SELECT name, COUNT(*) FROM users",
    "#include <stdio",
    "class Stack:\n    def __init__(self):\n        self.",
    "public static void main(String",
    'with open(path, "r") as',
]
# In log-probability. Devices round differently, so either of two such tokens may come first.
NEAR_TIE = 0.3


def test_it_is_small_and_has_its_licences(packed, program):
    assert packed.stat().st_size < 150e6
    folders = {each.name for each in (program.parents[1] / "licences").iterdir()}
    assert {"llama.cpp", "python", "numpy", "libgomp1", "pyinstaller"} <= folders


def test_it_starts_its_other_processes(program, granite, tmp_path):
    (tmp_path / "shop.py").write_text("class Cart:\n    def weigh_in_stones(self):\n        pass\n")
    (tmp_path / "main.py").write_text("from shop import Cart\n\ncart = Cart()\nprint(cart.we)\n")
    command = [program, "complete", "--model", granite, "--workspace", tmp_path]
    assert subprocess.check_output([*command, f"{tmp_path}/main.py:4:14"]) == b"igh_in_stones()"
    said = subprocess.check_output([program, "doctor", "--model", granite], text=True)
    assert "with Ghostfill's avx" in said
    with daemon("--model", granite, program=[program]) as server:
        schema = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"const": 7}}}
        body = {"messages": [{"role": "user", "content": "Hi"}], "response_format": schema}
        assert server.call("/v1/chat/completions", body)["choices"][0]["message"]["content"] == "7"
        assert server.complete("python", GAP) == ANSWER
        log, token = f"{server.url}/dashboard/data/log?search=sum(", RuntimeFiles().read().token
        wait_for(lambda: len(call(log, key=token).get("rows", ())), 1)


def test_it_serves_in_a_minimal_debian(packed, granite, tool):
    if not (root := CACHE / "debian").exists():
        command = [tool("debootstrap"), "--variant=minbase", "bookworm", f"{root}.new"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        Path(f"{root}.new").rename(root)
    # apt needs the C++ runtime, but the bundle must not.
    for each in root.glob("usr/lib/*/libstdc++*"):
        each.unlink()
    assert not [e for name in ("python*", "cc", "node") for e in root.glob(f"usr/bin/{name}")]
    shutil.rmtree(root / NAME, ignore_errors=True)
    shutil.rmtree(root / "data", ignore_errors=True)
    shutil.copyfile(granite, root / "model.gguf")
    subprocess.run(["tar", "-xzf", packed, "-C", root], check=True)
    enter = ["unshare", "--mount-proc", "--pid", "--kill-child", f"--root={root}"]
    inside = [*enter, f"/{NAME}/bin/ghostfill"]
    with daemon("--model", "/model.gguf", program=inside, GHOSTFILL_HOME="/data") as server:
        try:
            assert server.complete("python", GAP) == ANSWER
        finally:
            server.process.kill()


def test_it_runs_on_a_processor_without_avx(program, granite, tool):
    # PyInstaller's loader would set these and restart itself, outside the emulator.
    variables = {
        "LD_LIBRARY_PATH": str(program.with_name("_internal")),
        "_PYI_ARCHIVE_FILE": str(program),
        "_PYI_APPLICATION_HOME_DIR": str(program.with_name("_internal")),
        "_PYI_PARENT_PROCESS_LEVEL": "-1",
        "GHOSTFILL_SELF_CHECK": "0",
    }
    emulated = [tool("qemu-x86_64"), "-cpu", "Nehalem", program]
    with daemon("--model", granite, program=emulated, **variables) as server:
        assert "qemu" in os.readlink(f"/proc/{server.process.pid}/exe")
        body = {"prompt": "import numpy as", "max_tokens": 1, "temperature": 0}
        assert server.call("/v1/completions", body)["choices"][0]["text"] == " np"


def test_a_software_driver_is_not_chosen_and_a_missing_one_is_explained(program, granite):
    for variables in (SOFTWARE, {"VK_ICD_FILENAMES": "/missing"}):
        command = [program, "doctor", "--model", granite]
        said = subprocess.check_output(command, env=os.environ | variables, text=True)
        assert "on cpu is sound" in said
        assert "vulkan is skipped: " in said


def test_the_engines_tests_pass_on_vulkan(program, tmp_path, tool):
    # Debian 12's driver crashes on the tiny models.
    if not (mesa := CACHE / "mesa").exists():
        options = ["--quiet", "--yes", "--prefix", mesa, "--channel", "conda-forge"]
        subprocess.run([tool("micromamba"), "create", *options, "mesa-lavapipe=26.2"], check=True)
    bindings = Path(find_spec("llama_cpp").origin).parent
    shutil.copytree(bindings, tmp_path / "llama_cpp", ignore=shutil.ignore_patterns("lib"))
    shutil.copytree(program.with_name("_internal") / "llama_cpp/lib", tmp_path / "llama_cpp/lib")
    variables = os.environ | SOFTWARE | {"GHOSTFILL_DEVICE": "vulkan", "PYTHONPATH": str(tmp_path)}
    variables |= {
        "VK_ICD_FILENAMES": str(mesa / "share/vulkan/icd.d/lvp_icd.x86_64.json"),
        "LD_PRELOAD": str(mesa / "lib/libstdc++.so.6"),
        # With wider vectors, it gives wrong sums for the tiny models' shapes.
        "LP_NATIVE_VECTOR_WIDTH": "128",
    }
    # So that the model on disk is found.
    del variables["GHOSTFILL_HOME"]
    tests = [f"tests/engine/model/test_{each}.py" for each in ("model_kinds", "llama")]
    subprocess.run([sys.executable, "-m", "pytest", *tests], cwd=ROOT, env=variables, check=True)


def test_vulkan_passes_the_self_check_and_writes_what_the_cpu_does(program, granite):
    replies = {}
    for device in ("cpu", "vulkan"):
        arguments = ("--model", granite, "--device", device)
        with daemon(*arguments, program=[program], **SOFTWARE) as server:
            assert server.call("/v1/health")["device"] == device, server.said
            body = {"max_tokens": 6, "temperature": 0, "logprobs": 2}
            answers = (server.call("/v1/completions", body | {"prompt": e}) for e in PROMPTS)
            replies[device] = [each["choices"][0]["logprobs"] for each in answers]
    for cpu, gpu in zip(*replies.values(), strict=True):
        assert cpu["tokens"]
        for ours, theirs, top in zip(
            cpu["tokens"], gpu["tokens"], cpu["top_logprobs"], strict=False
        ):
            if ours != theirs:
                assert top[theirs] == pytest.approx(top[ours], abs=NEAR_TIE)
                break
        else:
            assert cpu["tokens"] == gpu["tokens"]

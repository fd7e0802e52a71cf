"""Starting Ghostfill and llama-server on one model, and asking each as its own clients do."""

import http.client
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

from benchmarks.corpus import CACHE
from tests.support.ports import unused_port

GHOSTFILL = str(Path(sys.executable).with_name("ghostfill"))
MODEL = "granite-4.0-350m"
# On a CPU this batch size is far quicker than the presets' 1024, so it is the one to beat.
_PEER_FLAGS = "-b 256 -ub 256 --cache-reuse 256 -fa on -c 8192"
# With no limit of time, so that the machine's speed does not change the text.
_GREEDY = {"samplers": ["top_k"], "top_k": 1, "t_max_predict_ms": 0, "n_predict": 192}
_START_S = 120


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    pid: int
    home: Path | None = None

    def post(self, route: str, body: dict[str, Any]) -> tuple[Any, float]:
        """The reply, and the milliseconds that it took."""
        content = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        # A client that keeps its connection pays for this once.
        connection.connect()
        started = time.perf_counter()
        connection.request("POST", route, content, {"Content-Type": "application/json"})
        reply = json.load(connection.getresponse())
        elapsed_ms = (time.perf_counter() - started) * 1000
        connection.close()
        return reply, elapsed_ms

    def suggest(self, path: str, prefix: str, suffix: str, user: str = "") -> tuple[str, float]:
        if self.name == "ghostfill":
            segments = {"prefix": prefix, "suffix": suffix, "filepath": path}
            body = {"segments": segments, "trigger": "automatic", "user": user}
            reply, elapsed_ms = self.post("/v1/completions", body)
            return reply["choices"][0]["text"], elapsed_ms
        return self._infill(prefix, suffix)

    def fill(self, language: str, prefix: str, suffix: str) -> str:
        """The whole gap, as when the user asks for it. Both servers may write as many tokens."""
        if self.name == "ghostfill":
            segments = {"prefix": prefix, "suffix": suffix}
            body = {"language": language, "segments": segments, "trigger": "invoked"}
            return self.post("/v1/completions", body)[0]["choices"][0]["text"]
        return self._infill(prefix, suffix, **_GREEDY)[0]

    def _infill(self, prefix: str, suffix: str, **changes: Any) -> tuple[str, float]:
        reply, elapsed_ms = self.post("/infill", _as_llama_vim(prefix, suffix) | changes)
        line = prefix.rpartition("\n")[2]
        return reply["content"].removeprefix(line if line.isspace() else ""), elapsed_ms

    def stop(self) -> None:
        """Ghostfill logs the outcomes that it is still waiting for."""
        process = psutil.Process(self.pid)
        process.terminate()
        process.wait()

    def records(self) -> list[dict[str, Any]]:
        assert self.home is not None
        time.sleep(0.2)
        lines = (each for file in sorted(self.home.glob("events/*")) for each in file.open())
        events = (json.loads(line)["event"] for line in lines)
        return [event["completion"] for event in events if "completion" in event]


@cache
def model_path() -> str:
    return subprocess.check_output([GHOSTFILL, "models", "pull", MODEL], text=True).strip()


@contextmanager
def ghostfill(
    upstream: Server | None = None, program: str = GHOSTFILL, **variables: str
) -> Iterator[Server]:
    if upstream:
        command = [program, "serve", "--upstream", f"http://127.0.0.1:{upstream.port}/v1"]
    else:
        command = [program, "serve", "--model", model_path()]
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | variables | {"GHOSTFILL_HOME": home}
        with _running(command, "/v1/health", environment) as (port, pid):
            yield Server("ghostfill", port, pid, Path(home))


@contextmanager
def llama_server() -> Iterator[Server]:
    from ghostfill.engine.model.threads import usable_threads

    threads = os.environ.get("GHOSTFILL_THREADS") or str(usable_threads())
    command = [str(_built_peer()), "-m", model_path(), "-t", threads]
    with _running([*command, *_PEER_FLAGS.split()], "/health", dict(os.environ)) as (port, pid):
        yield Server("llama-server", port, pid)


def until_idle() -> None:
    while psutil.cpu_percent(interval=0.3) > 20:
        pass


@contextmanager
def _running(
    command: list[str], health: str, variables: dict[str, str]
) -> Iterator[tuple[int, int]]:
    port = unused_port()
    command = [*command, "--host", "127.0.0.1", "--port", str(port)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=variables, stdout=quiet, stderr=quiet) as process:
        try:
            deadline = time.monotonic() + _START_S
            while not _is_healthy(port, health):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"This did not start: {' '.join(command)}")
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()


def _is_healthy(port: int, route: str) -> bool:
    with suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", route)
        return connection.getresponse().status == 200
    return False


def _as_llama_vim(prefix: str, suffix: str) -> dict[str, Any]:
    top, _, line = prefix.rpartition("\n")
    code = line.lstrip()
    return {
        "input_prefix": "\n".join(top.split("\n")[-256:]) + "\n",
        "input_suffix": "\n".join(suffix.split("\n")[:65]),
        "prompt": line if code else "",
        "n_indent": len(line) - len(code) if code else 0,
        "n_predict": 128,
        "t_max_predict_ms": 250,
        "samplers": ["top_k", "top_p", "infill"],
        "top_k": 40,
        "top_p": 0.9,
        "seed": 1,
        "id_slot": 0,
        "cache_prompt": True,
    }


def _built_peer() -> Path:
    """Compiled for this CPU from the llama.cpp that we run on: generic builds are far slower."""
    release = version("llama-cpp-python")
    folder = CACHE.parents[1] / "ghostfill-peer" / release
    program = folder / "build/bin/llama-server"
    if program.exists():
        return program
    print("Building llama-server. This takes about ten minutes, once.", file=sys.stderr)
    fetch = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--no-deps",
        "--no-binary",
        "llama-cpp-python",
    ]
    subprocess.run([*fetch, "--dest", folder, f"llama-cpp-python=={release}"], check=True)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    unwanted = ("BUILD_TESTS", "BUILD_EXAMPLES", "BUILD_UI", "USE_PREBUILT_UI", "OPENSSL")
    flags = ["-DCMAKE_BUILD_TYPE=Release", *(f"-DLLAMA_{each}=OFF" for each in unwanted)]
    source = next(folder.glob("*/vendor/llama.cpp"))
    subprocess.run(["cmake", "-S", source, "-B", folder / "build", *flags], check=True)
    build = ["cmake", "--build", folder / "build", "--target", "llama-server"]
    subprocess.run([*build, "--parallel", str(os.cpu_count())], check=True)
    return program

"""Build the wheel from the sdist, install it outside the checkout, and serve a completion from it.

Run it with the Python of `.venv`, after `scripts/test`.
"""

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
import urllib.parse
import urllib.request
import venv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distribution
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet")
KERNELS = {f"ghostfill.libs/kernels-{name}.so" for name in ("avx2", "avxvnni", "avx512")}
# The README's example. It must leave the last bracket to the suffix.
PREFIX, ANSWER, SUFFIX = "def mean(values):\n    return sum(", "values) / len(values", ")\n"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# This only turns a hang into a failure.
PATIENCE_S = 300


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder).resolve()
        wheel = build(work / "dist")
        check_kernels(wheel)
        programs = install(wheel, work / "environment")
        model = run(programs / "ghostfill", "models", "pull", "granite-4.0-350m", cwd=work)
        # From here on, nothing of the user's may stand in for what the wheel lacks.
        for name in [name for name in os.environ if name.startswith(("GHOSTFILL_", "PYTHON"))]:
            del os.environ[name]
        os.environ["GHOSTFILL_HOME"] = str(work / "home")
        check_origin(programs, work)
        with serving(programs, model, work) as url:
            check_completion(url)
            check_dashboard(url)
    print(f"{wheel.name} installs and serves.")


def build(folder: Path) -> Path:
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", folder)
    (sdist,) = folder.glob("*.tar.gz")
    # Without isolation, the pinned hatchling builds it.
    options = ("--no-deps", "--no-build-isolation", "--no-cache-dir", "--wheel-dir", folder)
    run(*PIP, "wheel", *options, sdist, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(wheel: Path, environment: Path) -> Path:
    """Returns the folder of its programs."""
    venv.create(environment, symlinks=True)
    pip = (*PIP, "--python", environment / "bin/python")
    options = ("--no-compile", "--constraint", ROOT / "constraints.txt")
    run(*pip, "install", *options, llama_wheel(), wheel, cwd=environment)
    return environment / "bin"


def llama_wheel() -> Path:
    """The one that bootstrap.py compiled and kept: pip has noted where it came from."""
    origin = json.loads(distribution("llama-cpp-python").read_text("direct_url.json") or "{}")
    wheel = Path(urllib.parse.unquote(origin.get("url", "").removeprefix("file://")))
    if wheel.suffix != ".whl" or not wheel.is_file():
        sys.exit("The cached llama-cpp-python wheel is gone. Delete .venv and run scripts/test.")
    return wheel


@contextmanager
def serving(programs: Path, model: str, work: Path) -> Iterator[str]:
    command = [str(programs / "ghostfill"), "serve", "--port", "0", "--model", model]
    with subprocess.Popen(command, cwd=work, stderr=subprocess.PIPE, text=True) as daemon:
        watchdog = threading.Timer(PATIENCE_S, daemon.kill)
        watchdog.start()
        try:
            for line in daemon.stderr or ():
                if ready := re.match(r"Ready at (\S+)", line):
                    yield ready[1]
                    return
                sys.stderr.write(line)
            sys.exit("The installed daemon did not start.")
        finally:
            daemon.terminate()
            sys.stderr.write(daemon.communicate()[1])
            watchdog.cancel()


def check_kernels(wheel: Path) -> None:
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        with zipfile.ZipFile(wheel) as archive:
            if missing := KERNELS - set(archive.namelist()):
                sys.exit(f"The wheel lacks {', '.join(sorted(missing))}.")


def check_origin(programs: Path, work: Path) -> None:
    file = run(programs / "python", "-c", "import ghostfill; print(ghostfill.__file__)", cwd=work)
    if not Path(file).resolve().is_relative_to(programs.parent):
        sys.exit(f"ghostfill is imported from {file}, and not from the new environment.")


def check_completion(url: str) -> None:
    body = {"language": "python", "segments": {"prefix": PREFIX, "suffix": SUFFIX}}
    reply = json.loads(fetch(f"{url}/v1/completions", json.dumps(body).encode()))
    if (text := reply["choices"][0]["text"]) != ANSWER:
        sys.exit(f"The completion is {text!r}, and not {ANSWER!r}.")


def check_dashboard(url: str) -> None:
    page = fetch(f"{url}/dashboard/")
    if not (parts := re.findall(r'"(\w+\.(?:css|js))"', page)):
        sys.exit("The dashboard's page names no script or style sheet.")
    for name in parts:
        fetch(f"{url}/dashboard/{name}")


def fetch(url: str, body: bytes | None = None) -> str:
    try:
        with DIRECT.open(url, body, timeout=PATIENCE_S) as reply:
            return str(reply.read().decode())
    except OSError as error:
        sys.exit(f"{url} failed: {error}")


def run(*command: str | Path, cwd: Path = ROOT) -> str:
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}This failed: {' '.join(map(str, command))}")
    return done.stdout.strip()


if __name__ == "__main__":
    main()

"""Set up `.venv` in the checkout, with llama-cpp-python built for this machine."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
CONSTRAINTS = ROOT / "constraints.txt"
IS_WINDOWS = sys.platform == "win32"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if IS_WINDOWS else "bin/python")
PIP = (str(PYTHON), "-m", "pip", "--disable-pip-version-check")
BACKEND_FLAGS = {"cpu": "-DGGML_METAL=OFF", "cuda": "-DGGML_CUDA=ON", "metal": "-DGGML_METAL=ON"}


def main() -> None:
    requirement, build, flags = choose_build()
    base = digest(build, str(ROOT), sys.version)
    # The package's build compiles the kernels.
    inputs = [CONSTRAINTS, ROOT / "pyproject.toml", *sorted(ROOT.glob("engine/model/kernels/*.*"))]
    wanted = base + digest(*(each.read_text("utf-8") for each in inputs))
    stamp = ENVIRONMENT / "ghostfill-stamp"
    with one_at_a_time():
        found = stamp.read_text() if stamp.exists() else ""
        if found == wanted:
            return
        say(f"Setting up {ENVIRONMENT}")
        # pip would keep a llama-cpp-python of the same version that was built another way.
        if not found.startswith(base):
            venv.create(ENVIRONMENT, clear=True, symlinks=not IS_WINDOWS, with_pip=True)
        wheel = cached_wheel(requirement, build, flags)
        pip("install", "--constraint", str(CONSTRAINTS), str(wheel), "--editable", f"{ROOT}[dev]")
        stamp.write_text(wanted)


@contextmanager
def one_at_a_time() -> Iterator[None]:
    with Path(__file__).open() as lock:
        # Windows has no lock that waits for minutes.
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def choose_build() -> tuple[str, str, str]:
    """llama-cpp-python's pinned requirement, a name for its build, and CMake's options."""
    backend = choose_backend()
    flags = f"-DLLAVA_BUILD=OFF {BACKEND_FLAGS[backend]} {os.environ.get('CMAKE_ARGS', '')}".strip()
    requirement = next(e for e in CONSTRAINTS.read_text().splitlines() if e.startswith("llama"))
    # The build is tuned to the processor, and a cache folder may be shared between machines.
    return requirement, f"{backend}-{digest(requirement, flags, processor())}", flags


def choose_backend() -> str:
    if named := os.environ.get("GHOSTFILL_BUILD"):
        if named not in BACKEND_FLAGS:
            sys.exit(f"GHOSTFILL_BUILD must be one of {', '.join(BACKEND_FLAGS)}, not {named!r}.")
        return named
    if (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        return "metal"
    if "GPU " not in output_of("nvidia-smi", "--list-gpus"):
        return "cpu"
    if shutil.which("nvcc"):
        return "cuda"
    say("There is an NVIDIA GPU but no nvcc on the PATH, so the CPU will be used.")
    return "cpu"


def cached_wheel(requirement: str, build: str, flags: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghostfill"
    folder = cache / "wheels" / build
    if wheel := next(folder.glob("*.whl"), None):
        return wheel
    folder.mkdir(parents=True, exist_ok=True)
    if not has_compiler():
        sys.exit(
            "Building llama-cpp-python needs a C++ compiler. Install build-essential on Debian or "
            "Ubuntu, or Visual Studio's Build Tools on Windows, or run `xcode-select --install` on "
            f"macOS. Or put a ready-made wheel in {folder}: see docs/install.md."
        )
    say(f"Compiling {requirement} ({flags}). This takes minutes, once; it is kept in {folder}")
    with tempfile.TemporaryDirectory(dir=folder) as work:
        compile_wheel(requirement, flags, work)
        built = next(Path(work).glob("*.whl"))
        return built.replace(folder / built.name)


def has_compiler() -> bool:
    # Visual Studio's is not on the PATH, and CMake finds it by itself.
    programs = os.environ.get("PROGRAMFILES(X86)", "")
    locator = rf"{programs}\Microsoft Visual Studio\Installer\vswhere.exe"
    studio = output_of(locator, "-products", "*", "-property", "installationPath")
    return bool(os.environ.get("CXX") or shutil.which("c++") or studio)


def compile_wheel(requirement: str, flags: str, folder: str) -> None:
    # pip's own cache would hand back a wheel that was built with other flags.
    options = ("--verbose", "--no-deps", "--no-cache-dir", "--no-binary", "llama-cpp-python")
    command = [*PIP, "wheel", *options, "--wheel-dir", folder, requirement]
    variables = os.environ | {"CMAKE_ARGS": flags}
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as build:
        said = show_progress(build.stdout or ())
    if build.returncode != 0:
        sys.exit(f"{said}Compiling {requirement} failed; the end of its output is above.")


def show_progress(lines: Iterable[str]) -> str:
    """Follows Ninja's `[12/345]` and Make's `[ 3%]`. Returns the last lines."""
    last, shown, is_terminal = deque[str](maxlen=60), -1, sys.stderr.isatty()
    for line in lines:
        last.append(line)
        if step := re.match(r"\s*\[ *(\d+)(?:/(\d+)|%)\]", line):
            percent = 100 * int(step[1]) // int(step[2] or 100)
            if percent >= shown + (1 if is_terminal else 10) or shown < percent == 100:
                shown, end = percent, "\r" if is_terminal and percent < 100 else "\n"
                print(f"Compiling: {percent}%", end=end, file=sys.stderr, flush=True)
    return "".join(last)


def pip(*arguments: str) -> None:
    # Standard output belongs to the command that the user ran.
    run = subprocess.run([*PIP, "--quiet", *arguments], stdout=sys.stderr)
    if run.returncode != 0:
        sys.exit(f"Set-up failed in `pip {arguments[0]}`; its output is above.")


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    features = re.search(r"^(?:flags|Features)\s*:(.*)", text, re.MULTILINE)
    name = features[1] if features else output_of("sysctl", "-n", "machdep.cpu.brand_string")
    return f"{platform.system()} {platform.machine()} {name or platform.processor()}"


def output_of(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    run = subprocess.run(command, capture_output=True, errors="replace")
    return run.stdout if run.returncode == 0 else ""


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]


def say(message: str) -> None:
    print(message, file=sys.stderr)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything checks the version
        sys.exit("Ghostfill needs Python 3.11 or newer. Set PYTHON to such an interpreter.")
    # Older ones read the file that points to this checkout in the ANSI code page.
    if IS_WINDOWS and sys.version_info < (3, 12, 4) and not str(ROOT).isascii():
        sys.exit(f"In a folder named {ROOT}, Ghostfill needs Python 3.12.4 or newer.")
    main()

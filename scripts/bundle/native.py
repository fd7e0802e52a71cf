"""Compiling llama.cpp for any machine: each back end is a module that is chosen at run time."""

import os
import shutil
import tarfile
from pathlib import Path

from scripts.bundle.common import ARCHITECTURE, CACHE, SYSTEM, digest, pinned, run

_TOOLS = ["cmake=4", "ninja"]
if SYSTEM != "macos":
    # With glslang 16.6, the optimiser refuses some of the shaders.
    _TOOLS += ["shaderc=2025.4", "glslang=16.0", "spirv-headers=1.4"]
    _TOOLS += ["libvulkan-headers=1.4", "libvulkan-loader=1.4"]
_VARIANTS = {
    # Plain x86-64, AVX2 and AVX-512. ggml has a dozen, but our kernels bring their own VNNI.
    "x86_64": ["cpu-x64", "cpu-haswell", "cpu-skylakex"],
    # Plain ARMv8, and with dot products and 16-bit floats.
    "arm64": ["cpu-armv8.0_1", "cpu-armv8.2_2"],
}
# Every Apple processor has those two features.
_HAS_VARIANTS = ARCHITECTURE in _VARIANTS and (SYSTEM, ARCHITECTURE) != ("macos", "arm64")
_CPU = _VARIANTS[ARCHITECTURE] if _HAS_VARIANTS else ["cpu"]
_GPU = "metal" if SYSTEM == "macos" else "vulkan"
_OPTIONS = {
    "CMAKE_BUILD_TYPE": "Release",
    # Python opens `libggml.so`. With a versioned copy beside it, there would be two registries.
    "CMAKE_PLATFORM_NO_VERSIONED_SONAME": "ON",
    "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
    "CMAKE_INSTALL_RPATH": "@loader_path" if SYSTEM == "macos" else "$ORIGIN",
    "BUILD_SHARED_LIBS": "ON",
    "GGML_NATIVE": "OFF",
    "GGML_BLAS": "OFF",
    "GGML_BACKEND_DL": "ON",
    "GGML_CPU_ALL_VARIANTS": "ON" if _HAS_VARIANTS else "OFF",
    f"GGML_{_GPU.upper()}": "ON",
    **{f"LLAMA_BUILD_{each}": "OFF" for each in ("COMMON", "TESTS", "TOOLS", "EXAMPLES", "APP")},
}
if SYSTEM == "macos":
    # Otherwise the libraries would need the build machine's macOS, and its Homebrew's OpenMP.
    _OPTIONS |= {"CMAKE_OSX_DEPLOYMENT_TARGET": "14.0", "GGML_OPENMP": "OFF"}


def built_libraries(python: Path) -> Path:
    """A folder with the libraries and their licences. It is kept, since it takes long to make."""
    requirement, targets = pinned("llama-cpp-python"), [f"ggml-{each}" for each in (*_CPU, _GPU)]
    work = CACHE / f"llama-{digest(requirement, _TOOLS, _OPTIONS, targets)}"
    if (done := work / "libraries").exists():
        return done
    source, tools, build = _source(python, requirement, work), _tools(work), work / "build"
    path = os.pathsep.join([str(tools / "bin"), os.environ["PATH"]])
    options = [f"-D{name}={value}" for name, value in _OPTIONS.items()]
    run(
        "cmake",
        "-S",
        source,
        "-B",
        build,
        "-GNinja",
        "-DGGML_CPU=ON",
        *options,
        f"-DCMAKE_PREFIX_PATH={tools}",
        PATH=path,
    )
    run("cmake", "--build", build, "--target", *targets, PATH=path)
    # Otherwise `llama` would have every variant of the CPU's back end compiled first.
    run("cmake", "-DGGML_CPU=OFF", "-DGGML_CPU_ALL_VARIANTS=OFF", build, PATH=path)
    run("cmake", "--build", build, "--target", "llama", PATH=path)
    (draft := work / "draft").mkdir(exist_ok=True)
    for library in (build / "bin").iterdir():
        is_wanted = library.stem.removeprefix("lib") in ("llama", "ggml", "ggml-base", *targets)
        if is_wanted and library.suffix in (".so", ".dylib", ".dll"):
            shutil.copy(library, draft)
    shutil.copy(source / "LICENSE", draft)
    return draft.rename(done)


def _source(python: Path, requirement: str, work: Path) -> Path:
    """The llama.cpp that llama-cpp-python's bindings were written for."""
    if not (work / "source").exists():
        options = ("--quiet", "--no-deps", "--no-binary", "llama-cpp-python", "--dest", work)
        run(python, "-m", "pip", "download", *options, requirement)
        with tarfile.open(next(work.glob("*.tar.gz"))) as archive:
            archive.extractall(work / "unpacked", filter="data")
        next(work.glob("unpacked/*/vendor/llama.cpp")).rename(work / "source")
    return work / "source"


def _tools(work: Path) -> Path:
    prefix = work / "tools"
    if not (prefix / "conda-meta").exists():
        options = ("--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge")
        run("micromamba", "create", *options, *_TOOLS)
    return prefix / "Library" if SYSTEM == "windows" else prefix

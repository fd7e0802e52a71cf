"""Build `dist/ghostfill-OS-ARCH.tar.gz`, its checksum, and a `.vsix` with the bundle inside."""

import argparse
import hashlib
import json
import os
import shutil
import sys
import tarfile
import venv
from pathlib import Path

from scripts.bundle.common import (
    ARCHITECTURE,
    CACHE,
    CONSTRAINTS,
    NAME,
    ROOT,
    SYSTEM,
    digest,
    pinned,
    run,
)
from scripts.bundle.native import built_libraries

_HERE, _DIST, _EXTENSION = Path(__file__).parent, ROOT / "dist", ROOT / "vscode-client"
_VSCODE_NAMES = {"macos": "darwin", "windows": "win32", "x86_64": "x64"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/release", description=__doc__)
    parser.add_argument("--no-vsix", action="store_true", help="build only the bundle")
    parser.add_argument(
        "--cross-compiled",
        nargs=2,
        type=Path,
        metavar=("WHEEL", "FOLDER"),
        help="compile nothing: take llama-cpp-python's bindings, and llama.cpp with its LICENSE",
    )
    options, work = parser.parse_args(), CACHE / "work"
    bindings, libraries = options.cross_compiled or (None, None)
    python = _environment(bindings)
    libraries = libraries or built_libraries(python)
    shutil.rmtree(work, ignore_errors=True)
    _DIST.mkdir(exist_ok=True)
    bundle = _freeze(python, libraries, work)
    made = [_pack(bundle)] + ([] if options.no_vsix else [_package_extension(bundle, work)])
    for file in made:
        print(f"{file.relative_to(ROOT)}: {file.stat().st_size / 1e6:.0f} MB")


def _environment(bindings: Path | None) -> Path:
    """Returns the Python of one that holds what is shipped, and PyInstaller."""
    folder = CACHE / f"python-{digest(sys.version, CONSTRAINTS.read_text())}"
    python = folder / ("Scripts/python.exe" if SYSTEM == "windows" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True, symlinks=SYSTEM != "windows")
    install = (python, "-m", "pip", "install", "--quiet", "--constraint", CONSTRAINTS)
    # Only the bindings. pip must not keep this wheel for an install that needs the libraries.
    source = ("--no-cache-dir", "--no-binary", "llama-cpp-python", pinned("llama-cpp-python"))
    run(*install, *([bindings] if bindings else source), CMAKE_ARGS="-DLLAMA_BUILD=OFF")
    run(*install, "pyinstaller", ROOT)
    return python


def _freeze(python: Path, libraries: Path, work: Path) -> Path:
    bundle = work / NAME
    folders = ("--distpath", bundle, "--workpath", work, "--log-level", "WARN")
    run(
        python,
        "-P",
        "-m",
        "PyInstaller",
        *folders,
        _HERE / "ghostfill.spec",
        LLAMA_LIBRARIES=str(libraries),
    )
    # On macOS, PyInstaller has replaced the search path by which these find each other.
    for library in (bundle / "bin/_internal/llama_cpp/lib").iterdir():
        shutil.copy(libraries / library.name, library)
    binaries = work / "ghostfill/binaries.json"
    run(python, _HERE / "licences.py", bundle / "licences", libraries, binaries)
    return bundle


def _pack(bundle: Path) -> Path:
    def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    packed = _DIST / f"{NAME}.tar.gz"
    with tarfile.open(packed, "w:gz", compresslevel=6) as archive:
        archive.add(bundle, NAME, filter=without_owner)
    checksum = hashlib.sha256(packed.read_bytes()).hexdigest()
    Path(f"{packed}.sha256").write_bytes(f"{checksum}  {packed.name}\n".encode())
    return packed


def _package_extension(bundle: Path, work: Path) -> Path:
    # `scripts/programs` installs Node.js there.
    path = os.pathsep.join([os.environ["PATH"], str(CACHE.parent / "editors/bin")])
    run("npm", "ci", "--no-audit", "--no-fund", cwd=_EXTENSION, PATH=path)
    run("npm", "run", "build", cwd=_EXTENSION, PATH=path)
    staged, manifest = work / "extension", json.loads((_EXTENSION / "package.json").read_bytes())
    # A package cannot hold symbolic links, so this copies what they point to.
    shutil.copytree(bundle, staged / "dist/bundle")
    for file in (e for each in (*manifest["files"], "README.md") for e in _EXTENSION.glob(each)):
        (target := staged / file.relative_to(_EXTENSION)).parent.mkdir(exist_ok=True)
        shutil.copy(file, target)
    manifest["files"].append("dist/bundle/**")
    (staged / "package.json").write_text(json.dumps(manifest))
    platform = "-".join(_VSCODE_NAMES.get(each, each) for each in (SYSTEM, ARCHITECTURE))
    options = ("--no-dependencies", "--allow-missing-repository", "--skip-license")
    vsce, package = _EXTENSION / "node_modules/@vscode/vsce/vsce", _DIST / f"{NAME}.vsix"
    run(
        "node",
        vsce,
        "package",
        *options,
        "--target",
        platform,
        "--out",
        package,
        cwd=staged,
        PATH=path,
    )
    return package


if __name__ == "__main__":
    main()

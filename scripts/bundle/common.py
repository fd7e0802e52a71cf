"""Folders, the platform's names, and running commands."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONSTRAINTS = ROOT / "constraints.txt"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghostfill/release"
SYSTEM = {"Darwin": "macos"}.get(platform.system(), platform.system().lower())
ARCHITECTURE = {"AMD64": "x86_64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
NAME = f"ghostfill-{SYSTEM}-{ARCHITECTURE}"


def pinned(package: str) -> str:
    return next(each for each in CONSTRAINTS.read_text().split() if each.startswith(f"{package}=="))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def run(program: str | Path, *arguments: str | Path, cwd: Path = ROOT, **variables: str) -> None:
    environment = os.environ | variables
    if not (found := shutil.which(program, path=environment["PATH"])):
        sys.exit(f"{program} is needed to build a release. See docs/install.md.")
    if subprocess.run([found, *arguments], cwd=cwd, env=environment, check=False).returncode:
        sys.exit(f"This failed: {found} {' '.join(map(str, arguments))}")

"""A hook of the package's build: compile the CPU kernels, where the compiler can."""

import os
import platform
import runpy
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


# Its number of type arguments differs between releases of hatchling.
class KernelsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._work = tempfile.TemporaryDirectory()
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            return
        sources = Path(self.root) / "engine/model/kernels"
        kernels = runpy.run_path(str(sources / "__init__.py"))
        for name, features in kernels["FEATURES"].items():
            library = Path(self._work.name) / name
            if problem := _compile(sources, features, library):
                self.app.display_warning(f"Leaving out the {name} kernels: {problem}")
            else:
                build_data["force_include"][str(library)] = kernels["file_of"](name)
                build_data.update(pure_python=False, tag="py3-none-linux_x86_64")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._work.cleanup()


def _compile(sources: Path, features: set[str], library: Path) -> str | None:
    """Returns what went wrong."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), "-O3", "-shared", "-fPIC"]
    command += [f"-m{each.replace('_', '')}" for each in sorted(features)]
    command += [*map(str, sorted(sources.glob("*.c"))), "-o", str(library)]
    try:
        run = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        return f"cannot run {command[0]}: {error.strerror}"
    return f"{command[0]} failed. {run.stderr}" if run.returncode else None

"""The variables that name a GPU's toolkit, which often outlive the toolkit."""

import os
import sys
from pathlib import Path


def forget_missing_toolkits() -> None:
    """On Windows, importing llama-cpp-python raises if such a variable names no toolkit."""
    for name in ("CUDA_PATH", "HIP_PATH") if sys.platform == "win32" else ():
        folder = os.environ.get(name)
        if folder is not None and not all(_can_search(Path(folder, e)) for e in ("bin", "lib")):
            del os.environ[name]


def _can_search(folder: Path) -> bool:
    return folder.is_absolute() and os.path.isdir(folder)

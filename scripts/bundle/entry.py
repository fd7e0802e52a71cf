"""What the bundle's program runs first. It makes up for how PyInstaller differs from Python."""

import ctypes
import multiprocessing
import os
import runpy
import sys
from pathlib import Path


def main() -> None:
    if sys.platform == "linux":
        _load_cxx_runtime()
        # Git and the browser must not be given our libraries. Our own children set it again.
        os.environ["LD_LIBRARY_PATH"] = os.environ.pop("LD_LIBRARY_PATH_ORIG", "")
        if not os.environ["LD_LIBRARY_PATH"]:
            del os.environ["LD_LIBRARY_PATH"]
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    multiprocessing.freeze_support()
    module = "ghostfill"
    # Ghostfill starts its other processes as `sys.executable -P -m MODULE`.
    if sys.argv[1:3] == ["-P", "-m"]:
        module = sys.argv[3]
        del sys.argv[1:4]
    runpy.run_module(module, run_name="__main__")


def _load_cxx_runtime() -> None:
    """The system's if it has one, since its GPU driver may need a newer one than ours."""
    for name in ("libgcc_s.so.1", "libstdc++.so.6"):
        try:
            ctypes.CDLL(name)
        except OSError:
            ctypes.CDLL(str(Path(__file__).with_name("fallback") / f"{name}.ours"))


if __name__ == "__main__":
    main()

"""Choosing among ggml's loadable back ends, in a build that is meant for any machine."""

import contextlib
import ctypes
from pathlib import Path

from ghostfill.engine.model.backend import ModelError

_GPU_BACKENDS = ("cuda", "metal", "vulkan")


class Loadable:
    """ggml's own search gives no reasons, and would also run code from the working folder."""

    def __init__(self, folder: Path, ggml: ctypes.CDLL) -> None:
        self._folder = folder
        self._add = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("ggml_backend_register", ggml))

    def load_cpu(self) -> ctypes.CDLL:
        """The variant that makes the most of this processor."""
        scores = {}
        for path in self._files("cpu*"):
            with contextlib.suppress(OSError):
                library = ctypes.CDLL(str(path))
                scores[library] = _score(library)
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or not self._register(best):
            raise ModelError(f"No back end in {self._folder} runs on this CPU. Install it again.")
        return best

    def load_gpus(self) -> dict[str, str | None]:
        """Returns each one's name, with the reason if it does not load."""
        return {name: self._load(path) for name in _GPU_BACKENDS for path in self._files(name)}

    def _load(self, path: Path) -> str | None:
        try:
            return None if self._register(ctypes.CDLL(str(path))) else "it finds no usable driver"
        except OSError as error:
            # PyInstaller wraps the system's error in advice for developers.
            return str(error.__cause__ or error)

    def _register(self, library: ctypes.CDLL) -> bool:
        """Not by its path, which ggml would read in Windows' ANSI code page."""
        start = ctypes.CFUNCTYPE(ctypes.c_void_p)(("ggml_backend_init", library))
        if registration := _score(library) and start():
            self._add(registration)
        return bool(registration)

    def _files(self, name: str) -> list[Path]:
        patterns = (f"libggml-{name}.so", f"ggml-{name}.dll")
        return sorted(path for each in patterns for path in self._folder.glob(each))


def _score(library: ctypes.CDLL) -> int:
    """0 if it cannot run on this machine. A back end with one variant has no score."""
    return int(getattr(library, "ggml_backend_score", lambda: 1)())

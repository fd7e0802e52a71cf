"""The native code that a model can run without, and which thread is using it.

A fault in such code ends the process. The daemon records the uses as they change, so that its next
start knows which part to switch off.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from enum import StrEnum

# A back end that is linked into llama.cpp opens its driver at the import, unless these hide it.
_HIDING_GPUS = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "HIP_VISIBLE_DEVICES": "-1",
    "GGML_METAL_DEVICES": "0",
    "GGML_DISABLE_VULKAN": "1",
}


class OptionalPart(StrEnum):
    GPU = "gpu"
    # Ours, and those that llama.cpp reaches through its extra buffer types.
    KERNELS = "kernels"

    def switch_off(self, cause: str) -> None:
        """For this process and its children. It must precede the import of llama.cpp."""
        os.environ[self._variable] = cause
        if self is OptionalPart.GPU:
            os.environ.update(_HIDING_GPUS)

    @property
    def why_off(self) -> str | None:
        return os.environ.get(self._variable)

    @property
    def notice(self) -> str:
        """For the user, while it is off."""
        used, part = {
            OptionalPart.GPU: ("the CPU", "the GPU"),
            OptionalPart.KERNELS: ("the CPU's plain kernels", "the quicker ones"),
        }[self]
        return (
            f"The model runs on {used}, since Ghostfill {self.why_off} on {part}. "
            "To try again, run `ghostfill retry`."
        )

    @property
    def _variable(self) -> str:
        return f"_GHOSTFILL_FAILED_{self.name}"


class PartsInUse:
    def __init__(self) -> None:
        # It is given the part for each thread's id, and the threads that are opening theirs.
        self.on_change: Callable[[dict[int, str], set[int]], None] = lambda *_: None
        self._parts: dict[int, str] = {}
        self._opening: set[int] = set()
        self._lock = threading.Lock()

    @property
    def is_idle(self) -> bool:
        return not (self._parts or self._opening)

    def note(self, part: OptionalPart | None) -> None:
        """From now on this thread uses `part`. Without a change, this costs next to nothing."""
        thread = threading.get_ident()
        if self._parts.get(thread) != part:
            with self._changing():
                if part:
                    self._parts[thread] = part
                else:
                    del self._parts[thread]

    @contextlib.contextmanager
    def using(self, part: OptionalPart | None) -> Iterator[None]:
        earlier = self._parts.get(threading.get_ident())
        self.note(part)
        try:
            yield
        finally:
            self.note(OptionalPart(earlier) if earlier else None)

    @contextlib.contextmanager
    def opening(self) -> Iterator[None]:
        """Around a load. If it fails, the thread is left using nothing."""
        with self._changing():
            self._opening.add(threading.get_ident())
        try:
            yield
        except BaseException:
            self.note(None)
            raise
        finally:
            with self._changing():
                self._opening.remove(threading.get_ident())

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            yield
            self.on_change(dict(self._parts), set(self._opening))


parts_in_use = PartsInUse()

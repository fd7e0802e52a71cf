"""What llama.cpp logs."""

import ctypes
import re
from collections import deque
from typing import Any

_GGML_ERROR = 4


class NativeLog:
    """Keeps what we need of llama.cpp's log. Its own quiet mode would mute the whole process."""

    def __init__(self, llama_cpp: Any) -> None:
        self.errors: deque[str] = deque(maxlen=8)
        self.offloaded_layers = 0
        self._callback = llama_cpp.llama_log_callback(self._receive)
        llama_cpp.llama_log_set(self._callback, ctypes.c_void_p(0))

    def first_error(self) -> str:
        return self.errors[0] if self.errors else "llama.cpp gave no reason"

    def _receive(self, level: int, text: bytes, _user_data: object) -> None:
        if level == _GGML_ERROR:
            self.errors.append(text.decode(errors="replace").strip())
        elif offloaded := re.search(rb"offloaded (\d+)/\d+ layers", text):
            self.offloaded_layers = int(offloaded.group(1))

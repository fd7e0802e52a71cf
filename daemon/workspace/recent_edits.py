"""Which lines the user has lately written, in any file, saved or not."""

from collections.abc import Callable, MutableMapping

import numpy as np
from cachetools import TTLCache
from numpy.typing import NDArray

_FILES, _RECENT_S = 64, 2 * 3600


class RecentEdits:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._read = read
        # The hashes of the lines that each file had on disk when an editor first showed it.
        self._originals: MutableMapping[str, NDArray[np.int64]] = TTLCache(_FILES, _RECENT_S)
        # A dictionary as an ordered set.
        self._edited: dict[str, None] = {}

    @property
    def paths(self) -> list[str]:
        """The edited files, the latest first."""
        self._edited = {each: None for each in self._edited if each in self._originals}
        return [*reversed(self._edited)]

    def follow(self, path: str, text: bytes) -> None:
        if path not in self._originals:
            self._originals[path] = np.unique(_line_hashes(self._read(path) or b""))
        self._edited.pop(path, None)
        if self.new_lines(path, text).any():
            self._edited[path] = None

    def new_lines(self, path: str, text: bytes) -> NDArray[np.bool_]:
        lines = _line_hashes(text)
        original = self._originals.get(path, np.sort(lines))
        return np.asarray(original.take(original.searchsorted(lines), mode="clip") != lines)


def _line_hashes(text: bytes) -> NDArray[np.int64]:
    return np.fromiter(map(hash, text.split(b"\n")), np.int64)

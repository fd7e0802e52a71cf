"""What some tests need, and Windows or Wine lacks."""

import signal
import stat
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
# On Windows, `os.kill` ends a process outright whatever the signal.
KILL = signal.SIGTERM if IS_WINDOWS else signal.SIGKILL


def _needs(what):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Wine lacks {what}")


needs_links = _needs("symbolic links")
needs_modes = _needs("POSIX file modes, as Windows does")
needs_signals = _needs("POSIX signals, as Windows does")
needs_recursive_watches = _needs("recursive watches of folders that exist already")
needs_limits = _needs("resource limits, as Windows does")


def is_for_its_owner(path):
    """On Windows, the folders under a user's home see to that."""
    return IS_WINDOWS or not stat.S_IMODE(path.stat().st_mode) & 0o077

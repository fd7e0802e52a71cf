"""Unpack the bundle in `dist/`, and fail unless it gives the README's answer on the device."""

import argparse
import json
import re
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path

from scripts.bundle.common import NAME, ROOT, SYSTEM, run

_MODEL = "granite-4.0-350m"
_SEGMENTS = {"prefix": "def mean(values):\n    return sum(", "suffix": ")\n"}
_ANSWER = "values) / len(values"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.bundle.check", description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    # Both editors install under the home folder, whose name may be anything.
    with tempfile.TemporaryDirectory(prefix="José 田中 ", ignore_cleanup_errors=True) as folder:
        with tarfile.open(ROOT / f"dist/{NAME}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
        program = Path(folder, NAME, "bin", "ghostfill.exe" if SYSTEM == "windows" else "ghostfill")
        run(program, "models", "pull", _MODEL)
        run(program, "doctor", "--model", _MODEL, "--device", device, GHOSTFILL_PORT="0")
        if (found := _served(program, device)) != (device, _ANSWER):
            sys.exit(f"Expected {(device, _ANSWER)}, and got {found}.")
    print(f"{NAME} completes a request on {device}.")


def _served(program: Path, device: str) -> tuple[str, str] | None:
    """The device that it runs on, and its answer."""
    command = [str(program), "serve", "--port", "0", "--model", _MODEL, "--device", device]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as daemon:
        try:
            for line in daemon.stderr or ():
                sys.stderr.buffer.write(line)
                if ready := re.match(
                    r"Ready at (\S+) .* on (\w+)\.", line.decode(errors="replace")
                ):
                    return ready[2], _complete(ready[1])
        finally:
            daemon.terminate()
    return None


def _complete(url: str) -> str:
    body = json.dumps({"language": "python", "segments": _SEGMENTS}).encode()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{url}/v1/completions", body, timeout=300) as reply:
        return str(json.load(reply)["choices"][0]["text"])


if __name__ == "__main__":
    main()

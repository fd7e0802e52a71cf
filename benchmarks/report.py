"""Check Ghostfill on this machine's device, and write a report to paste into a bug report."""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks import servers
from ghostfill.daemon.privacy.anonymous import anonymise

_ROOT = Path(__file__).parents[1]
_LAST_LINES = 60
_CHECKS = {
    "Self-check": [servers.GHOSTFILL, "doctor", "--model", servers.MODEL],
    "The engine's tests": [sys.executable, "-m", "pytest", "-q", "--tb=line", "tests/engine"],
    "Latency": [sys.executable, "-m", "benchmarks.typist", "--no-peer", "--sites", "4"],
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/report", description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=Path("ghostfill-report.md"))
    file, sections, has_failed = parser.parse_args().file, [], False
    servers.model_path()
    for title, command in _CHECKS.items():
        print(f"{title}...", file=sys.stderr)
        run = subprocess.run(command, cwd=_ROOT, capture_output=True, text=True, check=False)
        has_failed |= bool(run.returncode)
        lines = (run.stdout + run.stderr * bool(run.returncode)).splitlines()[-_LAST_LINES:]
        heading = f"### {title}{': failed' * bool(run.returncode)}"
        sections.append(anonymise("\n".join([heading, "", "```", *lines, "```", ""])))
        file.write_text("\n".join(sections))
    print(f"Wrote {file}")
    sys.exit(has_failed)


if __name__ == "__main__":
    main()

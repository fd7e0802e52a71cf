"""How many lines of real repositories does the log's redaction change?

Run as `python -m benchmarks.redaction CLONE...`. Every changed line counts as a mistake, although
some hold the made-up passwords of tests.
"""

import argparse
import io
import sys
import tarfile
from pathlib import Path

from benchmarks.author.cases import git
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.link.secret_files import is_secret_file
from ghostfill.daemon.privacy.redaction import REDACTED

# As much as one record holds around a cursor.
_LINES_AT_ONCE = 250


def changed_lines(path: str, lines: list[str]) -> list[str]:
    segments = {"prefix": "".join(lines), "filepath": path}
    record = {"event": {"completion": {"segments": segments, "choices": []}}}
    scrubbed = Scrubber().scrub(record, True)["event"]["completion"]["segments"]
    kept = set(scrubbed["prefix"].splitlines(keepends=True))
    return [each for each in lines if each not in kept and REDACTED not in each]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--verbose", action="store_true", help="show each changed line")
    options = parser.parse_args()
    print("| Repository | Lines | Redacted | |\n" + "|---" * 4 + "|")
    for repository in options.repositories:
        total = changed = 0
        with tarfile.open(fileobj=io.BytesIO(git(repository, "archive", "HEAD"))) as archive:
            for file in (each for each in archive if each.isfile()):
                content = archive.extractfile(file).read()
                if b"\0" in content or is_secret_file(file.name, None, frozenset()):
                    continue
                lines = content.decode(errors="replace").splitlines(keepends=True)
                total += len(lines)
                for at in range(0, len(lines), _LINES_AT_ONCE):
                    found = changed_lines(file.name, lines[at : at + _LINES_AT_ONCE])
                    changed += len(found)
                    for line in found if options.verbose else ():
                        print(file.name, line.strip()[:120], file=sys.stderr)
        print(f"| {repository.name} | {total:,} | {changed:,} | {changed / total:.2%} |")


if __name__ == "__main__":
    main()

"""Collecting the licences of all that the bundle holds. It runs in the release's environment."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

_NOTICE = re.compile(r"(?i)licen[cs]e|copying|notice")
_ONLY_FOR_BUILDING = {"pip", "setuptools", "altgraph", "macholib", "pefile"}


def collect(folder: Path, libraries: Path, binaries: list[str]) -> None:
    def keep(name: str, file: Path) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)

    keep("llama.cpp/LICENSE", libraries / "LICENSE")
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    keep("python/LICENSE", next(file for each in places for file in each.glob("LICENSE*")))
    for package in distributions():
        if package.name.lower() in _ONLY_FOR_BUILDING:
            continue
        # The metadata names the licence even where the wheel has no file for it.
        (folder / package.name).mkdir(exist_ok=True)
        (folder / package.name / "METADATA").write_text(
            package.read_text("METADATA") or "", "utf-8"
        )
        for file in package.files or ():
            if _NOTICE.search(str(file)) and file.suffix not in (".py", ".pyc"):
                name = "-".join(file.parts[1:]) or file.name
                keep(f"{package.name}/{name}", Path(file.locate()))
    for name in _system_packages(binaries):
        keep(f"{name}/copyright", Path(f"/usr/share/doc/{name}/copyright"))


def _system_packages(binaries: list[str]) -> set[str]:
    """The Debian packages that libraries such as OpenSSL were copied from."""
    copied = [Path(each) for each in binaries if each.startswith(("/lib", "/usr/lib"))]
    if not (copied and shutil.which("dpkg")):
        return set()
    patterns = (f"*/{each.parent.name}/{each.name}" for each in copied)
    found = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True).stdout
    return set(re.findall(r"(?m)^([^:\s]+):", found))


if __name__ == "__main__":
    target, built, listing = map(Path, sys.argv[1:])
    collect(target, built, json.loads(listing.read_text()))

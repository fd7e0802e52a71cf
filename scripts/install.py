"""`scripts/ghostfill install` and `uninstall`: the checkout's command on the PATH."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
IS_WINDOWS = sys.platform == "win32"
PROGRAM = ROOT / (".venv/Scripts/ghostfill.exe" if IS_WINDOWS else ".venv/bin/ghostfill")


def install(link: Path) -> None:
    if os.path.lexists(link) and not is_from_a_checkout(link):
        sys.exit(f"{link} exists already. Remove it first, as with `pipx uninstall ghostfill`.")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    if IS_WINDOWS:
        # A link needs privileges there. The launcher holds its Python's path, so a copy works.
        shutil.copy(PROGRAM, link)
    else:
        link.symlink_to(PROGRAM)
    print(f"Installed {link}. It runs this checkout: install again after you update or move it.")
    if str(link.parent) not in os.get_exec_path():
        print(f"Editors look there. For your shell, add {link.parent} to the PATH.")


def uninstall(link: Path) -> None:
    if is_from_a_checkout(link):
        subprocess.run([PROGRAM, "stop"], stdout=subprocess.DEVNULL, check=False)
        link.unlink()
        print(f"Removed {link}.")
    else:
        print(f"{link} was not installed from a checkout, so nothing was removed.")
    print("These remain, and can be deleted:")
    for what, folder in remaining().items():
        if folder.exists():
            size = sum(each.lstat().st_size for each in folder.rglob("*"))
            print(f"  {what:20}{size / 1e6:7,.0f} MB  {folder}")


def is_from_a_checkout(link: Path) -> bool:
    if IS_WINDOWS:
        return link.is_file() and rb"\.venv\Scripts\python.exe" in link.read_bytes()
    return link.is_symlink() and link.readlink().parts[-3:] == PROGRAM.parts[-3:]


def remaining() -> dict[str, Path]:
    from ghostfill.daemon.config.folders import find_folders
    from ghostfill.daemon.link.runtime import RuntimeFiles

    folders = find_folders()
    return {
        "Models": folders.models,
        "The events log": folders.events,
        "Settings and keys": folders.config_file.parent,
        "The daemon's log": RuntimeFiles().folder,
        "Compiled files": Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        / "ghostfill",
        "Python packages": ROOT / ".venv",
    }


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(f"`{sys.argv[1]}` takes no arguments.")
    try:
        {"install": install, "uninstall": uninstall}[sys.argv[1]](
            Path.home() / ".local/bin" / PROGRAM.name
        )
    except OSError as error:
        sys.exit(f"Cannot {sys.argv[1]}: {error}")

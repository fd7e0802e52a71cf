# PyInstaller's recipe. It runs in the release's environment, which has Ghostfill installed.
import json
import os
from importlib.metadata import distribution
from pathlib import Path

from PyInstaller.utils import hooks

libraries = [e for e in Path(os.environ["LLAMA_LIBRARIES"]).iterdir() if e.name != "LICENSE"]
kernels = Path(distribution("ghostfill").locate_file("ghostfill.libs")).glob("*.so")
grammars = [
    each.split("==")[0].replace("-", "_")
    for each in distribution("ghostfill").requires
    if each.startswith("tree-sitter-")
]
# These import their own modules by name.
packages = ["ghostfill", "huggingface_hub", "kingfisher_sdk", *grammars]

analysis = Analysis(
    ["entry.py"],
    binaries=[(e, "llama_cpp/lib") for e in libraries] + [(e, "ghostfill.libs") for e in kernels],
    datas=hooks.collect_data_files("ghostfill", excludes=["**/*.[ch]"])
    + [file for each in grammars for file in hooks.collect_data_files(each)]
    + hooks.copy_metadata("ghostfill", recursive=True),
    hiddenimports=[module for each in packages for module in hooks.collect_submodules(each)],
    excludes=["readline", "tkinter", "curses", "hf_xet", "setuptools", "pip", "PyInstaller"],
)
binaries = []
for name, source, kind in analysis.binaries:
    # The Vulkan loader belongs to the machine's driver. A second ggml would have no back ends.
    if not name.startswith(("libvulkan.", "vulkan-1.", "libggml", "ggml")):
        is_fallback = name in ("libstdc++.so.6", "libgcc_s.so.1")
        binaries.append((f"fallback/{name}.ours" if is_fallback else name, source, kind))
Path(workpath, "binaries.json").write_text(json.dumps([source for _, source, _ in binaries]))

program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    [("X utf8", None, "OPTION")],
    exclude_binaries=True,
    name="ghostfill",
    upx=False,
)
COLLECT(program, binaries, analysis.datas, name="bin", upx=False)

"""What the names of a repository's GGUF files say, by llama.cpp's conventions."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from ghostfill.daemon.link.errors import UserError

_PART = re.compile(r"(.+)-(\d{5})-of-(\d{5})\.gguf")
# A projector for images, an importance matrix, or a head that drafts for another model.
_COMPANION = re.compile(r"(?:mmproj|imatrix|(?:mtp|dflash|eagle3|dspark)-)[^/]*$")
_PREFERRED = "Q8_0"


def parts_of(file: str) -> list[str]:
    """All files of the model that `file` belongs to. llama.cpp is given the first."""
    if not (part := _PART.fullmatch(file)):
        return [file]
    numbers = range(1, int(part[3]) + 1)
    return [f"{part[1]}-{each:05}-of-{part[3]}.gguf" for each in numbers] or [file]


def paths_of(file: Path) -> list[Path]:
    return [file.with_name(each) for each in parts_of(file.name)]


def size_of(file: Path) -> int:
    """The bytes of all of a model's parts. Zero if one is missing."""
    with contextlib.suppress(OSError):
        return sum(each.stat().st_size for each in paths_of(file))
    return 0


def models_among(files: Iterable[str], quantisation: str | None = None) -> list[str]:
    """The first file of each model."""
    firsts = {parts_of(each)[0] for each in files if not _COMPANION.search(each)}
    if quantisation is None:
        return sorted(firsts)
    # Whole, so that F16 is not BF16 and Q4_K is not Q4_K_M.
    tag = re.compile(rf"(?:^|[-./_]){re.escape(quantisation)}[-./]", re.IGNORECASE)
    return sorted(filter(tag.search, firsts))


def choose_file(repo: str, files: list[str], quantisation: str | None) -> str:
    if not (models := models_among(files)):
        raise UserError(
            f"{repo} has no GGUF file of a model. Look for a repository whose name ends in -GGUF."
        )
    matching = models_among(files, quantisation or _PREFERRED)
    if len(matching) == 1 or (len(models) == 1 and not quantisation):
        return (matching or models)[0]
    problem = f"no {quantisation} file" if quantisation and not matching else "several GGUF files"
    listed = ", ".join(matching or models)
    raise UserError(f"{repo} has {problem}. Name one as {repo}:FILE: {listed}")

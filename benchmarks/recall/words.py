"""Which words of a block count, and where a prompt has them."""

import re
from collections.abc import Iterator

from benchmarks.author.cases import Case, git

# By the tokens of snippets: those of the prefix and the suffix. 0 is the GPU's own largest window.
WINDOWS = {96: (224, 48), 320: (512, 160), 1536: (2048, 768), 4096: (4096, 1536), 0: ()}
WORD = re.compile(r"\b[A-Za-z_]\w{2,}", re.ASCII)
_COMMENT = re.compile(r"\s*(?:#|//|/?\*)")
_MARKER = re.compile(r"<\|fim_\w+\|>")


def words_of(block: str) -> Iterator[re.Match[str]]:
    """Those of three characters or more, keywords and strings included, but no comment lines."""
    for line in re.finditer(".+", block):
        if not _COMMENT.match(line[0]):
            yield from WORD.finditer(block, *line.span())


def words_before(case: Case, edited: dict[str, str]) -> set[str]:
    """Every word in any text file of the workspace, before the block is written."""
    tracked = git(case.repository, "grep", "-hoIE", r"\w+", f"{case.commit}^").decode("latin-1")
    return {*tracked.split(), *WORD.findall(" ".join([case.above, case.below, *edited.values()]))}


def split_prompt(prompt: str, case: Case) -> tuple[str, str]:
    """Its snippets and its window. Snippets are the leading comment lines that the file lacks."""
    lines, own = _MARKER.sub("\n", prompt).split("\n")[1:], set(case.above.split("\n"))
    run = next(at for at, each in enumerate([*lines, ""]) if not each.startswith(("# ", "// ")))
    end = max((at + 1 for at in range(run) if lines[at] not in own), default=0)
    return "\n".join(lines[:end]), "\n".join(lines[end:])

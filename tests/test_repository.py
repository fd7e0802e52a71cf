"""Rules for the repository itself."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
_LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda each: each.name
)
def test_each_link_leads_somewhere(page):
    for path, anchor in _LINK.findall(re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_no_two_classes_share_a_name():
    folders = ("grammars", "engine", "daemon", "lsp")
    trees = (ast.parse(each.read_text()) for e in folders for each in (ROOT / e).rglob("*.py"))
    classes = (each for tree in trees for each in tree.body if isinstance(each, ast.ClassDef))
    counts = Counter(each.name.lstrip("_") for each in classes)
    assert [name for name, count in counts.items() if count > 1] == []

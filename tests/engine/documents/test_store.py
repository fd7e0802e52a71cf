"""Which document a request is about."""

import pytest

from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.store import DocumentStore
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.parsing.trees import parse

FIRST = "".join(f"first_{number} = {number}\n" for number in range(100))
SECOND = FIRST.replace("first", "second")


@pytest.fixture
def find():
    store = DocumentStore()
    return lambda marked, path=None, caller="": (
        store.recognise(caller, path, *marked.split("█")).document
    )


def test_without_a_path_a_file_is_known_by_its_text_though_its_window_slides(find):
    first, second = find(f"{FIRST}a█\n"), find(f"{SECOND}a█\n")
    assert first is not second
    assert find(f"{FIRST[200:]}a = 1\nb█\n") is first
    assert find(f"{SECOND}█\n") is second


def test_a_path_decides_whatever_the_text(find):
    first = find(f"{FIRST}█", "a.py")
    assert find(f"{SECOND}█", "a.py") is first
    assert find(f"{SECOND}█", "b.py") is not first


def test_callers_share_no_document(find):
    assert find(f"{FIRST}█", "a.py", "one") is not find(f"{FIRST}█", "a.py", "other")


@pytest.mark.parametrize("kind", ["excerpt", "whole"])
@pytest.mark.parametrize(("lines", "kept"), [(1, 16), (20_000, 5)])
def test_only_the_latest_documents_keep_their_trees_and_fewer_if_they_are_large(kind, lines, kept):
    tree = parse(detect_language("javascript", None), b"a = b;\n" * lines)
    store, documents = DocumentStore(), [Document(trees={kind: tree}) for _ in range(20)]
    for document in documents:
        store.snapshot(document)
        store.snapshot(documents[0])
    expected = [True, *[False] * (20 - kept), *[True] * (kept - 1)]
    assert [bool(each.trees) for each in documents] == expected

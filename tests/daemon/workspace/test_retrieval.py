"""Retrieval fills its room with what the window lacks, and then holds still."""

from dataclasses import replace

import pytest

from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.workspace import index
from ghostfill.daemon.workspace.retrieval import excerpts
from ghostfill.daemon.workspace.retrieval.retriever import Retriever
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.engine.core.related import RelatedText
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.grammars.language import detect_language
from tests.daemon.workspace.test_choice import DECOYS, caught_up, chosen, indexer_for, write

SMALL, LARGE = WindowSize(224, 48, 96, 0), WindowSize(2048, 768, 1536, 0)
WORDS = [("user", "name"), ("order", "date"), ("price", "rate"), ("stock", "count")]
SHOP = {
    "shop.py": "def tax(net_price): ...\n",
    "post.py": "class Stamp:\n    parcel_weight = 0\n",
}
TWO_FUNCTIONS = (
    "def bill(order):\n    tax(order)\n    first\n\n    if order:\n        second\n"
    + "    filler = 0\n" * 150
    + "def send(order):\n    weigh(order)\n    third\n"
)


def at(marked, path="m.py"):
    return Surroundings(path, detect_language(None, path).name, *marked.split("█"))


def after(word, typed=""):
    return at(TWO_FUNCTIONS.replace(word, f"{word}{typed}█"))


def related_text(indexer, marked):
    retriever = Retriever(indexer)
    retriever.snippets(at(marked), [SMALL])
    return retriever.new_related_text(at(marked))


def test_a_place_that_matches_line_for_line_is_shown_whole(tmp_path):
    lead = "def check(scope, node):\n    target = scope.resolve(node.target)\n"
    # It has no word that the window lacks, and other lines have many.
    use = "    scope.check(target.resolve(node), [node.target, scope.target], check=(target, 2))\n"
    others = "".join(f"scope.check(node.first{n}, last{n})\n" for n in range(200))
    files = {"others.py": others, "rule.py": lead + use}
    assert use.strip() in chosen(indexer_for(tmp_path, files), "m.py", f"{lead}    █", 320)


@pytest.mark.parametrize("room", [96, 320, 1536])
def test_the_room_is_filled(tmp_path, real_vocabulary, room):
    files = {
        f"part{n}.py": "".join(f"def load_{a}_{n}(self, {b}_{n}): ...\n" for a, b in WORDS)
        for n in range(40)
    }
    text = chosen(indexer_for(tmp_path, files), "m.py", "def load(self):\n    █", room)
    assert 0.5 * room < len(real_vocabulary("qwen2").encode(text.encode())) < 1.1 * room


def test_the_files_own_lines_come_from_beyond_each_window_and_never_from_inside(tmp_path):
    marked = "ledger = open_ledger()\n" + "total += 1\n" * 100 + "nearby = ledger\n█"
    snippets = Retriever(indexer_for(tmp_path, {})).snippets(at(marked), [SMALL, LARGE])
    assert [(each.room, each.text.split("\n")[0]) for each in snippets] == [
        (96, "ledger = open_ledger()")
    ]
    assert "nearby" not in snippets[0].text


def test_the_members_of_a_type_that_a_signature_names_are_offered(tmp_path):
    files = {
        "shop.py": "def checkout(cart) -> Receipt: ...\n",
        "paper.py": "class Receipt:\n    def reprint(self): ...\n",
    }
    marked = "from shop import checkout\n\nresult = checkout(Receipt)\n█"
    assert "def reprint" in chosen(indexer_for(tmp_path, DECOYS | files), "m.py", marked)


def test_a_line_that_was_just_written_counts_after_its_file_is_saved_and_closed(tmp_path):
    indexer, marked = indexer_for(tmp_path, DECOYS), "def step(self):\n    █"
    text = DECOYS["other7.py"] + "RETRY_LIMIT = 3\n"
    indexer.note_buffer("other7.py", text.encode())
    write(tmp_path, {"other7.py": text})
    indexer.note_buffer("other7.py", None)
    assert "RETRY_LIMIT = 3" in chosen(caught_up(indexer), "m.py", marked)
    assert b"RETRY_LIMIT = 3" in related_text(indexer, marked).edited
    assert "RETRY_LIMIT" not in chosen(indexer_for(tmp_path, {}), "m.py", marked)


def test_snippets_change_only_with_the_function_another_file_or_a_request(tmp_path):
    indexer = indexer_for(tmp_path, DECOYS | SHOP)
    retriever = Retriever(indexer)

    def text(here, **options):
        return str(retriever.snippets(here, [SMALL], **options))

    first = text(after("first"))
    assert ("net_price" in first, "parcel_weight" in first) == (True, False)
    indexer.note_buffer("m.py", TWO_FUNCTIONS.encode())
    indexer.note_buffer("shop.py", SHOP["shop.py"].encode())
    caught_up(indexer)
    for here in (
        after("first", " = Stamp("),
        at(TWO_FUNCTIONS.replace("first\n", "first\n█")),
        after("second", "(Stamp)"),
    ):
        assert text(here) == first
    assert "parcel_weight" in text(after("first", " = Stamp("), is_fresh=True)
    assert "parcel_weight" not in text(after("third"))
    indexer.note_buffer("post.py", b"def weigh(in_grams): ...\n")
    caught_up(indexer)
    assert "in_grams" in text(after("third"))


def test_snippets_wait_for_the_end_of_indexing_and_do_not_follow_each_file(tmp_path):
    indexer = indexer_for(tmp_path, {})
    retriever, here = Retriever(indexer), after("first")
    first = retriever.snippets(here, [SMALL])
    write(tmp_path, SHOP | {f"copy{n}.py": SHOP["shop.py"] for n in range(3)})
    indexer.note_folder("")
    while indexer.is_busy:
        assert retriever.snippets(here, [SMALL]) == first
        indexer.step()
    assert "net_price" in str(retriever.snippets(here, [SMALL]))


def test_the_files_own_line_is_dropped_once_it_has_changed(tmp_path):
    retriever, below = Retriever(indexer_for(tmp_path, {})), "total += 1\n" * 100 + "█"
    for name in ("old_name", "new_name"):
        assert name in str(retriever.snippets(at(f"total = {name}()\n{below}"), [SMALL]))


def test_another_client_in_the_same_file_leaves_an_editors_snippets_alone(tmp_path):
    retriever = Retriever(indexer_for(tmp_path, DECOYS | SHOP))
    first = retriever.snippets(after("first"), [SMALL])
    retriever.snippets(Surroundings("m.py", "python", "a = ", "", "http"), [SMALL])
    assert retriever.snippets(after("first", " = Stamp("), [SMALL]) == first


@pytest.mark.parametrize(
    ("path", "marked", "header"),
    [
        ("a.py", "class A:\n    def f(\n        self,\n    ):\n        if a:\n            █", "def f("),
        ("a.go", "func (a *A) F() {\n\tgo func() {\n\t\t█\n\t}()\n}", "func (a *A) F() {"),
        ("A.java", "class A {\n  void f() {\n    while (a()) {\n      █", "void f() {"),
        ("a.rs", "impl A {\n    fn f() {\n        a();\n█\n    }\n}", "fn f() {"),
        ("a.ts", "const f = (a) => {\n  █\n}", "const f = (a) => {"),
        ("a.py", "def f():\n    pass\nvalue = █", ""),
    ],
)  # fmt: skip
def test_a_cursors_function_is_the_outermost_one(path, marked, header):
    assert at(marked, path).function.strip().decode() == header


def test_lines_past_the_memory_cap_are_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "_LINES_BYTES", 5000)
    indexer = indexer_for(tmp_path, SHOP | DECOYS)
    indexer.index._lines.pop("shop.py", None)
    assert "net_price" in chosen(indexer, "m.py", "from shop import tax\n█")
    assert len(indexer.index._lines) < 5


def test_a_line_is_redacted_by_the_one_above_it_which_is_not_shown():
    lines = [b"API_TOKEN = ", b"    'fake-canary-123' + tax_suffix"]
    assert excerpts._excerpt(lines, [1]) == "'[REDACTED]' + tax_suffix"


def test_the_log_masks_a_name_that_only_the_related_text_has():
    def logged(related):
        source = CursorText(FileIdentity.of("python"), "total = ", "\n", is_whole_file=True)
        record = {"event": {"completion": {"choices": [{"text": "qwzrtplk"}]}}}
        return str(Scrubber().scrub(record, "masked", replace(source, related=related)))

    assert "qwzrtplk" in logged(RelatedText())
    assert "qwzrtplk" not in logged(RelatedText(other=b"f('qwzrtplk')"))


@pytest.mark.parametrize(
    "source",
    ["API_TOKEN = 'fake-canary-123'\n", "API_TOKEN = \n    'fake-canary-123' + tax_suffix\n"],
)
def test_a_secret_reaches_neither_a_snippet_nor_the_ngram_cache(tmp_path, source):
    indexer = indexer_for(tmp_path, {"conf.py": source})
    marked = "from conf import API_TOKEN\ntax = █"
    related = related_text(indexer, marked)
    assert (related.has(b"API_TOKEN"), related.has(b"canary")) == (True, False)
    assert b"canary" not in related.names
    assert "canary" not in chosen(indexer, "m.py", marked)

"""Twice the text takes about twice the steps. Steps are counted, never time."""

import random
import re
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest

from ghostfill.daemon.privacy import redaction
from ghostfill.grammars import automaton, excerpt, gap
from ghostfill.grammars.language import all_languages, detect_language
from ghostfill.grammars.parsing import early_errors, syntax, trees
from ghostfill.grammars.symbols.outline import outline
from tests.support.backtracking import Counter

_MOST_GROWTH = 2.6


def patterns_over_a_file():
    """Each that is searched for in a text of any length, with a name for the test."""
    found = {}
    for name, language in all_languages().items():
        own = [language.skip, language.stray, language.unjudged, *language.hidden]
        for region in language.regions.values():
            own += [region.open, region.close, region.skip, region.stray]
            own += region.becomes[:1] if region.becomes else []
        for each in filter(None, own):
            pattern = re.compile(each.replace(rb"\1", b"a")) if isinstance(each, bytes) else each
            found.setdefault(pattern, name)
    found[re.compile(automaton._DIRECTIVE)] = "preprocessor"
    found |= dict.fromkeys([redaction._SHAPES, redaction._KEY_BLOCK], "redaction")
    return found


def repeated_texts(source, rng):
    """A short unit many times over, made of the pattern's own words and marks."""
    parts = sorted({*re.findall(r"[A-Za-z_]{2,}|[^\w\s]", source), " ", "\n", "a", "A", "1"})
    units = [*" \na1", *("".join(rng.choices(parts, k=rng.randint(1, 2))) for _ in range(14))]
    units += [f"{word}{mark}" for word in "1a" for mark in parts if not mark.isalnum()][:12]
    return [(rng.choice(["", *parts]), each) for each in units]


def steps_of(pattern, text):
    counter = Counter(pattern)
    counter.spans(text)
    return counter.steps


def superlinear_texts(pattern):
    def growth(lead, unit):
        count = max(24 // len(unit), 8)
        return steps_of(pattern, lead + unit * 2 * count) / steps_of(pattern, lead + unit * count)

    texts = repeated_texts(Counter(pattern).source, random.Random(1))
    return [each for each in texts if growth(*each) > _MOST_GROWTH]


@pytest.mark.parametrize("name", sorted({*patterns_over_a_file().values()}))
def test_each_pattern_is_linear(name):
    own = [each for each, owner in patterns_over_a_file().items() if owner == name]
    assert {each.pattern: texts for each in own if (texts := superlinear_texts(each))} == {}


def test_the_counter_agrees_with_re_and_sees_a_quadratic_pattern():
    text = 'int a = 1\'000; /* "b" */\n#if A\nR"x(c)x" url(d) f"{e}" <<EOF\n'
    for pattern in patterns_over_a_file():
        subject = text.encode() if isinstance(pattern.pattern, bytes) else text
        expected = [each.span() for each in pattern.finditer(subject)]
        assert Counter(pattern, is_exact=True).spans(text) == expected
    assert superlinear_texts(re.compile(rb"\b\d[\w.]*(?:'\w+)+"))


class CountedNode:
    """A node that counts what tree-sitter does for each call: a parent is sought from the root."""

    def __init__(self, node, steps):
        self.node, self._steps = node, steps

    def __eq__(self, other):
        return self.node == getattr(other, "node", other)

    def __getattr__(self, name):
        value = getattr(self.node, name)
        if name == "parent" or name.endswith("sibling"):
            above = self.node
            while above := above.parent:
                self._steps[0] += 1
        if callable(value):
            return lambda *given: self._counted(value(*(getattr(e, "node", e) for e in given)))
        return self._counted(value)

    def _counted(self, value):
        self._steps[0] += 1
        if isinstance(value, list):
            return [self._counted(each) for each in value]
        is_tree = type(value).__name__ in ("Node", "Tree")
        return CountedNode(value, self._steps) if is_tree else value


def work_of(monkeypatch, name, prefix, suffix):
    """Lines of Python and steps in the tree, to read a gap and judge two texts in it."""
    steps = [0]

    def parse(language, source, _earlier=None):
        parsed = trees.parse(language, source)
        return replace(parsed, tree=CountedNode(parsed.tree, steps))

    def trace(*_):
        steps[0] += 1
        return trace

    for module in (excerpt, syntax):
        monkeypatch.setattr(module, "parse", parse)
    # Queries need real nodes, so they have a test of their own.
    language, earlier = replace(detect_language(name, None), early_errors=""), sys.gettrace()
    parsed = trees.parse(language, (prefix + suffix).encode())
    outline(parsed)
    sys.settrace(trace)
    try:
        found = gap.read_gap(language, prefix.encode(), suffix.encode(), is_whole_file=True)
        _ = found.function_indent, found.code_above
        for text in (b"a", b"a b )"):
            found.syntax.judge(text)
        outline(parsed)
    finally:
        sys.settrace(earlier)
    return steps[0]


NESTINGS = [
    ("c", "", "#if A\n#else\n", "#endif\n"),
    ("c", "void f() ", "{\n#if A\n", "#endif\n}\n"),
    ("javascript", "x = ", "", " +\na"),
    ("javascript", "", "function f() {\n", "}\n"),
    ("python", "x = ", "[\n", "]\n"),
    ("python", "x = (", "", "\n.a()"),
    ("shellscript", "", "if a; then\n", "\nfi"),
    ("rust", "", "mod a {\n/// b\n", "}\n"),
    *((name, "", "// a\n", "\n") for name in ("go", "java", "kotlin")),
    *((name, "a = ", "(", ")") for name in ("ruby", "lua", "csharp", "typescript")),
    *((name, "", "[", "]") for name in ("json", "css", "cpp", "php")),
]


@pytest.mark.parametrize(("name", "lead", "opener", "closer"), NESTINGS)
def test_reading_a_gap_in_deep_code_is_linear(monkeypatch, name, lead, opener, closer):
    small, large = (
        work_of(monkeypatch, name, f"{lead}{opener * n}a", closer * n) for n in (60, 120)
    )
    assert large <= _MOST_GROWTH * small


@pytest.mark.parametrize(("lines", "queries"), [(10, 1), (20_000, 0)])
def test_no_query_runs_over_a_very_deep_expression(monkeypatch, lines, queries):
    cursors = Mock(**{"return_value.matches.return_value": []})
    monkeypatch.setattr(early_errors, "QueryCursor", cursors)
    found = gap.read_gap(detect_language("javascript", None), b"x = a", b" +\na" * lines)
    found.syntax.judge(b"b")
    assert cursors.call_count == queries

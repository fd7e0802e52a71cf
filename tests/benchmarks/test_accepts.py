"""The judge of accepts, and a quick seeded run of it."""

import random
from collections import Counter

import pytest

from benchmarks.accepts.__main__ import FAULTS, accepts_in
from benchmarks.accepts.judge import Pair, fault_in

FILES = {
    "a.py": '''def show(items):
    """Print each item."""
    for at, item in enumerate(sorted(items, key=len)):
        print("item", at, [item, len(item)])
    return dict(count=len(items))
''',
    "a.jsx": """function Card({ title }) {
  log('shown', [title]);
  return (
    <div className="card">
      <input value={title} />
    </div>
  );
}
""",
    "a.php": "<?php\nif (!defined('ROOT')) {\n    define('ROOT', path('a', 'b'));\n}\necho 'c';\n",
    "a.toml": '[package]\nname = "shop"\nbank = { path = "../bank", features = ["tax"] }\n',
    "a.sql": "CREATE TABLE a (\n  b text DEFAULT 'none',\n  c int CHECK (c > abs(1))\n);\n",
}


@pytest.mark.parametrize(
    ("right", "rest", "owed", "fault"),
    [
        (")", "a)", ")", None),
        (");", "a);", ")", None),
        ("", "a)", ")", "missing"),
        ("]", 'a"]', '"]', "missing"),
        ("))", "a)", ")", "stray"),
        ("):", "a)", ")", "misplaced"),
        ('"/>', 'a">', '"', "misplaced"),
        ('\n"', 'a"', '"', "misplaced"),
    ],
)
def test_the_judge(right, rest, owed, fault):
    assert fault_in(right, rest, [Pair(0, 0, each) for each in owed], []) == fault


@pytest.mark.parametrize("name", FILES)
async def test_no_accept_breaks_the_text(name):
    found = await accepts_in(name, FILES[name], random.Random(name), 80)
    assert [each for each in found if each.verdict in FAULTS] == []
    assert Counter(each.verdict for each in found)["right"] >= 25

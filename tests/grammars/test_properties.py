"""For any logits and any token limit, the result is whole characters and the file no worse."""

import ast
import random

import numpy as np
import pytest

from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.pipeline.pipeline import Pipeline
from ghostfill.grammars.automaton import is_balanced
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.parsing.trees import parse
from tests.grammars.test_languages import BODIES, TRICKY
from tests.support.accepting import UNSURE, wishes_for
from tests.support.model import ScriptedModel
from tests.support.requests import gap_request


class WildModel(ScriptedModel):
    """It likes brackets, quotes, line ends and halves of characters, in no order."""

    def __init__(self, seed):
        super().__init__()
        self._seed = seed
        liked = [*b"()[]{}\"'`\n\n #/*\\:;,=a1 ", *range(256, len(self.vocabulary))]
        self._bias = 3.0 * np.isin(np.arange(len(self.vocabulary)), liked)

    def logits(self):
        rng = np.random.default_rng([self._seed, *self.tokens[-40:]])
        return (3 * (rng.gumbel(size=len(self._bias)) + self._bias)).astype(np.float32)


def errors(name, source):
    if name != "python":
        return len(parse(detect_language(name, None), source.encode()).errors())
    try:
        ast.parse(source)
    except SyntaxError:
        return 1
    return 0


@pytest.mark.filterwarnings("ignore:invalid")
@pytest.mark.parametrize("name", BODIES)
async def test_any_logits_leave_the_file_no_worse(name):
    rng = random.Random(name)
    marked, statement, _ = BODIES[name]
    files = [marked.replace("█", statement), TRICKY[name].replace("█", "1")]
    generator = await WildModel(rng.getrandbits(32)).generator()
    pipeline, shown = Pipeline(generator), 0
    for _ in range(80):
        whole = rng.choice(files)
        start = rng.randrange(len(whole))
        prefix, suffix = whole[:start], whole[start + rng.choice([0, 0, 1, 5]) :]
        trigger = rng.choice(list(Trigger))
        request = gap_request(
            "",
            prefix,
            suffix,
            name,
            policy=choose_policy(trigger, min_confidence=0),
            max_tokens=rng.randrange(12),
            may_replace=rng.random() < 0.5,
            places_cursor=rng.random() < 0.5,
        )
        completion = await pipeline.complete(request)
        assert completion.stop != "failed"
        assert "\ufffd" not in completion.text
        result = prefix + completion.text + suffix[completion.suggestion.replaces :]
        if completion.strictness == "brackets":
            language = detect_language(name, None)
            assert not is_balanced(language, f"{prefix}{suffix}\n".encode()) or is_balanced(
                language, f"{result}\n".encode()
            )
        else:
            assert errors(name, result) <= errors(name, prefix + suffix), (prefix, completion.text)
        shown += bool(completion.text)
    await generator.close()
    assert shown >= 5


NESTED = {
    "python": (
        "def f(a):\n    █\n",
        'for b in g([\n        h(a, "x)"),\n    ]):\n        k({b: 1})',
    ),
    "javascript": ("█\n", "it('a(', function (done) {\n  run([`x${b}`], {\n    c: 1,\n  });\n});"),
    "go": ("package p\n\n█\n", 'func f(a []int) {\n\tif g(a[0], "}") {\n\t\th(T{B: 1})\n\t}\n}'),
    "rust": ("fn f() {\n    █\n}\n", 'let a = g(|b| {\n        h(vec![b], "(")\n    });'),
    "java": (
        "class A {\n  █\n}\n",
        'void f(int[] a) {\n    if (g(a[0])) {\n      h("{");\n    }\n  }',
    ),
    "lua": ("█\n", "for _, a in ipairs({ 1 }) do\n  if a then\n    g('(')\n  end\nend"),
}


@pytest.mark.parametrize("name", NESTED)
async def test_wherever_the_model_turns_unsure_the_closed_text_leaves_the_file_no_worse(name):
    rng, (marked, code) = random.Random(name), NESTED[name]
    prefix, suffix = marked.split("█")
    generator = await (model := ScriptedModel()).generator()
    closed = 0
    for end in range(1, len(code)):
        model.wishes = wishes_for(prefix, code[:end] + UNSURE)
        # Each caller has a cache of logits to itself.
        request = gap_request(
            str(end),
            prefix,
            suffix,
            name,
            policy=choose_policy(Trigger.AUTOMATIC, min_confidence=rng.choice([None, 0.25])),
            places_cursor=rng.random() < 0.5,
        )
        found = (await Pipeline(generator).complete(request)).suggestion
        body = " pass" * (name == "python" and found.text.endswith(":"))
        body += " {}" * (name == "java" and "{" not in found.text and "(" in found.text)
        # A client that cannot place the cursor gets a name without its empty call.
        body += "();" * (name == "java" and found.text == "void f")
        assert errors(name, prefix + found.text + body + suffix) <= errors(name, prefix + suffix)
        closed += bool(found.closers)
    await generator.close()
    assert closed >= len(code) // 4

"""Healing and the constraint on real tokenizers."""

import pytest

from ghostfill.engine.model.fim import detect_fim
from tests.support.serving import ask

NAMES = ["deepseek-coder", "llama-bpe", "llama-spm", "phi-3", "qwen2", "starcoder"]


@pytest.fixture(params=NAMES)
def vocabulary(request, real_vocabulary):
    return real_vocabulary(request.param)


def test_any_text_is_encoded_exactly(vocabulary):
    text = "  a\t= '🦊東京é ▁ <|endoftext|> </s> <fim_prefix>' , b .c\n\n\x0c".encode()
    assert vocabulary.decode(vocabulary.encode(text)) == text


def test_healing_resumes_at_every_character(vocabulary):
    line = "    return icons['🦉 東京'].réunion"
    for typed in range(4, len(line)):
        marked = f"def f():\n{line[:typed]}█\n"
        outcome = ask("python", marked, model_says=line[typed:], vocabulary=vocabulary)
        assert outcome.text == line[typed:]


def test_a_doubled_bracket_is_never_sampled(vocabulary):
    marked = "if arr[j] > █\n    swap()\n"
    wishes = ["arr[j + 1]]:", "arr[j + 1]:"]
    outcome = ask("python", marked, model_says=wishes, vocabulary=vocabulary)
    assert outcome.record["generated"] == outcome.text == wishes[1]


@pytest.mark.parametrize("limit", range(1, 6))
def test_a_token_limit_never_splits_a_character(vocabulary, limit):
    marked = "a = {'fox': '🦊', 'owl': '█'}\n"
    outcome = ask("python", marked, model_says="🦉𓅓'}", vocabulary=vocabulary, max_tokens=limit)
    assert outcome.text in ("", "🦉", "🦉𓅓")


@pytest.mark.parametrize(
    ("name", "family"),
    [("deepseek-coder", "deepseek"), ("starcoder", "starcoder"), ("llama-spm", "none")],
)
def test_the_family_comes_from_the_file(real_vocabulary, name, family):
    assert detect_fim(real_vocabulary(name)).family == family

import pytest

from ghostfill.engine.model.fim import detect_fim
from tests.support.serving import ask
from tests.support.vocabulary import small_vocabulary

PIPED = ["<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"]
PLAIN = ["<fim_prefix>", "<fim_suffix>", "<fim_middle>"]
DEEPSEEK = ["<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>"]


def vocabulary_of(markers, metadata=None):
    bos = small_vocabulary(["<s>"]).specials["<s>"]
    return small_vocabulary(["<s>", *markers, "</s>"], bos=bos, metadata=metadata)


@pytest.mark.parametrize(
    ("family", "markers", "metadata", "prompt"),
    [
        ("qwen", PIPED, {}, "{0}{1}\nb{2}a = "),
        ("granite-4", PIPED, {"general.architecture": "granite"}, "{0}{1}\nb{2}a = "),
        ("codegemma", [*PIPED, "<|file_separator|>"], {}, "<s>{0}{1}\nb{2}a = "),
        ("starcoder", PLAIN, {}, "{0}{1}\nb{2}a = "),
        ("granite-code", PLAIN, {"general.name": "Granite 3b Code"}, "{0}{1}\nb{2}a = "),
        ("mellum", PLAIN, {"general.name": "Mellum 4b Base"}, "{1}\nb{0}a ={2} "),
        ("santacoder", ["<fim-prefix>", "<fim-suffix>", "<fim-middle>"], {}, "{0}{1}\nb{2}a = "),
        ("codellama", ["▁<PRE>", "▁<SUF>", "▁<MID>"], {}, "<s>{0}{1}\nb{2}a = "),
        ("deepseek", DEEPSEEK, {}, "<s>{0}{1}\nb{2}a = "),
        ("codestral", ["[PREFIX]", "[SUFFIX]"], {}, "<s>{1}\nb{0}a = "),
    ],
)
def test_each_family_is_detected_and_prompted_its_own_way(family, markers, metadata, prompt):
    vocabulary = vocabulary_of(markers, metadata)
    assert detect_fim(vocabulary).family == family
    outcome = ask("python", "a = █\nb", model_says="1", vocabulary=vocabulary)
    assert outcome.text == "1"
    assert outcome.record["prompt"] == prompt.format(*markers)


def test_markers_that_only_the_metadata_names_are_used():
    markers = ["<a>", "<b>", "<c>", "</s>"]
    declared = tuple(small_vocabulary(markers).specials[each] for each in markers[:3])
    vocabulary = small_vocabulary(markers, declared_fim=declared)
    outcome = ask("python", "a = █\nb", model_says="1", vocabulary=vocabulary)
    assert outcome.record["prompt"] == "<a><b>\nb<c>a = "

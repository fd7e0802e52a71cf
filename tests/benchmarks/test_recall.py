from types import SimpleNamespace

from benchmarks.recall.words import split_prompt, words_of


def test_a_comment_of_the_files_own_is_no_snippet():
    case = SimpleNamespace(above="first = 1\n# about b\nb = 2\n")
    prompt = "<|fim_prefix|># Path: u.py\n# far = 1\n# Path: m.py\n# first = 1\n# about b\nb = 2\n"
    snippets, window = split_prompt(f"{prompt}<|fim_suffix|>below<|fim_middle|>typed", case)
    assert snippets.endswith("# first = 1")
    assert window.split() == ["#", "about", "b", "b", "=", "2", "below", "typed"]


def test_short_words_and_comment_lines_do_not_count():
    block = "// add tax\nif a > max {\n\treturn tax\n}"
    assert [each[0] for each in words_of(block)] == ["max", "return", "tax"]

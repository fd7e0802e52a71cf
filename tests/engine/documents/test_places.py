import random

import pytest

from ghostfill.engine.documents.places import Places
from ghostfill.grammars.text.edit import Edit


@pytest.mark.parametrize("seed", range(20))
def test_a_place_stays_with_its_word_among_lines_that_look_alike(seed):
    rng = random.Random(seed)
    text = "".join(f"def f{n}():\n    use(total, total)\n    return total\n" for n in range(4))
    at = rng.choice([each for each in range(len(text)) if text.startswith("total", each)])
    places = Places(text, (at,))
    for number in range(6):
        start = rng.choice([each for each in range(len(text)) if text[each - 1] == "\n"])
        edit = Edit(start, "", f"# note {number}\n")
        text, at = edit.apply(text), edit.position_after(at)
        places = places.moved_to(text)
    assert places.offsets == (at,)


def test_a_replaced_word_keeps_its_place_and_a_deleted_one_loses_it():
    places = Places("a(total)\nb(total)\nend\nc(total)\n", (2, 11, 24))
    assert places.moved_to("a(amount)\nb(total)\nend\n").offsets == (2, 12, None)

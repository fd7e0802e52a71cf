import numpy as np
import pytest

from ghostfill.engine.model import scores
from ghostfill.engine.model.backend import GarbageError
from ghostfill.engine.model.scores import Scores
from tests.support.vocabulary import small_vocabulary


@pytest.fixture(params=["native", "numpy"], autouse=True)
def routine(request, monkeypatch):
    if request.param == "numpy":
        monkeypatch.setattr(scores, "_native_summary", lambda: None)
    elif scores._native_summary() is None:
        pytest.skip("the kernels need AVX2 and ELF's symbol interposition, which Wine lacks")


@pytest.mark.parametrize("size", [3, 16, 259, 151_936])
@pytest.mark.parametrize("spread", [0.01, 4])
def test_it_agrees_with_the_definition(size, spread):
    logits = np.random.default_rng(size).normal(40, spread, size).astype(np.float32)
    logits[1], logits[-1] = -np.inf, 53
    expected = logits - np.logaddexp.reduce(logits.astype(np.float64))
    found = Scores.of_logits(logits)
    logits[:] = 0  # as the next batch does
    np.testing.assert_allclose(found.whole_row(), expected, atol=0.01 if spread < 1 else 1e-3)
    assert found.likely.tolist() == np.flatnonzero(expected > expected.max() - 12).tolist()
    assert (found.best, found[0]) == (expected.argmax(), pytest.approx(expected[0], abs=0.01))


@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize("at", [0, 9, 40])
def test_a_row_that_is_not_finite_is_garbage(fault, at):
    logits = np.float32([50] + [0] * 40)
    logits[at] = fault
    with pytest.raises(GarbageError):
        Scores.of_logits(logits)


def test_changes_show_in_every_view_and_leave_the_original():
    original = Scores.of_row(np.float32([0, -30, -1, -40, -50]))
    changed = original.changed(np.array([3, 0]), np.float32([2, -3]), others_by=-0.5)
    expected = [-3, -30.5, -1.5, 2, -50.5]
    assert changed.whole_row().tolist() == changed.of(np.arange(5)).tolist() == expected
    assert ([changed[each] for each in range(5)], changed.best) == (expected, 3)
    assert original.whole_row().tolist() == [0, -30, -1, -40, -50]


def test_tokens_with_an_unlikely_start_are_still_found():
    vocabulary = small_vocabulary()
    (usual,), (odd,) = vocabulary.encode(b"a"), vocabulary.encode(b"z")
    logits = np.full(len(vocabulary), -40, np.float32)
    logits[[usual, odd]] = 0, -30
    for start, token in ((b"a", usual), (b"z", odd)):
        tokens, found = Scores.of_logits(logits).starting_with(start, vocabulary)
        assert tokens[found.argmax()] == token

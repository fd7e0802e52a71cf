import numpy as np
import pytest

from ghostfill.engine.model import softmax
from ghostfill.engine.model.backend import GarbageError


@pytest.fixture(params=["native", "numpy"], autouse=True)
def routine(request, monkeypatch):
    if request.param == "numpy":
        monkeypatch.setattr(softmax, "_native_sum", lambda: None)
    elif softmax._native_sum() is None:
        pytest.skip("the kernels need AVX2 and ELF's symbol interposition, which Wine lacks")


@pytest.mark.parametrize("size", [3, 16, 259, 151_936])
def test_it_agrees_with_the_definition(size):
    logits = np.random.default_rng(size).normal(40, 4, size).astype(np.float32)
    logits[1] = -np.inf
    expected = logits - np.logaddexp.reduce(logits.astype(np.float64))
    found = softmax.log_softmax(logits)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("fault", [np.nan, np.inf])
def test_a_row_that_is_not_finite_is_garbage(fault):
    with pytest.raises(GarbageError):
        softmax.log_softmax(np.array([0] * 40 + [fault], np.float32))

"""The default models' vocabulary and shapes, on stand-ins."""

from contextlib import closing

import numpy as np
import pytest

from ghostfill.engine.model.backend import Span
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.native import kernels
from tests.support.process import daemon
from tests.support.qwen import write_granite_as_qwen, write_qwen_shapes


def test_its_shapes_load_and_our_kernels_agree_with_llama_cpps(qwen_vocabulary, tmp_path):
    path = write_qwen_shapes(qwen_vocabulary, tmp_path / "shapes.gguf")
    with closing(LlamaBackend(path, "cpu", 1)) as backend:
        fim, encode = detect_fim(backend.vocabulary), backend.vocabulary.encode
        prompt = fim.frame(tuple(encode("n = 2048  # 田中\n".encode() * 4)), tuple(encode(b")\n")))
        rows = []
        for sequence, is_on in enumerate((False, True)):
            if kernels:
                kernels.switch(is_on=is_on)
            span = Span(sequence, 0, prompt, outputs=3)
            rows.append(np.array(backend.evaluate([span], may_interrupt=False)))
    path.unlink()
    assert (fim.family, fim.prefix, fim.file) == ("qwen", (151_659,), (151_664,))
    assert rows[0].shape == (3, 151_936)
    errors = np.take_along_axis(np.abs(rows[0] - rows[1]), np.argsort(-rows[0]), 1) / rows[0].max()
    assert errors[:, :500].max() < 0.03
    # The unlikely tokens' logits are estimates.
    assert errors.max() < 0.1


@pytest.fixture(scope="module")
def mapped(qwen_vocabulary, granite, tmp_path_factory):
    path = tmp_path_factory.mktemp("qwen") / "mapped.gguf"
    yield write_granite_as_qwen(qwen_vocabulary, granite, path)
    path.unlink()


def test_its_vocabulary_passes_the_self_check_heals_and_fills_gaps(mapped):
    with daemon("--model", mapped) as server:
        assert server.said.splitlines()[0].startswith("Ready at")
        assert server.complete("python", "def mean(v):\n    return sum(█)\n") == "v) / len(v"
        healed = server.complete("python", "import pandas as pd\nimport nu█\n", trigger="automatic")
        assert healed == "mpy as np"

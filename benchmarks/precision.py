"""What our kernels and smaller quantisations change in Granite's predictions of real code.

Run as `python -m benchmarks.precision`. The reference is Q8_0 on llama.cpp's own kernels.
"""

import argparse
import os
import random
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks import servers
from benchmarks.kernels import quantised
from benchmarks.typist.passages import find_passages

_READ, _SCORED, _KEPT = 128, 128, 64


def _predict(model: Path, has_kernels: bool, texts: list[bytes], ids: np.ndarray | None) -> tuple:
    """For each place, the true token and then the likeliest, or `ids`, with log-probabilities."""
    os.environ["GHOSTFILL_NO_KERNELS"] = "" if has_kernels else "1"
    from ghostfill.engine.model.backend import Span
    from ghostfill.engine.model.llama import LlamaBackend
    from ghostfill.engine.model.scores import Scores
    from ghostfill.engine.model.threads import usable_threads

    chosen, logprobs, is_right = [], [], []
    with closing(LlamaBackend(model, "cpu", usable_threads())) as backend:
        for text in texts:
            tokens = tuple(backend.vocabulary.encode(text)[-_READ - _SCORED - 1 :])
            backend.truncate(0, 0)
            rows = backend.evaluate([Span(0, 0, tokens[:-1], _SCORED)], may_interrupt=False)
            for logits, true in zip(rows, tokens[-_SCORED:], strict=True):
                row = Scores.of_logits(logits).whole_row()
                top = np.argpartition(row, -_KEPT)[-_KEPT:]
                chosen.append([true, *top] if ids is None else ids[len(chosen)])
                logprobs.append(row[chosen[-1]])
                is_right.append(row.argmax() == true)
    return np.array(chosen), np.array(logprobs), np.array(is_right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=32)
    passages = find_passages(parser.parse_args().sites, random.Random(1))
    texts, granite = [each.above[-4000:].encode() for each in passages], Path(servers.model_path())
    models = {"Q8_0": granite} | {each: quantised(granite, each) for each in ("Q6_K", "Q4_K_M")}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        ids, expected, was_right = processes.submit(_predict, granite, False, texts, None).result()
        loss = -expected[:, 0].mean()
        print(f"Reference: {len(ids)} tokens, loss {loss:.3f} nats, {was_right.mean():.1%} right")
        for name, model in models.items():
            _, found, is_right = processes.submit(_predict, model, True, texts, ids).result()
            moved = np.abs(np.exp(found) - np.exp(expected))[:, 1:].sum(1).mean() / 2
            print(
                f"{name}: loss {-found[:, 0].mean():.3f}, {is_right.mean():.1%} right "
                f"({(is_right > was_right).sum()} gained, {(is_right < was_right).sum()} lost), "
                f"{moved:.1%} of the probability moved"
            )


if __name__ == "__main__":
    main()

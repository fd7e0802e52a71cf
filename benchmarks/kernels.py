"""The time of one batch on the CPU, with our kernels and with llama.cpp's own.

Run as `python -m benchmarks.kernels [MODEL.gguf...]`. By default it takes Granite's Q8_0, and
a Q4_K_M and a Q5_0 that it makes from that.
"""

import argparse
import ctypes
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from benchmarks import corpus, servers

# Tokens, and how many of them give logits.
_BATCHES = ((1, 1), (2, 2), (4, 4), (8, 8), (80, 1))
_EARLIER_TOKENS, _ROUNDS = 400, 9


def _time_batches(model: Path, has_kernels: bool) -> list[float]:
    """In a process of its own, since the kernels are chosen when llama.cpp is imported."""
    os.environ["GHOSTFILL_NO_KERNELS"] = "" if has_kernels else "1"
    from ghostfill.engine.model.backend import Span
    from ghostfill.engine.model.llama import LlamaBackend
    from ghostfill.engine.model.threads import usable_threads

    with closing(LlamaBackend(model, "cpu", usable_threads())) as backend:
        tokens = tuple(backend.vocabulary.encode(Path(argparse.__file__).read_bytes()[:8000]))
        backend.evaluate([Span(0, 0, tokens[:_EARLIER_TOKENS], 0)], may_interrupt=False)

        def timed(size: int, outputs: int) -> float:
            sequence, start = (0, _EARLIER_TOKENS) if size == outputs else (1, 0)
            span = Span(sequence, start, tokens[start : start + size], outputs)
            started = time.perf_counter()
            backend.evaluate([span], may_interrupt=False)
            elapsed_ms = (time.perf_counter() - started) * 1000
            backend.truncate(sequence, start)
            return elapsed_ms

        rounds = [[timed(*each) for each in _BATCHES] for _ in range(_ROUNDS)]
    return [median(each) for each in zip(*rounds, strict=True)]


def quantised(model: Path, kind: str) -> Path:
    from ghostfill.engine.model.native import llama_cpp

    target = corpus.CACHE / f"{model.stem}-{kind}.gguf"
    if not target.exists():
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
        options.allow_requantize = True
        partial = target.with_suffix(".part")
        partial.parent.mkdir(parents=True, exist_ok=True)
        if llama_cpp.llama_model_quantize(bytes(model), bytes(partial), ctypes.byref(options)):
            raise SystemExit(f"Cannot quantise {model}")
        partial.rename(target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    if not (models := parser.parse_args().models):
        granite = Path(servers.model_path())
        models = [granite, quantised(granite, "Q4_K_M"), quantised(granite, "Q5_0")]
    print("Milliseconds for batches of", *(size for size, _ in _BATCHES), "tokens")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        for model in models:
            for name, has_kernels in (("llama.cpp's", False), ("Ours", True)):
                times = processes.submit(_time_batches, model, has_kernels).result()
                print(f"{model.name}, {name}:", *(f"{each:.0f}" for each in times))


if __name__ == "__main__":
    main()

"""Fit the gate's calibration to an events log, by logistic regression.

Run as `python -m benchmarks.fit_gate EVENTS`, on a log from `python -m benchmarks.author --events`
or from real work. `ghostfill stats --events` on another log then shows how well it holds.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ghostfill.daemon.events.files import log_files
from ghostfill.engine.core.calibration import Calibration, Features, features_of
from ghostfill.engine.core.suggestion import Word
from ghostfill.grammars.masking.blocks import MASK

# How strongly each weight is pulled towards its unfitted value.
_PRIOR_PRECISION = 2.0


def labelled_words(folder: Path) -> Iterator[tuple[Features, bool]]:
    """Each generated word up to the first wrong one, whether the gate showed it or not."""
    completions = {}
    for line in (each for file in log_files(folder) for each in file.read_bytes().splitlines()):
        ((kind, event),) = json.loads(line)["event"].items()
        if kind == "completion" and event.get("signals") and _is_whole(event):
            completions[event["completion_id"]] = event
        elif "right_words" in event and (asked := completions.pop(event["completion_id"], None)):
            right = event["right_words"]
            words = tuple(Word(*each) for each in asked["signals"]["words"][: right + 1])
            for number, features in enumerate(features_of(asked["generated"].encode(), words)):
                yield features, number < right


def _is_whole(completion: dict) -> bool:
    """A mask would move the words' offsets, and hide their features."""
    return bool(completion["generated"]) and MASK not in completion["generated"]


def logistic_regression(features: np.ndarray, labels: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """By Newton's method."""
    weights = prior
    for _ in range(25):
        chances = _chances(features, weights)
        slope = features.T @ (labels - chances) - _PRIOR_PRECISION * (weights - prior)
        curvature = (features.T * chances * (1 - chances)) @ features
        step = np.linalg.solve(curvature + _PRIOR_PRECISION * np.eye(len(weights)), slope)
        weights = weights + step / 2
    return weights


def fit(features: np.ndarray, labels: np.ndarray) -> Features:
    weights = logistic_regression(features, labels, np.array(Calibration().weights))
    return Features(*weights.round(2).tolist())


def loss(features: np.ndarray, labels: np.ndarray, weights: Features) -> float:
    chances = _chances(features, np.array(weights))
    return float(-np.log(np.where(labels, chances, 1 - chances)).mean())


def _chances(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-features @ weights))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path, help="the folder of a log of one model")
    samples = list(labelled_words(parser.parse_args().events))
    if not samples:
        parser.error("that log has no automatic completions with code and an outcome")
    features, labels = (np.array(each, float) for each in zip(*samples, strict=True))
    fitted = fit(features, labels)
    before, after = (loss(features, labels, each) for each in (Calibration().weights, fitted))
    print(f"{len(labels)} words. Loss {before:.3f} unfitted, {after:.3f} fitted:\n{fitted}")


if __name__ == "__main__":
    main()

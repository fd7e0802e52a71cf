"""A log that is read in parts, and by several processes, counts as one that is read whole."""

import json
import math
import random
import time

import pytest

from ghostfill.daemon.dashboard import index, parsers
from ghostfill.daemon.events.stats import Stats
from tests.support.dashboard import completion, feedback


@pytest.mark.parametrize("parallel_bytes", [0, math.inf])
def test_parts_and_a_growing_last_line(tmp_path, monkeypatch, parallel_bytes):
    monkeypatch.setattr(index, "PART_BYTES", 777)
    monkeypatch.setattr(parsers, "_PARALLEL_BYTES", parallel_bytes)
    monkeypatch.setattr(parsers, "_START", "spawn")
    chance, events, accepted = random.Random(1), [], set()
    for number in range(200):
        events += [completion(str(number), "x" * 9), feedback("view", str(number))]
        accepted.add(name := str(chance.randint(0, number)))
        events.append(feedback("select", name, characters=9))
    lines = [json.dumps({"ts": int(time.time() * 1000), "event": each}) for each in events]
    lines[50:50] = ["", '{"ts": 1, "event": {"vi']
    text, path = "\r\n".join(lines), tmp_path / time.strftime("%F.json", time.gmtime())
    following = index.LogIndex(tmp_path, None, 0, ())
    for start, end in ((0, 20_001), (20_001, len(text))):
        with path.open("ab") as file:
            file.write(text[start:end].encode())
        assert following.catch_up(math.inf) is None
    (whole := Stats()).add_files([path])
    report = following.stats.report()
    assert report == whole.report()
    assert (report["viewed"], report["accepted"]) == (200, len(accepted))
    assert report["characters_saved"] == 9 * len(accepted)
    assert {str(at) for at, row in enumerate(following.rows) if row["outcome"]} == accepted

"""The first look on a GPU, from JPEG bytes to masks, against the thesis's network on the same."""

import time
from collections.abc import Iterator
from pathlib import Path

import torch

from leftbehind.bench.figures import BenchError, Figure
from leftbehind.bench.workload import Workload
from leftbehind.inference.stage import FirstLook, find_changes, in_pytorch, load_first_look
from leftbehind.models.catalogue import Network
from leftbehind.samples import unaligned
from leftbehind.vision.pair import PhotoPair

_WARM_UPS = 3
_BATCH, _SECONDS = 256, 10
_SMALLER_BATCHES = (8, 64)


def card_figures(workload: Workload, model: str, thesis: Path, count: int) -> Iterator[Figure]:
    """Without a GPU it runs the same code on the CPU, and holds it to no target."""
    has_gpu = torch.cuda.is_available()
    where = torch.cuda.get_device_name() if has_gpu else "no GPU"
    batch, seconds = (min(count, _BATCH), _SECONDS) if has_gpu else (min(count, 4), 0)
    first_look = load_first_look(model, "torch")
    for smaller in (size for size in _SMALLER_BATCHES if size < batch):
        rate = _pairs_a_second(first_look, workload, smaller, seconds)
        yield Figure(f"{where}: first look, in batches of {smaller}", rate, "pairs a second")
    ours = _pairs_a_second(first_look, workload, batch, seconds)
    yield Figure(f"{where}: first look", ours, "pairs a second", at_least=2000 if has_gpu else None)
    baseline = in_pytorch("baseline", Network.SIAMESE_DIFF, thesis, threads=1, tuned=False)
    theirs = _pairs_a_second(baseline, workload, batch, seconds)
    yield Figure(f"{where}: eager baseline", theirs, "pairs a second")
    name = f"{where}: first look, against the eager baseline"
    yield Figure(name, ours / theirs, "times", at_least=5 if has_gpu else None)


def _pairs_a_second(first_look: FirstLook, workload: Workload, batch: int, seconds: float) -> float:
    requests = [(unaligned(after), before, after) for before, after in workload.pairs(batch)]

    def run() -> None:
        jobs = [(analysis, PhotoPair(before, after)) for analysis, before, after in requests]
        for outcome in find_changes(jobs, first_look):
            if isinstance(outcome, Exception):
                raise BenchError(f"a pair failed: {outcome}") from outcome

    for _ in range(_WARM_UPS if torch.cuda.is_available() else 1):
        run()
    start, batches = time.monotonic(), 0
    while not batches or time.monotonic() - start < seconds:
        run()
        batches += 1
    return batches * batch / (time.monotonic() - start)

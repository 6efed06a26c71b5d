"""Runs the parts of the benchmark in one process, so that their ratios come from one run."""

import os
import platform
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import cv2

from leftbehind.bench import local
from leftbehind.bench.figures import Figure
from leftbehind.bench.workload import Workload
from leftbehind.folder_runs import LOCAL_WORKERS
from leftbehind.inference.stage import Runtime
from leftbehind.models.catalogue import DEFAULT, WATERSHED, model_folder
from leftbehind.models.errors import ModelError, SlowPathWarning
from leftbehind.models.openvino_runtime import has_bfloat16
from leftbehind.names import BenchPart

# How many of our pairs take about as long as one of a baseline's.
_EAGER_SHARE, _TUNED_SHARE = 30, 8
_BASELINES: tuple[tuple[str, Runtime, int, int], ...] = (
    ("eager", "eager", _EAGER_SHARE, 40),
    ("tuned", "onnx", _TUNED_SHARE, 15),
)


def machine() -> dict[str, object]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "cpu": next(names, platform.machine()),
        "cores": len(os.sched_getaffinity(0)),
        "precision": "bfloat16" if has_bfloat16() else "float32",
    }


def figures(
    parts: Collection[BenchPart], workload: Workload, model: str, count: int
) -> Iterator[Figure]:
    cv2.setNumThreads(1)
    # A figure must not stand for a path that did not run.
    warnings.simplefilter("error", SlowPathWarning)
    if model == WATERSHED and BenchPart.GPU in parts:
        raise ModelError(f"'{WATERSHED}' has no network to run on a GPU")
    if model not in (WATERSHED, DEFAULT):
        # Child processes start in another folder.
        model = str(model_folder(model).resolve())
    thesis = workload.scratch / "thesis"
    # The other parts are measured against it.
    if set(parts) - {BenchPart.START, BenchPart.GPU}:
        from leftbehind.pipeline import Pipeline

        ours, verdicts = local.cpu_ms_a_pair(Pipeline(model).compare, workload, count)
        yield Figure("compare: CPU a pair", ours, "ms")
        for verdict, times in Counter(verdicts).most_common():
            yield Figure(f"compare: called {verdict}", 100 * times / count, "%")
    if BenchPart.START in parts:
        yield from local.cold_start(workload, model)
    if BenchPart.BASELINES in parts:
        local.untrained_thesis_network(thesis)
        for name, runtime, share, target in _BASELINES:
            pairs = max(count // share, LOCAL_WORKERS)
            theirs = local.baseline_cpu_ms(thesis, runtime, workload, pairs)
            yield from _against(f"{name} baseline", theirs, ours, target)
    if BenchPart.TORCHSERVE in parts:
        from leftbehind.bench.torchserve import running_torchserve, served_cpu_ms
        from leftbehind.models.packaging import write_archive

        store = workload.scratch / "ts"
        write_archive(str(local.untrained_thesis_network(thesis)), store, 1, "eager")
        with running_torchserve(store) as server:
            theirs = served_cpu_ms(server, workload, max(count // _EAGER_SHARE, 1))
        yield from _against("baseline on TorchServe", theirs, ours)
    if BenchPart.SERVICES in parts:
        from leftbehind.bench.services import service_figures

        yield from service_figures(workload, model, count, ours)
    if BenchPart.GPU in parts:
        from leftbehind.bench.card import card_figures

        local.untrained_thesis_network(thesis, with_graph=False)
        yield from card_figures(workload, model, thesis, count)


def _against(name: str, theirs: float, ours: float, target: float | None = None) -> list[Figure]:
    return [
        Figure(f"{name}: CPU a pair", theirs, "ms"),
        Figure(f"{name}: against compare", theirs / ours, "times", at_least=target),
    ]

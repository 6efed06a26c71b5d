"""That the benchmark runs and measures what it says. No test holds it to a speed."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from leftbehind.bench.figures import Figure, percentile
from leftbehind.bench.workload import workload_of
from leftbehind.preprocess.stage import preprocess
from leftbehind.vision.pair import PhotoPair
from leftbehind.watershed.stage import gate
from tests.support.up import environment, leftbehind


def test_no_gate_can_spare_the_model_a_rendered_pair(tmp_path):
    analyses = [gate(preprocess(PhotoPair(*pair))) for pair in workload_of(None, tmp_path).photos]

    seen = Counter((each.width, each.height, each.HasField("result")) for each in analyses)
    assert seen == {(1280, 960, False): 30}


def test_ratios_come_from_the_run_and_the_parts_add_up():
    # A webhook of the user's own must get none of its rides, and would make it time out.
    run = leftbehind("bench", "services", "--count=10", "--json", webhook_url="http://127.0.0.1:9/")

    assert run.returncode == 0, run.stderr
    value = {row["name"]: row["value"] for row in json.loads(run.stdout)["figures"]}
    assert value["compare: called items"] == 10
    ride = "services: CPU for a ride"
    parts = {n: v for n, v in value.items() if n.startswith(f"{ride}, ") and "against" not in n}
    assert sum(parts.values()) == pytest.approx(value[ride], abs=0.1)
    assert min(parts[f"{ride}, {name}"] for name in ("preprocess", "Ray replicas", "refine")) > 0
    ratio = value[ride] / value["compare: CPU a pair"]
    assert value[f"{ride}, against compare"] == pytest.approx(ratio, abs=0.02)


def test_the_gpu_part_needs_neither_ray_nor_redis():
    absent = ["ray", "redis", "grpc", "onnx", "openvino", "structlog", "obstore"]
    script = f"import sys; sys.modules |= dict.fromkeys({absent}); "
    script += "from leftbehind.cli.app import main; main()"

    run = subprocess.run(
        [sys.executable, "-c", script, "bench", "gpu", "--count=1"],
        env=environment(),
        capture_output=True,
        text=True,
    )

    assert run.returncode == 0, run.stderr
    assert "first look, against the eager baseline" in run.stdout


def test_a_folder_without_whole_pairs_is_refused(tmp_path):
    for side in ("before", "after"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "a.jpg").write_text("no photo")

    run = leftbehind("bench", "compare", "--pairs", tmp_path)

    assert run.returncode == 2
    assert "pair 'a'" in run.stderr


def test_targets_and_percentiles():
    figures = [Figure("", 39.9, at_least=40), Figure("", 2, at_most=2), Figure("", 1)]
    assert [each.is_met for each in figures] == [False, True, None]
    assert [percentile(range(200, 0, -1), percent) for percent in (50, 99)] == [100, 198]

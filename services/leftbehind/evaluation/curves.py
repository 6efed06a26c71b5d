"""Plots what the sensitivity trades, and how well confidence is calibrated."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from leftbehind.evaluation.calibrating import Band


def plot(
    by_sensitivity: Mapping[float, dict[str, float]], bands: Sequence[Band], path: Path
) -> None:
    figure = Figure(figsize=(9.6, 4), layout="constrained")
    trade, reliability = figure.subplots(1, 2)
    points = {
        sensitivity: (figures.get("false_alarm", 0), figures.get("alerted", 0))
        for sensitivity, figures in sorted(by_sensitivity.items())
    }
    trade.plot(*zip(*points.values(), strict=True), marker="o")
    for sensitivity, point in points.items():
        trade.annotate(f"{sensitivity:g}", point, xytext=(5, -11), textcoords="offset points")
    trade.set(title="Sensitivity", xlabel="false alarms (%)", ylabel="items alerted (%)")

    reliability.plot((0, 100), (0, 100), color="grey", linestyle=":")
    spots = [(100 * band.confidence, 100 * band.share_true) for band in bands]
    reliability.plot([x for x, _ in spots], [y for _, y in spots], marker="o")
    for band, spot in zip(bands, spots, strict=True):
        reliability.annotate(
            str(band.claims), spot, xytext=(-6, 5), textcoords="offset points", ha="right", size=8
        )
    reliability.set(
        title="Calibration, with the things in each band",
        xlabel="confidence (%)",
        ylabel="really left (%)",
    )
    for axes in (trade, reliability):
        axes.grid(alpha=0.3)
        axes.margins(0.08)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)

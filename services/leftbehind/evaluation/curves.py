"""Plots what a threshold trades, and how well confidence is calibrated."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from leftbehind.evaluation.calibrating import Band
from leftbehind.vision.types import Array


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
    _save(figure, path)


def plot_roc(curves: Mapping[str, tuple[Array, Array]], path: Path) -> None:
    """Each curve is its false and true positive rates. Good ones differ only in the corner."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    whole, corner = figure.subplots(1, 2)
    for axes, title in ((whole, "ROC"), (corner, "Its corner")):
        for label, (false_rates, true_rates) in curves.items():
            axes.plot(100 * false_rates, 100 * true_rates, label=label)
        axes.set(title=title, xlabel="false positives (%)", ylabel="true positives (%)")
    whole.legend(loc="lower right", fontsize=8)
    corner.set(xlim=(-0.5, 15), ylim=(85, 100.5))
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
        axes.margins(0.08)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)

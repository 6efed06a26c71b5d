"""The work behind `leftbehind train`, apart from its options so that `--help` stays quick."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
from rich import progress
from rich.console import Console
from torch import nn

from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.evaluation.finishing import calibrate, percent_missed
from leftbehind.models import registry
from leftbehind.models.calibration import Calibration
from leftbehind.models.catalogue import (
    DEFAULT,
    SHIPPED,
    TRIGGER,
    Design,
    Network,
    calibration_file,
    named_folder,
    training_note,
)
from leftbehind.models.errors import ModelError
from leftbehind.models.export import export
from leftbehind.models.torch_runtime import best_device
from leftbehind.pair_folders import FolderError
from leftbehind.pipeline import Pipeline
from leftbehind.training.loop import Origin, Plan, Progress, train
from leftbehind.training.materials import Materials
from leftbehind.training.recipes import RECIPES

CALIBRATION_SHARE = 0.08
NAMING_NETWORKS = (Network.YOLO, Network.RECOGNISER)
MOST_PERCENT_MISSED = 40
SHIPPED_DESIGNS = {Design.DEFAULT: DEFAULT, Design.TRIGGER: TRIGGER}


@dataclass(frozen=True)
class Start:
    origin: Origin
    design: Design
    folder: Path | None = None

    @classmethod
    def of(cls, start_from: str | None, design: Design | None) -> "Start":
        if start_from is None:
            start_from = SHIPPED_DESIGNS.get(design or Design.DEFAULT, Origin.IMAGENET)
        if start_from in (Origin.IMAGENET, Origin.SCRATCH):
            return cls(Origin(start_from), design or Design.DEFAULT)
        folder = named_folder(start_from)
        if not folder.is_dir():
            raise UsageError(
                f"no model '{start_from}': give 'default', 'trigger', 'imagenet', 'scratch' or a "
                "folder"
            )
        if design not in (None, Design.named(start_from)):
            raise UsageError(f"'{start_from}' is not a model of the design '{design}'")
        note = training_note(folder)
        began = note.read_text().strip() if note.is_file() else None
        origin = next((origin for origin in Origin if origin == began), Origin.MODEL)
        return cls(origin, Design.named(start_from), folder)

    def resumes(self, out: Path) -> bool:
        return self.folder is not None and self.folder.resolve() == out.resolve()

    def module(self, network: Network) -> nn.Module:
        if self.folder is None:
            return registry.build(network, pretrained=self.origin == Origin.IMAGENET)
        return registry.load(network, self.folder)


def train_model(
    read: Callable[[], Materials],
    out: Path,
    seconds: float,
    start: Start,
    only: Sequence[Network],
    seed: int,
) -> None:
    check_out(out, start)
    _check_only(only, start)
    try:
        materials = read()
        modules = {network: start.module(network) for network in start.design.networks}
        out.mkdir(parents=True, exist_ok=True)
        training_note(out).write_text(f"{start.origin}\n")
        if not start.resumes(out):
            _lay_out(start, modules, out)
    except (FolderError, ModelError, OSError) as error:
        raise UsageError(error) from error

    # A few things, or drawn ones, could only spoil what a trained model knows of real ones.
    spare_things = start.origin == Origin.MODEL and not materials.teaches_things
    taught = only or [n for n in modules if not (spare_things and n in NAMING_NETWORKS)]
    refit = start.design == Design.DEFAULT and not spare_things
    calibrating = seconds * CALIBRATION_SHARE if refit else 0
    train_networks(modules, taught, materials, start.origin, seconds - calibrating, seed, out)
    _finish(out, start, materials, calibrating)


def train_networks(
    modules: dict[Network, nn.Module],
    taught: Sequence[Network],
    materials: Materials,
    origin: Origin,
    seconds: float,
    seed: int,
    out: Path,
) -> None:
    """Shares the time between those that are `taught`, and leaves each module with its graph."""
    on_gpu = best_device().type == "cuda"
    workers = max(1, cv2.getNumberOfCPUs() - 2) if on_gpu else 0
    shares = {network: RECIPES[network].time_share for network in taught}
    columns = (*progress.Progress.get_default_columns(), progress.TextColumn("{task.fields[note]}"))
    with progress.Progress(*columns, console=Console(stderr=True)) as bar:
        for network, share in shares.items():
            allowed = seconds * share / sum(shares.values())
            plan = Plan(allowed, origin, seed, workers, echoes=int(on_gpu))
            report = partial(_show, bar, bar.add_task(network.value, total=1, note=""))
            try:
                train(network, modules[network], materials, plan, out, report)
            except FloatingPointError as error:
                raise CommandError(error) from error
        stale = [network for network in modules if not network.graph(out).exists()]
        for network in bar.track(stale, task_id=bar.add_task("export", note="")):
            export(network, out)


def check_out(out: Path, start: Start) -> None:
    if out.resolve() == SHIPPED.resolve():
        raise UsageError(f"{out} holds the shipped weights: pick another folder")
    files = [calibration_file(out), *(path(out) for n in Network for path in (n.weights, n.graph))]
    if not start.resumes(out) and (taken := next(filter(Path.exists, files), None)):
        raise UsageError(
            f"{out} already holds {taken.name}: pick another, or add --start-from {out}"
        )


def _check_only(only: Sequence[Network], start: Start) -> None:
    if strangers := set(only) - set(start.design.networks):
        raise UsageError(f"a '{start.design}' model has no network '{min(strangers)}'")
    if only and start.folder is None:
        raise UsageError("--only would leave the other networks untrained: start from a model")


def _finish(out: Path, start: Start, materials: Materials, calibration_seconds: float) -> None:
    note = training_note(out)
    note.unlink()
    try:
        pipeline = Pipeline(str(out.resolve()))
    finally:
        note.write_text(f"{start.origin}\n")
    if (missed := percent_missed(pipeline, materials)) > MOST_PERCENT_MISSED:
        raise CommandError(
            f"the model calls {missed:.0f}% of plain items clear, so it cannot be used yet: "
            f"train on with --start-from {out}"
        )
    if calibration_seconds:
        calibrate(out, pipeline, materials, calibration_seconds)
    note.unlink()


def _lay_out(start: Start, modules: dict[Network, nn.Module], out: Path) -> None:
    """A run that is killed at any time leaves every network there to go on from."""
    if start.design == Design.DEFAULT:
        (Calibration() if start.folder is None else Calibration.load(start.folder)).save(out)
    for network, module in modules.items():
        if start.folder is None or not network.graph(start.folder).exists():
            registry.save_weights(module, network, out)
        else:
            shutil.copyfile(network.weights(start.folder), network.weights(out))
            shutil.copyfile(network.graph(start.folder), network.graph(out))


def _show(bar: progress.Progress, task: progress.TaskID, state: Progress) -> None:
    note = f"{state.examples:,} examples, loss {sum(state.losses.values()):.2f}"
    bar.update(task, completed=state.share, note=note)

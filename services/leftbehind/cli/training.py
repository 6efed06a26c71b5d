"""The work behind `leftbehind train` for a model that compares pairs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from leftbehind.cli.errors import CommandError, UsageError
from leftbehind.cli.training_run import Run, Start, lesson_from
from leftbehind.evaluation.finishing import calibrate, percent_missed
from leftbehind.models.catalogue import DEFAULT, Backbone, Network, training_note
from leftbehind.models.errors import ModelError
from leftbehind.models.resnet_siamese import ResNetSiamese
from leftbehind.models.specs import SiameseSpec
from leftbehind.pair_folders import FolderError
from leftbehind.pipeline import Pipeline
from leftbehind.training.checkpoints import Checkpoints
from leftbehind.training.materials import Materials
from leftbehind.training.plan import Origin

CALIBRATION_SHARE = 0.08
# For a run that is not by the clock.
CALIBRATION_SECONDS = 60
NAMING_NETWORKS = (Network.YOLO, Network.RECOGNISER)
MOST_PERCENT_MISSED = 40


def train_model(
    read: Callable[[], Materials],
    run: Run,
    only: Sequence[Network] = (),
    backbone: Backbone | None = None,
) -> bool:
    """Returns whether this process finished the model, and was not only one of a team."""
    start, seconds = run.start, run.plan.budget.seconds
    _check_only(only, start)
    try:
        materials = read()
        spec = SiameseSpec(backbone) if backbone else None
        modules = {network: start.module(network, spec) for network in start.design.networks}
    except (FolderError, ModelError, OSError) as error:
        raise UsageError(error) from error
    for module in modules.values():
        if isinstance(module, ResNetSiamese):
            start.check_backbone(module.spec.backbone, backbone)

    # A few things, or drawn ones, could only spoil what a trained model knows of real ones.
    spare_things = start.origin == Origin.MODEL and not materials.teaches_things
    taught = only or [n for n in modules if not (spare_things and n in NAMING_NETWORKS)]
    calibrating = 0.0
    if start.design.name == DEFAULT and not spare_things:
        calibrating = seconds * CALIBRATION_SHARE if seconds else CALIBRATION_SECONDS
        budget = run.plan.budget.part(1 - CALIBRATION_SHARE if seconds else 1)
        run = replace(run, plan=replace(run.plan, budget=budget))
    if leads := run.train(modules, taught, lesson_from(materials, start.origin), start.origin):
        _finish(run, materials, calibrating)
    return leads


def _check_only(only: Sequence[Network], start: Start) -> None:
    if strangers := set(only) - set(start.design.networks):
        raise UsageError(f"a '{start.design.name}' model has no network '{min(strangers)}'")
    if only and start.folder is None:
        raise UsageError("--only would leave the other networks untrained: start from a model")


def _finish(run: Run, materials: Materials, calibration_seconds: float) -> None:
    note = training_note(run.out)
    note.unlink()
    try:
        pipeline = Pipeline(str(run.out.resolve()))
    finally:
        note.write_text(f"{run.start.origin}\n")
    if (missed := percent_missed(pipeline, materials)) > MOST_PERCENT_MISSED:
        # Or the same command would find nothing left to do.
        Checkpoints(run.out).clear()
        raise CommandError(
            f"the model calls {missed:.0f}% of plain items clear, so it cannot be used yet: "
            f"train on with --start-from {run.out}"
        )
    if calibration_seconds:
        calibrate(run.out, pipeline, materials, calibration_seconds)
    run.finish()

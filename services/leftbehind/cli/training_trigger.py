"""The work behind `leftbehind train --design trigger`."""

from dataclasses import dataclass, replace
from pathlib import Path

import typer

from leftbehind.cli.errors import UsageError
from leftbehind.cli.training_run import Run, Start, lesson_from
from leftbehind.evaluation.frames import answers_of, labelled_frames, percent_right
from leftbehind.models import registry
from leftbehind.models.catalogue import DESIGNS, TRIGGER, Backbone, Network
from leftbehind.models.classifier import FrameClassifier
from leftbehind.models.errors import ModelError
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.pair_folders import FolderError
from leftbehind.training.class_folders import find_classes
from leftbehind.training.materials import read_classes
from leftbehind.training.plan import Origin

LEAST_PERCENT_LEARNT = 90


@dataclass(frozen=True)
class TriggerOptions:
    backbone: Backbone | None
    positive: str | None
    props: Path | None
    miss_cost: float | None
    centred: bool = False


def train_trigger(folder: Path, run: Run, options: TriggerOptions) -> bool:
    """Returns whether this process finished the model, and was not only one of a team."""
    start, out = run.start, run.out
    try:
        base = None if start.folder is None else registry.load(Network.TRIGGER, start.folder)
        assert base is None or isinstance(base, FrameNetwork)
        negative, positive = find_classes(folder, options.positive, base.spec if base else None)
        materials = read_classes(negative, positive, options.props)
        wanted = TriggerSpec(
            negative=negative.name, positive=positive.name, area=materials.frame_area
        )
        module, origin = starting_point(wanted, options, base, start.origin)
        materials = replace(materials, centred=module.spec.centred)
        if materials.centred and materials.people:
            raise UsageError("a centred trigger takes no people/, who are pasted anywhere")
    except (FolderError, ModelError, OSError) as error:
        raise UsageError(error) from error

    lesson = lesson_from(materials, origin)
    if not run.train({Network.TRIGGER: module}, [Network.TRIGGER], lesson, origin):
        return False
    run.finish()
    classifier = FrameClassifier(str(out.resolve()))
    learnt = percent_right(answers_of(classifier, labelled_frames(negative, positive)))
    if learnt < LEAST_PERCENT_LEARNT:
        typer.echo(
            f"The trigger is right on only {learnt:.0f}% of its own photos: check their folders, "
            f"or train on with --start-from {out}",
            err=True,
        )
    return True


def starting_point(
    wanted: TriggerSpec, options: TriggerOptions, base: FrameNetwork | None, origin: Origin
) -> tuple[FrameNetwork, Origin]:
    wanted = replace(
        wanted, miss_cost=options.miss_cost or wanted.miss_cost, centred=options.centred
    )
    if base is None:
        spec = replace(wanted, backbone=options.backbone or wanted.backbone)
        return FrameNetwork(spec, pretrained=origin == Origin.IMAGENET), origin
    Start(origin, DESIGNS[TRIGGER]).check_backbone(base.spec.backbone, options.backbone)
    spec = replace(wanted, backbone=base.spec.backbone)
    if spec.positive == base.spec.positive:
        miss_cost = options.miss_cost or base.spec.miss_cost
        base.spec = replace(spec, miss_cost=miss_cost, centred=spec.centred or base.spec.centred)
        return base, origin
    # To catch something else, only the encoder is of use, and there is nothing to keep from
    # being forgotten.
    module = FrameNetwork(spec)
    module.encoder = base.encoder
    return module, Origin.IMAGENET

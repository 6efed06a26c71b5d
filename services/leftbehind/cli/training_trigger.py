"""The work behind `leftbehind train --design trigger`."""

from dataclasses import dataclass, replace
from pathlib import Path

import typer

from leftbehind.cli.errors import UsageError
from leftbehind.cli.training import Start, check_out, train_networks
from leftbehind.evaluation.frames import answers_of, labelled_frames, percent_right
from leftbehind.models import registry
from leftbehind.models.catalogue import Backbone, Network, training_note
from leftbehind.models.classifier import FrameClassifier
from leftbehind.models.errors import ModelError
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.pair_folders import FolderError
from leftbehind.training.class_folders import find_classes
from leftbehind.training.loop import Origin
from leftbehind.training.materials import read_classes

LEAST_PERCENT_LEARNT = 90


@dataclass(frozen=True)
class TriggerOptions:
    backbone: Backbone | None
    positive: str | None
    props: Path | None
    miss_cost: float | None
    centred: bool = False


def train_trigger(
    folder: Path, out: Path, seconds: float, start: Start, options: TriggerOptions, seed: int
) -> None:
    check_out(out, start)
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
        out.mkdir(parents=True, exist_ok=True)
        training_note(out).write_text(f"{origin}\n")
        registry.save_weights(module, Network.TRIGGER, out)
    except (FolderError, ModelError, OSError) as error:
        raise UsageError(error) from error

    train_networks(
        {Network.TRIGGER: module}, [Network.TRIGGER], materials, origin, seconds, seed, out
    )
    training_note(out).unlink()
    classifier = FrameClassifier(str(out.resolve()))
    learnt = percent_right(answers_of(classifier, labelled_frames(negative, positive)))
    if learnt < LEAST_PERCENT_LEARNT:
        typer.echo(
            f"The trigger is right on only {learnt:.0f}% of its own photos: check their folders, "
            f"or train on with --start-from {out}",
            err=True,
        )


def starting_point(
    wanted: TriggerSpec, options: TriggerOptions, base: FrameNetwork | None, origin: Origin
) -> tuple[FrameNetwork, Origin]:
    wanted = replace(
        wanted, miss_cost=options.miss_cost or wanted.miss_cost, centred=options.centred
    )
    if base is None:
        spec = replace(wanted, backbone=options.backbone or wanted.backbone)
        return FrameNetwork(spec, pretrained=origin == Origin.IMAGENET), origin
    if options.backbone not in (None, base.spec.backbone):
        raise UsageError(
            f"the trigger to start from is a {base.spec.backbone}: for a {options.backbone}, "
            "give --start-from imagenet or scratch"
        )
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

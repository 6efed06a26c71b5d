"""The work behind `leftbehind train` for a model that labels single pictures."""

from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from leftbehind.cli.class_options import regrouping_of
from leftbehind.cli.errors import UsageError
from leftbehind.cli.training_run import Run, Start
from leftbehind.models import registry
from leftbehind.models.catalogue import Backbone
from leftbehind.models.errors import ModelError
from leftbehind.models.segmenter import Segmenter
from leftbehind.models.specs import USUAL_RESNET, SegmenterSpec
from leftbehind.pair_folders import FolderError
from leftbehind.training.pictures.crops import Album
from leftbehind.training.pictures.finding import TRAINING, VALIDATION, has_split, read_pictures
from leftbehind.training.plan import Budget, Lesson, Origin
from leftbehind.vision.classes import ClassError


@dataclass(frozen=True)
class SegmenterOptions:
    backbone: Backbone | None
    ignore: list[str] | None
    merge: list[str] | None
    size: int | None
    epochs: float | None


def train_segmenter(data: Path, run: Run, options: SegmenterOptions) -> bool:
    """Returns whether this process finished the model, and was not only one of a team."""
    (network,) = run.start.design.networks
    try:
        base = None if run.start.folder is None else run.start.module(network)
        assert base is None or isinstance(base, Segmenter)
        spec, album, validation = _read(data, options, base.spec if base else None, run.start)
        module, origin = _starting_point(spec, base, run.start)
    except (FolderError, ClassError, ModelError, OSError) as error:
        raise UsageError(error) from error
    if options.epochs:
        budget = Budget(examples=options.epochs * album.crops_an_epoch)
        run = replace(run, plan=replace(run.plan, budget=budget))
    if leads := run.train({network: module}, [network], Lesson(album, validation), origin):
        run.finish()
    return leads


def _read(
    data: Path, options: SegmenterOptions, base: SegmenterSpec | None, start: Start
) -> tuple[SegmenterSpec, Album, Album | None]:
    found = read_pictures(data, TRAINING)
    regrouping = regrouping_of(options.ignore, options.merge, found.legend)
    backbone = options.backbone or (USUAL_RESNET if start.design.backbones else None)
    if base is not None:
        start.check_backbone(base.backbone, options.backbone)
        backbone, regrouping = base.backbone, {**base.regrouped, **regrouping}
    pictures = found.regrouped(regrouping)
    side = options.size
    if base and all(base.legend.find(name) is not None for name in pictures.legend.names):
        pictures, side = found.in_terms_of(base.legend, regrouping), side or base.side
    pictures.legend.check()
    album, validation = Album(pictures, side), None
    if has_split(data, TRAINING) and has_split(data, VALIDATION):
        aside = read_pictures(data, VALIDATION).in_terms_of(pictures.legend, regrouping)
        validation = Album(aside, album.side)
    spec = SegmenterSpec(pictures.legend, album.shares, album.side, backbone, regrouping)
    return spec, album, validation


def _starting_point(
    spec: SegmenterSpec, base: Segmenter | None, start: Start
) -> tuple[nn.Module, Origin]:
    (network,) = start.design.networks
    if base is None:
        return start.module(network, spec), start.origin
    if base.spec.legend == spec.legend:
        base.spec = spec
        return base, start.origin
    # For other classes, all is of use but the layers that score them.
    module = registry.build(network, spec=spec)
    shapes = {name: weights.shape for name, weights in module.state_dict().items()}
    fitting = {name: old for name, old in base.state_dict().items() if old.shape == shapes[name]}
    module.load_state_dict(fitting, strict=False)
    return module, Origin.IMAGENET

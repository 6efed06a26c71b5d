"""For each network: what it is shown, and how its answers are scored."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn

from leftbehind.models.catalogue import Network
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.yolo import Yolo
from leftbehind.training.batches import Batch, Composer
from leftbehind.training.losses import (
    Losses,
    Truth,
    change_losses,
    detection_losses,
    recognition_losses,
    trigger_losses,
)
from leftbehind.training.precision import mixed_precision
from leftbehind.training.synthesis.camera import photograph
from leftbehind.training.synthesis.frames import frames
from leftbehind.training.synthesis.framings import (
    CLOSE_UP,
    DETECTOR_VIEW,
    FULL_SIZE_CABIN,
    WHOLE_CABIN,
)
from leftbehind.training.synthesis.light import Conditions
from leftbehind.training.synthesis.portraits import sittings
from leftbehind.training.synthesis.scenes import compose
from leftbehind.vision.zones import BLANK

# Light that two portraits shared would give away that they show one thing.
PORTRAIT_LIGHT = Conditions(
    0.12, 0.12, 0.15, 0.15, 0.02, 0.1, 0.08, mild=0, same_light=0, recolour=False
)
FRAME_LIGHT = Conditions(
    sun=0.3, shade=0.2, infrared=0.15, grain=0.25, wrong_exposure=0.1, mild=0.5, same_light=0
)


@dataclass(frozen=True)
class Recipe:
    composer: Composer
    losses: Callable[[nn.Module, Batch], Losses]
    cpu_batch: int
    # The pretrained encoder learns slowly, so that it keeps what it knows of real photos.
    encoder_rate: float
    # Of the time for a whole model.
    time_share: float


def _change(module: nn.Module, batch: Batch) -> Losses:
    before, after = photograph(batch[0], batch[1], Conditions())
    with mixed_precision(after.device):
        logits = module(before, after)[0]
    return change_losses(logits, Truth(*batch[2:]), after)


def _detection(module: nn.Module, batch: Batch) -> Losses:
    assert isinstance(module, Yolo)
    # The camera takes pairs, but the detector needs only the after photos.
    first, second = batch[1].chunk(2)
    photos = torch.cat(photograph(first, second, Conditions(mild=0.8)))
    with mixed_precision(photos.device):
        cells = module.cells(photos.permute(0, 3, 1, 2).float() / 255)
    return detection_losses(*cells, Truth(*batch[2:]))


def _recognition(module: nn.Module, batch: Batch) -> Losses:
    first, second, labels = batch
    colours = torch.cat(photograph(first[..., :3], second[..., :3], PORTRAIT_LIGHT))
    portraits = torch.cat([colours, torch.cat([first, second])[..., 3:]], dim=3)
    with mixed_precision(portraits.device):
        names, descriptors = module(portraits)
    return recognition_losses(names, descriptors, labels)


def _trigger(module: nn.Module, batch: Batch) -> Losses:
    assert isinstance(module, FrameNetwork)
    pictures, zones, passengers, labels = batch
    # A few frames fit a CPU's cache, and can often skip the rarer kinds of light altogether.
    groups = pictures.chunk(1 if pictures.is_cuda else len(pictures) // 4)
    lit = [
        half
        for first, second in (g.chunk(2) for g in groups)
        for half in photograph(first, second, FRAME_LIGHT)
    ]
    photos = torch.cat(lit).masked_fill(zones[..., None], BLANK)
    with mixed_precision(photos.device):
        cells = module.cells(photos)
    losses = trigger_losses(module.pooled(cells), cells, passengers, labels)
    if module.spec.centred:
        # A negative frame may then show the positive class in some of its cells.
        del losses["cells"]
    return losses


RECIPES = {
    Network.FIRST_LOOK: Recipe(partial(compose, WHOLE_CABIN), _change, 8, 5e-4, 0.42),
    Network.SECOND_LOOK: Recipe(partial(compose, CLOSE_UP), _change, 12, 4e-4, 0.38),
    Network.YOLO: Recipe(partial(compose, DETECTOR_VIEW), _detection, 16, 2.5e-4, 0.1),
    Network.RECOGNISER: Recipe(sittings, _recognition, 24, 2e-4, 0.1),
    Network.SIAMESE_DIFF: Recipe(partial(compose, FULL_SIZE_CABIN), _change, 6, 1.5e-4, 1),
    Network.TRIGGER: Recipe(frames, _trigger, 24, 6e-5, 1),
}

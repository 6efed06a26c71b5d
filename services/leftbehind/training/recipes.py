"""For each network: what it is shown, and how its answers are scored."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import nn

from leftbehind.models.blocks import as_planes
from leftbehind.models.catalogue import Network, Task, networks_for
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.overfeat import OverFeat
from leftbehind.models.recurrent import Recurrent
from leftbehind.models.resnet_siamese import PyramidSiamese
from leftbehind.models.segmenter import Segmenter
from leftbehind.models.yolo import Yolo
from leftbehind.names import Loss
from leftbehind.training.batches import Batch, Composer
from leftbehind.training.label_losses import label_losses, window_losses
from leftbehind.training.losses import (
    Losses,
    Truth,
    autoencoder_losses,
    change_losses,
    detection_losses,
    recognition_losses,
    trigger_losses,
)
from leftbehind.training.pictures.crops import crops, crops_with_boxes, relit
from leftbehind.training.plan import Tuning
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

# A close-up of a small thing is enlarged, and must not need sharp edges to be believed.
PAIR_LIGHT = Conditions(soft_focus=0.12)
# Light that two portraits shared would give away that they show one thing.
PORTRAIT_LIGHT = Conditions(
    0.12, 0.12, 0.15, 0.15, 0.02, 0.1, 0.08, mild=0, same_light=0, recolour=False
)
FRAME_LIGHT = Conditions(
    sun=0.3, shade=0.2, infrared=0.15, grain=0.25, wrong_exposure=0.1, mild=0.5, same_light=0
)
PATCHES_A_CROP = 64
# What only this project's own loss for change has, beside the thesis's two terms.
_HARD_CASES = ("alarms", "misses")
_LEFT_OUT = {
    Loss.CROSS_ENTROPY: ("dice", *_HARD_CASES),
    Loss.DICE: ("pixels", *_HARD_CASES),
    Loss.CROSS_ENTROPY_AND_DICE: _HARD_CASES,
}


@dataclass(frozen=True)
class Recipe:
    composer: Composer
    losses: Callable[[nn.Module, Batch], Losses]
    cpu_batch: int
    # The pretrained encoder learns slowly, so that it keeps what it knows of real photos.
    encoder_rate: float
    # Of the time for a whole model.
    time_share: float = 1
    # For all but the encoder, under AdamW.
    head_rate: float = 2.5e-3
    # Terms of `losses` that do not count.
    left_out: tuple[str, ...] = ()


def _change(module: nn.Module, batch: Batch) -> Losses:
    before, after = photograph(batch[0], batch[1], PAIR_LIGHT)
    with mixed_precision(after.device):
        logits = module(before, after)[0]
    return change_losses(logits, Truth(*batch[2:]), after)


def _change_and_autoencoder(module: nn.Module, batch: Batch) -> Losses:
    assert isinstance(module, PyramidSiamese)
    before, after = photograph(batch[0], batch[1], PAIR_LIGHT)
    with mixed_precision(after.device):
        output = module.autoencoded(before, after)
    losses = change_losses(output.logits, Truth(*batch[2:]), after)
    return losses | autoencoder_losses(output, torch.cat([before, after]))


def _detection(module: nn.Module, batch: Batch) -> Losses:
    assert isinstance(module, Yolo)
    # The camera takes pairs, but the detector needs only the after photos.
    first, second = batch[1].chunk(2)
    photos = torch.cat(photograph(first, second, Conditions(mild=0.8)))
    with mixed_precision(photos.device):
        cells = module.cells(as_planes(photos))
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


def _labelling(module: nn.Module, batch: Batch, loss: Loss, patches: int = 0) -> Losses:
    assert isinstance(module, Segmenter)
    pictures, labels = relit(batch[0]), batch[1].long()
    with mixed_precision(pictures.device):
        if patches and isinstance(module, Recurrent):
            count, height, width = labels.shape
            places = torch.randint(height * width, (count, patches), device=labels.device)
            labels = labels.flatten(1).gather(1, places)
            outputs = [module.patches(as_planes(pictures), places // width, places % width)]
        else:
            outputs = module(pictures)
    losses = label_losses(loss, outputs[0], labels, module.spec.shares)
    if isinstance(module, OverFeat):
        reach, whole = outputs[2:]
        losses |= window_losses(reach, whole, batch[2])
    return losses


_THESIS = Recipe(partial(compose, FULL_SIZE_CABIN), _change, 6, 1.5e-4)
_SEGMENTER = Recipe(
    crops, partial(_labelling, loss=Loss.CROSS_ENTROPY_AND_DICE), 2, 4e-4, head_rate=1e-3
)
RECIPES = {
    **dict.fromkeys(networks_for(Task.COMPARE), _THESIS),
    **dict.fromkeys(networks_for(Task.SEGMENT), _SEGMENTER),
    Network.FIRST_LOOK: Recipe(partial(compose, WHOLE_CABIN), _change, 8, 5e-4, 0.42),
    Network.SECOND_LOOK: Recipe(partial(compose, CLOSE_UP), _change, 12, 4e-4, 0.38),
    Network.YOLO: Recipe(partial(compose, DETECTOR_VIEW), _detection, 16, 2.5e-4, 0.1),
    Network.RECOGNISER: Recipe(sittings, _recognition, 24, 2e-4, 0.1),
    Network.TRIGGER: Recipe(frames, _trigger, 24, 6e-5),
    Network.SIAMESE_SPP: replace(_THESIS, losses=_change_and_autoencoder),
    Network.SEGNET: replace(
        _SEGMENTER, losses=partial(_labelling, loss=Loss.BALANCED), encoder_rate=1e-4
    ),
    Network.RECURRENT: replace(
        _SEGMENTER,
        losses=partial(_labelling, loss=Loss.CROSS_ENTROPY, patches=PATCHES_A_CROP),
        head_rate=2e-3,
    ),
    Network.OVERFEAT: replace(_SEGMENTER, composer=crops_with_boxes),
}


def recipe_for(network: Network, tuning: Tuning) -> Recipe:
    """The detector, the recogniser and the trigger have one loss each."""
    recipe = RECIPES[network]
    if network in networks_for(Task.SEGMENT):
        choices = {"loss": tuning.loss, "patches": tuning.patches}
        made = {name: choice for name, choice in choices.items() if choice is not None}
        return replace(recipe, losses=partial(recipe.losses, **made))
    return replace(recipe, left_out=_LEFT_OUT[tuning.loss]) if tuning.loss else recipe

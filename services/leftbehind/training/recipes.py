"""For each network: what it is shown, and how its answers are scored."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn

from leftbehind.models.catalogue import Network
from leftbehind.models.yolo import Yolo
from leftbehind.training.batches import Batch
from leftbehind.training.losses import Losses, appearance_loss, change_losses, detection_losses
from leftbehind.training.synthesis.camera import photograph
from leftbehind.training.synthesis.light import Conditions
from leftbehind.training.synthesis.scenes import CLOSE_UP, PORTRAIT, WHOLE_CABIN, Framing


@dataclass(frozen=True)
class Recipe:
    framing: Framing
    losses: Callable[[nn.Module, Batch], Losses]
    cpu_batch: int
    # The pretrained encoder learns slowly, so that it keeps what it knows of real photos.
    encoder_rate: float
    # Of the time for a whole model.
    time_share: float


def _mixed_precision(batch: Batch) -> torch.autocast:
    # On a CPU, depthwise convolutions learn several times more slowly in bfloat16.
    return torch.autocast(batch.after.device.type, torch.bfloat16, enabled=batch.after.is_cuda)


def _change(module: nn.Module, batch: Batch) -> Losses:
    before, after = photograph(batch.before, batch.after, Conditions())
    with _mixed_precision(batch):
        logits, *features = module(before, after)
    losses = change_losses(logits, batch, after)
    if features:
        losses["appearance"] = 0.15 * appearance_loss(features[0], batch)
    return losses


def _detection(module: nn.Module, batch: Batch) -> Losses:
    assert isinstance(module, Yolo)
    # The camera takes pairs, but the detector needs only the after photos.
    first, second = batch.after.chunk(2)
    photos = torch.cat(photograph(first, second, Conditions(mild=0.8)))
    with _mixed_precision(batch):
        cells = module.cells(photos.permute(0, 3, 1, 2).float() / 255)
    return detection_losses(*cells, batch)


RECIPES = {
    Network.FIRST_LOOK: Recipe(WHOLE_CABIN, _change, 8, 5e-4, 0.45),
    Network.SECOND_LOOK: Recipe(CLOSE_UP, _change, 12, 4e-4, 0.4),
    Network.YOLO: Recipe(PORTRAIT, _detection, 16, 2.5e-4, 0.15),
}

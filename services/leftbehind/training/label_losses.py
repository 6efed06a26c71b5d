"""What a network that labels single pictures is trained to get right."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from leftbehind.names import Loss
from leftbehind.training.losses import Losses
from leftbehind.vision.classes import IGNORED, balancing_weights


def label_losses(loss: Loss, logits: Tensor, labels: Tensor, shares: Sequence[float]) -> Losses:
    """`shares` are the classes' shares of all pixels in training."""
    logs, labels = logits.float().log_softmax(1).flatten(2), labels.flatten(1)
    known = labels != IGNORED
    labels = labels * known
    own = logs.gather(1, labels[:, None])[:, 0]
    losses = {}
    if loss != Loss.DICE:
        weights = balancing_weights(shares) if loss == Loss.BALANCED else np.ones(len(shares))
        weight = own.new_tensor(weights)[labels] * known
        losses["pixels"] = -(own * weight).sum() / weight.sum().clamp(min=1e-6)
    if loss in (Loss.DICE, Loss.CROSS_ENTROPY_AND_DICE):
        classes = torch.arange(len(shares), device=labels.device)[:, None]
        chances, truth = logs.exp() * known[:, None], (labels[:, None] == classes) & known[:, None]
        shared, there = (chances * truth).sum((0, 2)), truth.sum((0, 2))
        misfit = 1 - 2 * shared / (chances.sum((0, 2)) + there).clamp(min=1)
        losses["dice"] = (misfit * (there > 0)).sum() / (there > 0).sum().clamp(min=1)
    return losses


def window_losses(reach: Tensor, whole: Tensor, true_reach: Tensor) -> Losses:
    """OverFeat's boxes. `true_reach` is 0 where no thing lies whole within a cell's window."""
    fits = (true_reach.amin(1) > 0).float()
    shared, ours, theirs = (
        (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])
        for sides in (torch.minimum(reach, true_reach), reach, true_reach)
    )
    misfit = -((shared + 1) / (ours + theirs - shared + 1)).log()
    return {
        "boxes": 0.5 * (misfit * fits).sum() / fits.sum().clamp(min=1),
        "whole": functional.binary_cross_entropy_with_logits(whole[:, 0], fits),
    }

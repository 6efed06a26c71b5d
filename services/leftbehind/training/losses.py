"""What each network is trained to get right."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from leftbehind.models.blocks import as_planes, doubled
from leftbehind.models.resnet_siamese import REPAINT_STRIDE, Autoencoded
from leftbehind.training.synthesis.composition import MOST_THINGS, Role

Losses = dict[str, Tensor]
_bce = functional.binary_cross_entropy_with_logits
# Slivers of fewer pixels than this are neither asked for nor held against the network.
LEAST_AREA = 9
LEAST_DETECTED_AREA = 64
HARD_PIXELS = 12
# A thing of fewer pixels than this counts for less in learning names.
LEGIBLE_AREA = 2000
EVEN_LIKENESS, LIKENESS_STEEPNESS = 0.7, 14
UNSEEN = 0.03


class Truth(NamedTuple):
    """The fields of some `Composition`s after their pictures, stacked."""

    before_ids: Tensor
    after_ids: Tensor
    roles: Tensor
    labels: Tensor
    boxes: Tensor
    areas: Tensor


def change_losses(logits: Tensor, truth: Truth, after: Tensor) -> Losses:
    """`logits` are at half the size of the labels. `after` is the photo as the network saw it."""
    role, area = (_per_pixel(table, truth.after_ids) for table in (truth.roles, truth.areas))
    is_person = role == Role.PERSON
    is_new = (role == Role.ADDED) | is_person
    # Nobody can see a thing where the sun has burnt it out.
    burnt = functional.avg_pool2d((after.amin(3)[:, None] > 250).float(), 9, 1, 4) > 0.97
    unknowable = (role == Role.UNKNOWN) | (is_new & ((area < LEAST_AREA) | burnt))
    appeared, person, known = _halved(is_new), _halved(is_person), 1 - _halved(unknowable)
    old_role = _per_pixel(truth.roles, truth.before_ids)
    removed, told = _halved(old_role == Role.REMOVED), _halved(old_role != Role.UNKNOWN)

    # Keys matter as much as a coat, so their few pixels count for more.
    boost = _halved(is_new * (1500 / area.clamp(min=1)).sqrt().clamp(max=6))
    weight = known * functional.max_pool2d(boost, 5, 1, 2).clamp(min=1)
    appeared_logits, removed_logits, person_logits = logits.float().chunk(3, dim=1)
    # Each picture has one say on `person`, or large people would drown out small things.
    say = appeared * known / (appeared.sum((2, 3), keepdim=True) + 30)
    kind = _bce(person_logits, person / appeared.clamp(min=0.01), say, reduction="sum")
    return {
        "pixels": 4 * _bce(appeared_logits, appeared, weight)
        + 2 * _bce(removed_logits, removed, told),
        "dice": _dice(appeared_logits, appeared, known)
        + 0.4 * _dice(removed_logits, removed, told),
        "alarms": 0.25 * _worst_false_alarm(appeared_logits, torch.maximum(appeared, 1 - known))
        + 0.08 * _worst_false_alarm(removed_logits, removed + appeared + 1 - told),
        "misses": 0.2 * _worst_miss(appeared_logits, truth.after_ids, is_new & ~unknowable),
        "person": 0.5 * kind / len(logits),
    }


def autoencoder_losses(output: Autoencoded, photos: Tensor) -> Losses:
    """`photos` holds the befores and then the afters."""
    small = functional.avg_pool2d(as_planes(photos), REPAINT_STRIDE)
    mean, log_variance = output.mean, output.log_variance
    return {
        "reconstruction": 2 * functional.l1_loss(output.repainted.float(), small),
        "kl": 0.01 * (mean**2 + log_variance.exp() - 1 - log_variance).mean() / 2,
    }


def recognition_losses(names: Tensor, descriptors: Tensor, labels: Tensor) -> Losses:
    """The outputs are those for each thing's first portrait, then those for each one's second."""
    itself = torch.eye(len(descriptors), dtype=torch.bool, device=labels.device)
    likeness = (descriptors @ descriptors.T).masked_fill(itself, -1)
    partner = itself.roll(len(labels), 1)
    # One threshold serves all things, so each is held to it, and not only ranked against others.
    odds = (likeness - EVEN_LIKENESS) * LIKENESS_STEEPNESS
    return {
        "names": functional.cross_entropy(names, labels.repeat(2), label_smoothing=0.05),
        "ranks": functional.cross_entropy(odds, partner.float()),
        "matches": 0.5 * functional.softplus(-odds[partner]).mean()
        + 0.5 * functional.softplus(odds.masked_fill(partner, -30).logsumexp(1)).mean(),
    }


def detection_losses(corners: Tensor, presence: Tensor, names: Tensor, truth: Truth) -> Losses:
    """Each cell answers for the thing that covers most of it, if it holds much of that thing."""
    indices = torch.arange(truth.roles.shape[1], device=corners.device).view(1, -1, 1, 1)
    stride = truth.after_ids.shape[1] // presence.shape[2]
    cover = functional.avg_pool2d(
        (truth.after_ids[:, None, ::2, ::2] == indices).float(), stride // 2
    )
    cover = cover * (indices > 0) * (truth.areas >= LEAST_DETECTED_AREA)[..., None, None]
    strength, owner = (cover / cover.amax((2, 3), keepdim=True).clamp(min=0.01)).max(1)
    owns = (strength > 0.5).float()
    cells_owned = torch.zeros_like(truth.areas).scatter_add(1, owner.flatten(1), owns.flatten(1))
    weight = (owns / _per_pixel(cells_owned, owner)[:, 0].clamp(min=1)).flatten()
    weight = weight / weight.sum().clamp(min=1)

    boxes = truth.boxes.gather(1, owner.flatten(1)[..., None].expand(-1, -1, 4)).flatten(0, 1)
    misfit = generalized_box_iou_loss(corners.permute(0, 2, 3, 1).flatten(0, 2), boxes)
    misnamed = functional.cross_entropy(
        names, _per_pixel(truth.labels, owner)[:, 0], reduction="none", label_smoothing=0.05
    )
    legible = weight * (_per_pixel(truth.areas, owner).flatten() / LEGIBLE_AREA).clamp(max=1)
    decided = ((strength > 0.5) | (strength < 0.1)).float()
    return {
        "boxes": 2 * (misfit * weight).sum(),
        "names": 2 * (misnamed.flatten() * legible).sum() / legible.sum().clamp(min=0.01),
        "presence": 2 * _bce(presence[:, 0], owns, decided),
    }


def trigger_losses(logits: Tensor, cells: Tensor, passengers: Tensor, labels: Tensor) -> Losses:
    """Where a passenger's outline is known, the cells must point at them, not at the scenery."""
    cover = functional.avg_pool2d(
        passengers[:, None].float(), passengers.shape[1] // cells.shape[2]
    )
    outlined = (labels == 0) | passengers.flatten(1).any(1)
    clear_cut = ((cover == 0) | (cover > 0.5)) & outlined.view(-1, 1, 1, 1)
    # Darkness or a seat can leave nothing to see of a passenger. Insisting on such frames would
    # teach the network to suspect every dim corner.
    missed = -(UNSEEN + (1 - UNSEEN) * logits.sigmoid()).log()
    frames = missed * (labels == 1) + functional.softplus(logits) * (labels == 0)
    return {
        "frames": frames.mean(),
        "cells": 2 * _bce(cells, (cover > 0.5).float(), clear_cut.float()),
    }


def _per_pixel(table: Tensor, ids: Tensor) -> Tensor:
    return table.gather(1, ids.flatten(1).long()).view_as(ids)[:, None]


def _halved(plane: Tensor) -> Tensor:
    return functional.avg_pool2d(plane.float(), 2)


def _dice(logits: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    chances, truth = logits.sigmoid() * known, truth * known
    shared, total = (chances * truth).sum((1, 2, 3)), (chances + truth).sum((1, 2, 3))
    present = truth.sum((1, 2, 3)) > 2
    return ((1 - (2 * shared + 1) / (total + 1)) * present).sum() / present.sum().clamp(min=1)


def _worst_false_alarm(logits: Tensor, excused: Tensor) -> Tensor:
    """One false spot raises an alert however small it is, which a mean over pixels barely feels."""
    elsewhere = logits.masked_fill(functional.max_pool2d(excused, 9, 1, 4) > 0, -30)
    return functional.softplus(elsewhere.flatten(1).topk(HARD_PIXELS).values).mean()


def _worst_miss(logits: Tensor, ids: Tensor, wanted: Tensor) -> Tensor:
    """A thing is found if any part of it is, so each thing's surest pixel answers for it."""
    owners = (ids * wanted[:, 0]).flatten(1).long()
    surest = logits.new_full((len(ids), MOST_THINGS), -torch.inf).scatter_reduce(
        1, owners, doubled(logits).flatten(1), "amax"
    )[:, 1:]
    present = surest.isfinite()
    return functional.softplus(1 - surest.where(present, 30)).sum() / present.sum().clamp(min=1)

"""Model-labelled masks of what lies outside the car, so that training can change the street."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from transformers import AutoModel

from leftbehind.training.precision import mixed_precision
from leftbehind.vision.regions import components
from leftbehind.vision.texture import grey
from leftbehind.vision.types import Mask, Picture, Plane, Size

PATCH = 14
GRID = (40, 30)
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@torch.inference_mode()
@mixed_precision(torch.device("cpu"))
def patch_features(pictures: Sequence[Picture]) -> torch.Tensor:
    dino = AutoModel.from_pretrained("facebook/dinov2-small")
    features = []
    for picture in pictures:
        resized = cv2.resize(picture, (GRID[0] * PATCH, GRID[1] * PATCH))
        pixels = torch.from_numpy((resized / 255 - MEAN) / STD).permute(2, 0, 1)[None]
        features.append(dino(pixels.float()).last_hidden_state[0, 1:].float())
    return torch.stack(features)


def window_masks(cabins: Sequence[Picture], streets: Sequence[Picture]) -> list[Mask]:
    """Fits a linear probe on DINOv2 patches to a crude rule, whose mistakes it averages out."""
    pictures = [*cabins, *streets]
    features = patch_features(pictures).flatten(0, 1)
    features = torch.nn.functional.pad(
        (features - features.mean(0)) / features.std(0), (0, 1), value=1
    )
    small = [cv2.resize(grey(picture), GRID, interpolation=cv2.INTER_AREA) for picture in pictures]
    level = torch.from_numpy(np.stack(small))
    row = (torch.arange(GRID[1]) / GRID[1])[None, :, None].expand_as(level)
    is_cabin = (torch.arange(len(pictures)) < len(cabins))[:, None, None]

    outside = torch.where(is_cabin, (level > 175) & (row < 0.35), row < 0.6)
    # Dim patches high in the frame count double, or the probe learns that "up" means "outside".
    inside = is_cabin * (2.0 * ((level < 125) & (row < 0.35)) + ((level < 70) | (row > 0.6)))
    weight = (2 * outside + inside).reshape(-1, 1)
    weighted = (features * weight).T
    ridge = 100 * torch.eye(features.shape[1])
    probe = torch.linalg.solve(weighted @ features + ridge, weighted @ outside.flatten().float())
    scores = (features @ probe).view_as(level).numpy()
    return [_snapped(cabin, score) for cabin, score in zip(cabins, scores, strict=False)]


def _snapped(cabin: Picture, patch_scores: Plane) -> Mask:
    """Moves the probe's coarse boundary onto the picture's edges."""
    score = cv2.resize(patch_scores, Size.of(cabin))
    windows = np.zeros(score.shape, bool)
    if (score > 0.75).sum() < 100:
        return windows
    kinds = np.array([cv2.GC_BGD, cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD], np.uint8)
    guess = kinds[np.digitize(score, [0.2, 0.5, 0.75])]
    cv2.grabCut(cabin, guess, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
    found = cv2.medianBlur(np.isin(guess, kinds[2:]).astype(np.uint8), 5)
    for region in components(found > 0, most=12):
        if (score[region] > 0.75).sum() >= 50:
            windows |= region
    return windows

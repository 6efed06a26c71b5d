"""Decodes, shrinks and aligns a batch of photos on the network's device, as `PhotoPair` does."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.io import ImageReadMode, decode_jpeg

from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import plain_jpeg_size
from leftbehind.vision.types import Homography, Size

# The card decodes at full size, so larger photos would crowd its memory. The CPU decodes them at
# a fraction of theirs.
MOST_PIXELS = 2560 * 1440


def is_for_the_card(photo: Photo) -> Size | None:
    """Its size, if it is."""
    size = plain_jpeg_size(photo.data)
    return size if size is not None and size.area <= MOST_PIXELS else None


def decoded(photos: Sequence[Photo], size: Size, device: torch.device) -> Tensor:
    """N x 3 x height x width, from 0 to 255. Raises RuntimeError if any photo is damaged."""
    files = [torch.frombuffer(bytearray(photo.data), dtype=torch.uint8) for photo in photos]
    pictures = decode_jpeg(files, ImageReadMode.RGB, device)
    alike: dict[torch.Size, list[int]] = defaultdict(list)
    for index, picture in enumerate(pictures):
        alike[picture.shape].append(index)
    shrunk = torch.empty((len(photos), 3, size.height, size.width), device=device)
    for indexes in alike.values():
        shrunk[indexes] = _resized(torch.stack([pictures[index] for index in indexes]), size)
    return shrunk


def warped(pictures: Tensor, to_sources: Sequence[Homography]) -> Tensor:
    count, _, height, width = pictures.shape
    across, down = ((torch.arange(n, device=pictures.device) + 0.5) / n for n in (width, height))
    maps = torch.from_numpy(np.array(to_sources, np.float32)).to(pictures.device)
    maps = maps.view(count, 1, 1, 3, 3)
    # Not as a matrix product, which a GPU may round to a third of a pixel.
    places = maps[..., 0] * across[:, None] + maps[..., 1] * down[:, None, None] + maps[..., 2]
    grid = 2 * places[..., :2] / places[..., 2:] - 1
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def as_bytes(pictures: Tensor) -> Tensor:
    """N x height x width x 3."""
    return pictures.round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()


def _resized(pictures: Tensor, size: Size) -> Tensor:
    height, width = pictures.shape[2:]
    spare = max(1, min(width // size.width, height // size.height))
    halved = functional.avg_pool2d(pictures.float(), 1 << spare.bit_length() - 1, ceil_mode=True)
    return functional.interpolate(halved, size[::-1], mode="bilinear")

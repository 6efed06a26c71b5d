"""The rendered cabins that come with the package, and the test that a model must pass on them."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from leftbehind.models.errors import ModelError
from leftbehind.v1.analysis_pb2 import Analysis
from leftbehind.vision.boxes import Box
from leftbehind.vision.pair import PhotoPair
from leftbehind.vision.photos import decode, encode_jpeg, upright_size

PICTURES = Path(__file__).parent / "demo" / "pictures"
# Where the bag lies in its after photo.
BAG = Box(217, 342, 387, 519)


def sample_pair(scene: str) -> tuple[bytes, bytes]:
    folder = PICTURES / scene
    return (folder / "before.jpg").read_bytes(), (folder / "after.jpg").read_bytes()


def dimmed_pair(scene: str = "bag") -> tuple[bytes, bytes]:
    """An empty cabin, and the same in less light."""
    before, _ = sample_pair(scene)
    return before, encode_jpeg((decode(before) * 0.85).astype(np.uint8))


def unaligned(after: bytes) -> Analysis:
    """What a network needs to be told of a pair that preprocess has not seen."""
    width, height = upright_size(after)
    return Analysis(width=width, height=height, after_to_before=np.eye(3).ravel())


def self_test(name: str, find: Callable[[Analysis, PhotoPair], Iterable[Box]]) -> None:
    """Raises unless `find` sees a large bag, and only when it is there.

    Any model that is fit for use passes. This catches broken ones, and does not rank good ones.
    """

    def sees_bag(pair: tuple[bytes, bytes]) -> bool:
        analysis, photos = unaligned(pair[1]), PhotoPair(*pair)
        try:
            return any(box.iou(BAG) > 0.3 for box in find(analysis, photos))
        except Exception as error:
            raise ModelError(f"{name} failed its self-test: {error}") from error

    if not sees_bag(sample_pair("bag")):
        raise ModelError(f"{name} failed its self-test: it does not see a large bag on a seat")
    if sees_bag(dimmed_pair()):
        raise ModelError(f"{name} failed its self-test: it sees a bag on an empty seat")

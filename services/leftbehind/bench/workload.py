"""The pairs that every contender gets: nine clear to one with an item, all in changed light."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from leftbehind.bench.figures import BenchError
from leftbehind.pair_folders import SIDES, PairFiles, find_pairs, read_photo
from leftbehind.samples import sample_pair
from leftbehind.vision.photos import check_photo, decode, encode_jpeg
from leftbehind.vision.types import Picture, Size

SIZE = Size(1280, 960)
ITEM_SCENES = ("phone", "bag", "wallet-and-keys")
# Three rounds of ten, so that each item comes once.
_DISTINCT = 30
MOST_DISTINCT = 1000


@dataclass(frozen=True)
class Workload:
    files: list[PairFiles]
    photos: list[tuple[bytes, bytes]]
    # A folder that is deleted afterwards.
    scratch: Path

    def pairs(self, count: int) -> Iterator[tuple[bytes, bytes]]:
        return islice(cycle(self.photos), count)

    def pair_files(self, count: int) -> list[PairFiles]:
        """Each with an id of its own, so that no result overwrites another."""
        chosen = enumerate(islice(cycle(self.files), count))
        return [PairFiles(str(number), pair.before, pair.after) for number, pair in chosen]


def workload_of(folder: Path | None, scratch: Path) -> Workload:
    """A folder as for `compare --pairs`, or else rendered cabins."""
    if folder is None:
        _write_rendered(folder := scratch / "pairs")
    files, photos = find_pairs(folder)[:MOST_DISTINCT], []
    for pair in files:
        if len(pair.before) != 1 or len(pair.after) != 1:
            raise BenchError(f"'{pair.id}' needs one before photo and one after photo")
        try:
            photos.append((read_photo(pair.before[0]), read_photo(pair.after[0])))
            for photo in photos[-1]:
                check_photo(photo)
        except ValueError as error:
            raise BenchError(f"pair '{pair.id}': {error}") from error
    return Workload(files, photos, scratch)


def _write_rendered(folder: Path) -> None:
    """Of each ten, one has an item, and in one the patches of sun have moved."""
    scenes = {
        scene: [
            cv2.resize(decode(photo), SIZE, interpolation=cv2.INTER_CUBIC)
            for photo in sample_pair(scene)
        ]
        for scene in (*ITEM_SCENES, "sun-moved")
    }
    empty = cycle([*(scenes[scene][0] for scene in ITEM_SCENES), *scenes["sun-moved"]])
    items, chance = cycle(ITEM_SCENES), np.random.default_rng(0)
    for number in range(_DISTINCT):
        scene = next(items) if number % 10 == 0 else "sun-moved" if number % 10 == 5 else None
        pictures = scenes[scene] if scene else [next(empty)] * 2
        for side, picture in zip(SIDES, pictures, strict=True):
            (folder / side).mkdir(parents=True, exist_ok=True)
            (folder / side / f"{number:02}.jpg").write_bytes(encode_jpeg(_relit(picture, chance)))


def _relit(picture: Picture, chance: np.random.Generator) -> Picture:
    """With its own exposure, fall of light, colour cast, contrast and sensor noise."""
    fall = cv2.resize(chance.uniform(0.7, 1.15, (3, 4)).astype(np.float32), SIZE)[..., None]
    colour = (chance.uniform(0.75, 1.2) * chance.uniform(0.92, 1.08, 3)).astype(np.float32)
    curve = (255 * np.linspace(0, 1, 256) ** chance.uniform(0.85, 1.2)).astype(np.float32)
    noise = 2 * chance.standard_normal((SIZE.height, SIZE.width, 1), np.float32)
    return np.asarray((curve[picture] * fall * colour + noise).clip(0, 255), np.uint8)

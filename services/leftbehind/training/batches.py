"""An endless supply of labelled batches, composed by worker processes."""

import random
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from leftbehind.training.synthesis.dice import Dice
from leftbehind.vision.types import Array

ECHO_MEMORY = 96

# Makes a number of examples, each a tuple of arrays, from materials or labelled pictures.
Composer = Callable[[Any, int, Dice], Sequence[tuple[Array, ...]]]
# The fields of some examples, stacked.
Batch = Sequence[Tensor]


class Examples(IterableDataset[Batch]):
    def __init__(self, data: object, composer: Composer, size: int, seed: int) -> None:
        self._data, self._composer, self._size, self.seed = data, composer, size, seed

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        dice = Dice(self.seed * 1000 + (worker.id if worker else 0))
        while True:
            examples = self._composer(self._data, self._size, dice)
            yield [torch.from_numpy(np.stack(field)) for field in zip(*examples, strict=True)]


def batches(
    source: Examples, device: torch.device, workers: int, echoes: int
) -> Generator[Batch, None, None]:
    """Follows each new batch with `echoes` earlier ones, since a GPU outruns its workers.

    An echo is not a repeat, because a batch is lit afresh each time that it is used.
    """
    loader = DataLoader(
        source,
        batch_size=None,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers else None,
    )
    recent: deque[Batch] = deque(maxlen=ECHO_MEMORY if echoes else 1)
    chance = random.Random(source.seed)
    for batch in loader:
        recent.append([field.to(device, non_blocking=True) for field in batch])
        yield recent[-1]
        yield from chance.choices(recent, k=echoes)

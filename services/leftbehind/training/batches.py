"""An endless supply of labelled batches, composed by worker processes."""

import random
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from leftbehind.training.materials import Materials
from leftbehind.training.synthesis.dice import Dice
from leftbehind.training.synthesis.looks import Look, thing_look
from leftbehind.training.synthesis.scenes import Framing, compose

ECHO_MEMORY = 96


class Batch(NamedTuple):
    """The fields of a `Composition`, stacked."""

    before: Tensor
    after: Tensor
    before_ids: Tensor
    after_ids: Tensor
    roles: Tensor
    labels: Tensor
    identities: Tensor
    boxes: Tensor
    areas: Tensor


class Compositions(IterableDataset[Batch]):
    def __init__(self, materials: Materials, framing: Framing, size: int, seed: int) -> None:
        self._materials, self._framing, self._size, self._seed = materials, framing, size, seed

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        dice = Dice(self._seed * 1000 + (worker.id if worker else 0))
        # A batch draws on few enough things that some occur twice, which teaches their appearance.
        count = max(6, self._size * 2 // 3)
        looks: deque[Look] = deque(maxlen=count)
        while True:
            for _ in range(count if not looks else count * 2 // 3):
                looks.append(thing_look(self._materials, dice.getrandbits(62), dice))
            pairs = [
                compose(self._materials, looks, self._framing, dice) for _ in range(self._size)
            ]
            yield Batch(*(torch.from_numpy(np.stack(field)) for field in zip(*pairs, strict=True)))


def batches(
    source: Compositions, device: torch.device, workers: int, echoes: int
) -> Iterator[Batch]:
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
    for batch in loader:
        recent.append(Batch(*(field.to(device, non_blocking=True) for field in batch)))
        yield recent[-1]
        yield from random.choices(recent, k=echoes)

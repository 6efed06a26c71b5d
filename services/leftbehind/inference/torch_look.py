"""The first look for a GPU: JPEG bytes go to the card, and only masks that show something leave.

A batch goes in chunks. Each is decoded on a stream of its own while the network works on the last.
Without a GPU, the same steps run one after the other.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from torch import Tensor

from leftbehind.inference.shots import Seen, Shot
from leftbehind.inference.torch_photos import as_bytes, decoded, is_for_the_card, warped
from leftbehind.models.calibration import log_odds
from leftbehind.models.errors import SlowPathWarning
from leftbehind.models.torch_runtime import TorchChangeNetwork
from leftbehind.vision.types import Size

CHUNK = 32


@dataclass(frozen=True)
class _Chunk:
    indexes: list[int]
    # Held until the network has read them, or the decoder's stream could reuse their memory.
    befores: Tensor
    afters: Tensor


class TorchLook:
    def __init__(self, network: TorchChangeNetwork, area: int, least: Sequence[float]) -> None:
        """`least` is, for each of the first channels, the chance below which nothing counts."""
        self._network, self._area, self._device = network, area, network.device
        self._streams = torch.get_device_module(self._device)
        self._decoding = self._streams.Stream()
        # With a margin, so that rounding on the card decides nothing.
        self._least = torch.tensor([log_odds(each) - 0.1 for each in least], device=self._device)

    def prepare(self, sizes: Sequence[Size]) -> None:
        """Records the small batches of live traffic now. A backlog's can wait their turn."""
        for size, count in product(sizes if self._device.type == "cuda" else (), (1, 2, 4, 8)):
            blank = torch.zeros((count, *size[::-1], 3), dtype=torch.uint8, device=self._device)
            self._network(blank, blank)

    def __call__(self, shots: Sequence[Shot]) -> list[Seen]:
        seen: list[Seen] = [None] * len(shots)
        started = []
        for chunk in self._chunks(shots, seen):
            started.append((chunk, self._network(chunk.befores, chunk.afters)))
        for chunk, logits in started:
            peaks = logits[:, : len(self._least)].amax((2, 3))
            is_quiet = (peaks < self._least).all(1) & logits.isfinite().flatten(1).all(1)
            rows = (~is_quiet).nonzero()[:, 0]
            for row, planes in zip(rows.tolist(), logits[rows].cpu().float().numpy(), strict=True):
                seen[chunk.indexes[row]] = planes
        return seen

    def _chunks(self, shots: Sequence[Shot], seen: list[Seen]) -> Iterator[_Chunk]:
        """Notes in `seen` each pair that cannot be decoded."""
        for_card: dict[Size, list[int]] = defaultdict(list)
        for_cpu: list[int] = []
        for index, (photos, _) in enumerate(shots):
            size = is_for_the_card(photos.before) and is_for_the_card(photos.after)
            (for_card[size.with_area(self._area)] if size else for_cpu).append(index)
        for size, alike in for_card.items():
            for indexes in _in_chunks(alike):
                try:
                    yield _Chunk(indexes, *self._on_card([shots[i] for i in indexes], size))
                except RuntimeError as error:
                    warnings.warn(f"the CPU decodes a batch: {error}", SlowPathWarning, 1)
                    # The card does not say which photo it failed on.
                    for_cpu += indexes
        yield from self._by_cpu({index: shots[index] for index in for_cpu}, seen)

    def _on_card(self, shots: Sequence[Shot], size: Size) -> tuple[Tensor, Tensor]:
        files = [photos.before for photos, _ in shots] + [photos.after for photos, _ in shots]
        with self._streams.stream(self._decoding):
            try:
                befores, afters = decoded(files, size, self._device).chunk(2)
                return as_bytes(warped(befores, [onto for _, onto in shots])), as_bytes(afters)
            finally:
                # nvJPEG writes on a stream of its own, into memory that this one has just freed.
                # So this one must be idle by the next chunk. The network's goes on meanwhile.
                if self._device.type == "cuda":
                    self._decoding.synchronize()

    def _by_cpu(self, shots: dict[int, Shot], seen: list[Seen]) -> Iterator[_Chunk]:
        """Other formats, turned photos and large ones."""
        pairs, alike = {}, defaultdict(list)
        for index, (photos, alignment) in shots.items():
            try:
                pairs[index] = photos.aligned(alignment, self._area)
            except Exception as error:
                seen[index] = error
            else:
                alike[Size.of(pairs[index][1])].append(index)
        for indexes in (chunk for each in alike.values() for chunk in _in_chunks(each)):
            both = torch.from_numpy(np.stack([pairs[index] for index in indexes], axis=1))
            yield _Chunk(indexes, *both.to(self._device))


def _in_chunks(indexes: list[int]) -> list[list[int]]:
    return [indexes[start : start + CHUNK] for start in range(0, len(indexes), CHUNK)]

"""Runs a change network in PyTorch, on a GPU where there is one."""

from pathlib import Path

import torch

from leftbehind.models import registry
from leftbehind.models.catalogue import Network
from leftbehind.vision.types import Array


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class TorchChangeNetwork:
    def __init__(self, network: Network, folder: Path, threads: int) -> None:
        torch.set_num_threads(threads)
        self.device = best_device()
        module = registry.load(network, folder)
        self._module = module.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, befores: Array, afters: Array) -> Array:
        photos = [torch.from_numpy(batch).to(self.device) for batch in (befores, afters)]
        with torch.autocast(self.device.type, torch.half, enabled=self.device.type == "cuda"):
            logits: Array = self._module(*photos)[0].float().cpu().numpy()
        return logits

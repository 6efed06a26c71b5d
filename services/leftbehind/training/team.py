"""The processes that train one network together: those that `torchrun` started, or this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from leftbehind.models.errors import ModelError
from leftbehind.models.torch_runtime import best_device


@dataclass(frozen=True)
class Team:
    device: torch.device
    rank: int = 0
    size: int = 1
    # How many of them share this machine's cores.
    neighbours: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone writes files."""
        return self.rank == 0

    def mean(self, values: Tensor) -> Tensor:
        """The same on every member, so that all decide alike."""
        if self.size > 1:
            values = values.to(self.device, copy=True)
            distributed.all_reduce(values)
        return values / self.size

    def meet(self) -> None:
        self.mean(torch.zeros(1)).item()

    def shared(self, module: nn.Module) -> nn.Module:
        """Starts from the leader's weights, and averages every gradient."""
        if self.size == 1:
            return module
        return DistributedDataParallel(module, find_unused_parameters=True)


@contextmanager
def joined_team() -> Iterator[Team]:
    device = best_device()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Team(device)
        return
    neighbours = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if device.type == "cuda":
        if neighbours > torch.cuda.device_count():
            raise ModelError(
                f"{neighbours} processes need as many GPUs, not {torch.cuda.device_count()}"
            )
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Team(device, distributed.get_rank(), distributed.get_world_size(), neighbours)
    finally:
        distributed.destroy_process_group()

"""The optimisers, and how their learning rates go over a run."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from leftbehind.names import Optimiser, Schedule

WARM_UP_SHARE = 0.04
# Each optimiser's usual rate, as a multiple of AdamW's.
RATE_FACTORS = {Optimiser.ADAMW: 1, Optimiser.ADAM: 0.4, Optimiser.SGD: 40}
_DECAYS = {Optimiser.ADAMW: 0.03, Optimiser.ADAM: 0, Optimiser.SGD: 5e-4}
_TENTHS_AT = (1 / 6, 1 / 2, 5 / 6)
_HALVES_AT = (3 / 9, 5 / 9, 6 / 9, 7 / 9, 8 / 9)
PATIENCE = 3


def optimiser_for(
    module: nn.Module, kind: Optimiser, head_rate: float, encoder_rate: float
) -> torch.optim.Optimizer:
    """Each group's rate is to be set from its "peak"."""
    groups: list[dict[str, Any]] = [
        {
            "params": [
                parameter
                for name, parameter in module.named_parameters()
                if name.startswith("encoder.") == in_encoder and (parameter.dim() > 1) == is_kernel
            ],
            "peak": encoder_rate if in_encoder else head_rate,
            "weight_decay": _DECAYS[kind] if is_kernel else 0,
        }
        for in_encoder in (False, True)
        for is_kernel in (True, False)
    ]
    if kind == Optimiser.SGD:
        return torch.optim.SGD(groups, momentum=0.9)
    if kind == Optimiser.ADAM:
        return torch.optim.Adam(groups, fused=True)
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


@dataclass
class Plateau:
    """Watches the validation loss, and counts how often it has stopped falling."""

    best: float = float("inf")
    stale_checks: int = 0
    drops: int = 0

    def note(self, loss: float) -> None:
        self.stale_checks = 0 if loss < self.best else self.stale_checks + 1
        self.best = min(self.best, loss)
        if self.stale_checks > PATIENCE:
            self.drops, self.stale_checks = self.drops + 1, 0


def rate_share(schedule: Schedule, share: float, plateau: Plateau) -> float:
    """Of the peak rate, once `share` of the run is done."""
    level: float = {
        Schedule.LINEAR: min((1 - share) / 0.7, 1),
        Schedule.CONSTANT: 1,
        Schedule.POLY: (1 - share) ** 0.9,
        Schedule.TENTHS: 0.1 ** sum(share >= mark for mark in _TENTHS_AT),
        Schedule.HALVES: 0.5 ** sum(share >= mark for mark in _HALVES_AT),
        Schedule.PLATEAU: 0.1**plateau.drops,
    }[schedule]
    return min(share / WARM_UP_SHARE, level)

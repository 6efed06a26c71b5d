"""Trains one network for a set time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from leftbehind.models import registry
from leftbehind.models.catalogue import Network
from leftbehind.models.torch_runtime import best_device
from leftbehind.training.batches import Compositions, batches
from leftbehind.training.materials import Materials
from leftbehind.training.recipes import RECIPES

# These see the largest feature maps and have the least to learn, so a CPU's time goes further
# without them.
EARLY_LAYERS = tuple(
    f"encoder.trunk.{layer}."
    for layer in ("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2.0")
)
HEAD_RATE = 2.5e-3
WARM_UP_SHARE = 0.04
CHECKPOINT_SECONDS = 120
REPORT_STEPS = 20


@dataclass(frozen=True)
class Plan:
    seconds: float
    seed: int = 0
    # Processes that compose pairs. With none, the training process does it between steps.
    workers: int = 0
    echoes: int = 0


@dataclass(frozen=True)
class Progress:
    share: float
    pairs: int
    losses: dict[str, float]


def train(
    network: Network,
    module: nn.Module,
    materials: Materials,
    plan: Plan,
    out: Path,
    report: Callable[[Progress], None],
) -> None:
    """Saves the weights in `out` every two minutes and at the end."""
    recipe, device = RECIPES[network], best_device()
    torch.manual_seed(plan.seed)
    module.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    if device.type == "cpu":
        for name, parameter in module.named_parameters():
            parameter.requires_grad_(not name.startswith(EARLY_LAYERS))
    optimiser = _optimiser(module, recipe.encoder_rate)
    size = recipe.cpu_batch * (8 if device.type == "cuda" else 1)
    source = Compositions(materials, recipe.framing, size, plan.seed)

    started = saved = time.monotonic()
    recent: list[torch.Tensor] = []
    for step, batch in enumerate(batches(source, device, plan.workers, plan.echoes), 1):
        share = min((time.monotonic() - started) / plan.seconds, 1)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(share / WARM_UP_SHARE, (1 - share) / 0.7, 1)
        losses = recipe.losses(module, batch)
        stacked = torch.stack(list(losses.values()))
        optimiser.zero_grad()
        stacked.sum().backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(module.parameters(), 2.0)
        optimiser.step()

        recent.append(stacked.detach())
        if share == 1 or step % REPORT_STEPS == 0:
            means = torch.stack(recent).mean(0)
            if not means.isfinite().all():
                raise FloatingPointError(
                    f"training {network} diverged; its last checkpoint is kept"
                )
            report(Progress(share, step * size, dict(zip(losses, means.tolist(), strict=True))))
            recent.clear()
            if share == 1 or time.monotonic() - saved > CHECKPOINT_SECONDS:
                registry.save_weights(module, network, out)
                saved = time.monotonic()
        if share == 1:
            return


def _optimiser(module: nn.Module, encoder_rate: float) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [
                parameter
                for name, parameter in module.named_parameters()
                if name.startswith("encoder.") == in_encoder and (parameter.dim() > 1) == is_kernel
            ],
            "peak": encoder_rate if in_encoder else HEAD_RATE,
            "weight_decay": 0.03 if is_kernel else 0,
        }
        for in_encoder in (True, False)
        for is_kernel in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

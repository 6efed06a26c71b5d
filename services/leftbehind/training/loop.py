"""Trains one network for a set time."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import torch
from torch import Tensor, nn

from leftbehind.models import registry
from leftbehind.models.catalogue import Network
from leftbehind.models.torch_runtime import best_device
from leftbehind.training.batches import Examples, batches
from leftbehind.training.materials import Materials
from leftbehind.training.precision import exempt_slow_layers, is_depthwise
from leftbehind.training.recipes import RECIPES

# These see the largest feature maps and have the least to learn, so a CPU's time goes further
# without them.
EARLY_LAYERS = tuple(
    f"encoder.trunk.{layer}."
    for layer in ("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2.0", "conv1", "layer1")
)
HEAD_RATE = 2.5e-3
FINE_TUNING_PACE = 0.3
WARM_UP_SHARE = 0.04
CHECKPOINT_SECONDS = 120
REPORT_STEPS = 20


class Origin(StrEnum):
    """What a network's weights are when training starts."""

    SCRATCH = "scratch"
    IMAGENET = "imagenet"
    MODEL = "model"


@dataclass(frozen=True)
class Plan:
    seconds: float
    origin: Origin
    seed: int = 0
    # Processes that compose examples. With none, the training process does it between steps.
    workers: int = 0
    echoes: int = 0


@dataclass(frozen=True)
class Progress:
    share: float
    examples: int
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
        if plan.origin != Origin.SCRATCH:
            _freeze_costly_layers(module)
        exempt_slow_layers(module)
    fine_tuning = plan.origin == Origin.MODEL
    encoder_rate = HEAD_RATE if plan.origin == Origin.SCRATCH else recipe.encoder_rate
    optimiser = _optimiser(module, encoder_rate, FINE_TUNING_PACE if fine_tuning else 1)
    # A model would forget real things and people on materials that lack them.
    forgetful = fine_tuning and not (materials.teaches_things and materials.people)
    anchor = deepcopy(module.state_dict()) if forgetful else None
    size = recipe.cpu_batch * (8 if device.type == "cuda" else 1)
    source = Examples(materials, recipe.composer, size, plan.seed)

    started = saved = time.monotonic()
    recent: list[Tensor] = []
    for step, batch in enumerate(batches(source, device, plan.workers, plan.echoes), 1):
        share = min((time.monotonic() - started) / plan.seconds, 1)
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * min(share / WARM_UP_SHARE, (1 - share) / 0.7, 1)
        losses = recipe.losses(module, batch)
        if fine_tuning and not materials.shows_people:
            losses.pop("person", None)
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
                registry.save_weights(_halfway(module, anchor), network, out)
                saved = time.monotonic()
        if share == 1:
            return


def _halfway(module: nn.Module, anchor: dict[str, Tensor] | None) -> nn.Module:
    """The mean of old and new weights keeps most of what either knew."""
    if anchor is None:
        return module
    mean = deepcopy(module)
    mean.load_state_dict(
        {name: (new + anchor[name]) / 2 for name, new in module.state_dict().items()}
    )
    return mean


def _freeze_costly_layers(module: nn.Module) -> None:
    for name, layer in module.named_modules():
        in_encoder = name.startswith("encoder.")
        if f"{name}.".startswith(EARLY_LAYERS) or (in_encoder and is_depthwise(layer)):
            layer.requires_grad_(False)
        # A CPU's batches are too small to give steady statistics.
        if in_encoder and isinstance(layer, nn.BatchNorm2d):
            layer.eval()


def _optimiser(module: nn.Module, encoder_rate: float, pace: float) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [
                parameter
                for name, parameter in module.named_parameters()
                if name.startswith("encoder.") == in_encoder and (parameter.dim() > 1) == is_kernel
            ],
            "peak": pace * (encoder_rate if in_encoder else HEAD_RATE),
            "weight_decay": 0.03 if is_kernel else 0,
        }
        for in_encoder in (True, False)
        for is_kernel in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

"""What makes a training step cheaper: mixed precision, and on a CPU, frozen layers."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

# These see the largest feature maps and have the least to learn, so a CPU's time goes further
# without them.
_OF_TIMM = "conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2.0", "conv1", "layer1"
EARLY_LAYERS = (
    *(f"encoder.trunk.{layer}." for layer in _OF_TIMM),
    # All of SegNet's VGG, as in the paper on YOLO-guided segmentation.
    *(f"encoder.{stage}." for stage in range(5)),
)


def mixed_precision(device: torch.device) -> torch.autocast:
    """On a CPU with bfloat16, it halves the time."""
    capable = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=capable)


def is_depthwise(layer: nn.Module) -> bool:
    return isinstance(layer, nn.Conv2d) and layer.groups > 1


def freeze_costly_layers(module: nn.Module) -> None:
    for name, layer in module.named_modules():
        in_encoder = name.startswith("encoder.")
        if f"{name}.".startswith(EARLY_LAYERS) or (in_encoder and is_depthwise(layer)):
            layer.requires_grad_(False)
        # A CPU's batches are too small to give steady statistics.
        if in_encoder and isinstance(layer, nn.BatchNorm2d):
            layer.eval()


def exempt_slow_layers(module: nn.Module) -> None:
    """oneDNN has no quick bfloat16 gradient for a depthwise kernel, nor through a strided one."""
    for layer in filter(is_depthwise, module.modules()):
        if layer.weight.requires_grad or layer.stride != (1, 1):
            layer.forward = partial(_in_full_precision, layer.forward)


def _in_full_precision(forward: Callable[[Tensor], Tensor], features: Tensor) -> Tensor:
    if not features.requires_grad:
        return forward(features)
    with torch.autocast("cpu", enabled=False):
        return forward(features.float()).to(features.dtype)

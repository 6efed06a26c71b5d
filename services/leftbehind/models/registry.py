"""Builds each network in PyTorch, and saves and loads its weights."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from leftbehind.models.catalogue import FORMAT_VERSION, Network
from leftbehind.models.change import ChangeNetwork
from leftbehind.models.errors import ModelError
from leftbehind.models.yolo import Yolo

ARCHITECTURES: dict[Network, Callable[..., nn.Module]] = {
    Network.FIRST_LOOK: partial(
        ChangeNetwork, "mobilenetv3_large_100.ra_in1k", (32, 48, 96, 128), (1, 1, 2, 2)
    ),
    Network.SECOND_LOOK: partial(
        ChangeNetwork,
        "efficientnet_b0.ra_in1k",
        (16, 32, 64, 112, 128),
        (0, 1, 2, 2, 1),
        appearance=64,
    ),
    Network.YOLO: partial(Yolo, "efficientnet_b0.ra_in1k"),
}


def build(network: Network, pretrained: bool = False) -> nn.Module:
    """A new network. A pretrained one downloads its encoder's ImageNet weights."""
    return ARCHITECTURES[network](pretrained=pretrained)


def save_weights(module: nn.Module, network: Network, folder: Path) -> None:
    # Kernels lose nothing in half precision, but a batch norm's variance would.
    tensors = {
        name: tensor.to("cpu", torch.half if tensor.dim() > 1 else tensor.dtype).contiguous()
        for name, tensor in module.state_dict().items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = network.weights(folder).with_suffix(".part")
    unfinished.write_bytes(save(tensors, {"format_version": FORMAT_VERSION}))
    # The graph points at bytes of the old file, so it must not outlive it.
    network.graph(folder).unlink(missing_ok=True)
    unfinished.replace(network.weights(folder))


def load(network: Network, folder: Path) -> nn.Module:
    path = network.weights(folder)
    module = build(network)
    try:
        with safe_open(path, "pt") as stored:
            version = (stored.metadata() or {}).get("format_version")
        if version != FORMAT_VERSION:
            raise ModelError(f"{path} has format {version}; this release reads {FORMAT_VERSION}")
        module.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{path} does not hold the weights of {network}: {error}") from error
    return module.eval()

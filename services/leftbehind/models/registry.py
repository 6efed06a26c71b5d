"""Builds each network in PyTorch, and saves and loads its weights."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from leftbehind.models.catalogue import FORMAT_VERSION, Network
from leftbehind.models.change import ChangeNetwork
from leftbehind.models.drafts import drafted
from leftbehind.models.errors import ModelError
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.recogniser import Recogniser
from leftbehind.models.resnet_siamese import SiameseDiff
from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.models.yolo import Yolo

SCALE = ".scale"
ARCHITECTURES: dict[Network, Callable[..., nn.Module]] = {
    Network.FIRST_LOOK: partial(
        ChangeNetwork, "mobilenetv3_large_100.ra_in1k", (32, 48, 96, 128), (1, 1, 2, 2)
    ),
    Network.SECOND_LOOK: partial(
        ChangeNetwork,
        "efficientnet_b0.ra_in1k",
        (16, 32, 64, 112, 128),
        (0, 1, 2, 2, 1),
    ),
    Network.YOLO: partial(Yolo, "efficientnet_b0.ra_in1k"),
    Network.RECOGNISER: partial(Recogniser, "tf_efficientnet_b0.ns_jft_in1k"),
    Network.SIAMESE_DIFF: partial(SiameseDiff, "resnet50.a1_in1k"),
    Network.TRIGGER: partial(FrameNetwork, TriggerSpec()),
}


def build(network: Network, pretrained: bool = False) -> nn.Module:
    """A new network. A pretrained one downloads its encoder's ImageNet weights."""
    return ARCHITECTURES[network](pretrained=pretrained)


def metadata_of(module: nn.Module) -> dict[str, str]:
    """What the weights and the graph both say of themselves."""
    spec = module.spec.metadata() if isinstance(module, FrameNetwork) else {}
    return {"format_version": FORMAT_VERSION} | spec


def save_weights(module: nn.Module, network: Network, folder: Path) -> None:
    tensors: dict[str, Tensor] = {}
    for name, tensor in module.state_dict().items():
        tensors |= _packed(name, tensor.cpu().contiguous())
    with drafted(network.weights(folder)) as draft:
        draft.write_bytes(save(tensors, metadata_of(module)))
        # The graph points at bytes of the old file, so it must not outlive it.
        network.graph(folder).unlink(missing_ok=True)


def load(network: Network, folder: Path) -> nn.Module:
    path = network.weights(folder)
    try:
        with safe_open(path, "pt") as stored:
            metadata = stored.metadata() or {}
        version = metadata.get("format_version")
        if version != FORMAT_VERSION:
            raise ModelError(f"{path} has format {version}; this release reads {FORMAT_VERSION}")
        is_trigger = network == Network.TRIGGER
        module = FrameNetwork(TriggerSpec.of(metadata)) if is_trigger else build(network)
        module.load_state_dict(_unpacked(load_file(path)))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{path} does not hold the weights of {network}: {error}") from error
    return module.eval()


def _packed(name: str, tensor: Tensor) -> dict[str, Tensor]:
    """Large kernels are nearly all the bytes, and do as well in 8 bits with a scale a channel."""
    if tensor.dim() < 2 or tensor.shape[1] == 1 or tensor.numel() < 8192:
        return {name: tensor}
    scale = tensor.abs().amax(tuple(range(1, tensor.dim())), keepdim=True).clamp(min=1e-20) / 127
    return {name: (tensor / scale).round().to(torch.int8), name + SCALE: scale}


def _unpacked(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * stored.get(name + SCALE, 1)
        for name, tensor in stored.items()
        if not name.endswith(SCALE)
    }

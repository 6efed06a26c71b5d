"""Builds each network in PyTorch, and saves and loads its weights."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from leftbehind.models.catalogue import DESIGNS, FORMAT_VERSION, Network, Task
from leftbehind.models.change import ChangeNetwork
from leftbehind.models.drafts import drafted
from leftbehind.models.errors import ModelError
from leftbehind.models.fcn import Fcn
from leftbehind.models.frame_network import FrameNetwork
from leftbehind.models.overfeat import OverFeat
from leftbehind.models.pspnet import PspNet
from leftbehind.models.recogniser import Recogniser
from leftbehind.models.recurrent import Recurrent
from leftbehind.models.refinenet import RefineNet
from leftbehind.models.resnet_siamese import PyramidSiamese, ResNetSiamese
from leftbehind.models.segmenter import Segmenter
from leftbehind.models.segnet import SegNet
from leftbehind.models.specs import SegmenterSpec, SiameseSpec
from leftbehind.models.trigger_spec import TriggerSpec
from leftbehind.models.yolo import Yolo

Spec = SegmenterSpec | SiameseSpec | TriggerSpec
SCALE = ".scale"
_THESIS = partial(ResNetSiamese, spec=SiameseSpec())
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
    Network.TRIGGER: partial(FrameNetwork, spec=TriggerSpec()),
    Network.SIAMESE_BASE: partial(_THESIS, stages=3, fused=True),
    Network.SIAMESE_BASE_GAP: partial(_THESIS, stages=3, fused=True, pooled=True),
    Network.SIAMESE_FUSE: partial(_THESIS, fused=True),
    Network.SIAMESE_FUSE_GAP: partial(_THESIS, fused=True, pooled=True),
    Network.SIAMESE_DIFF: _THESIS,
    Network.SIAMESE_DIFF_GAP: partial(_THESIS, pooled=True),
    Network.SIAMESE_SPP: partial(PyramidSiamese, spec=SiameseSpec()),
    Network.SEGNET: SegNet,
    Network.FCN_32S: Fcn,
    Network.FCN_16S: partial(Fcn, skips=1),
    Network.FCN_8S: partial(Fcn, skips=2),
    Network.REFINENET: RefineNet,
    Network.PSPNET: PspNet,
    Network.RECURRENT: Recurrent,
    Network.OVERFEAT: OverFeat,
}


def build(network: Network, pretrained: bool = False, spec: Spec | None = None) -> nn.Module:
    """A new network. A pretrained one downloads its encoder's ImageNet weights.

    A segmenter needs a `spec`, which names its classes.
    """
    return ARCHITECTURES[network](pretrained=pretrained, **({"spec": spec} if spec else {}))


def metadata_of(module: nn.Module) -> dict[str, str]:
    """What the weights and the graph both say of themselves."""
    facts = {"format_version": FORMAT_VERSION}
    if isinstance(module, FrameNetwork | ResNetSiamese | Segmenter):
        facts |= module.spec.metadata()
    return facts | ({"stride": str(module.stride)} if isinstance(module, Segmenter) else {})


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
        module = build(network, spec=_spec_of(network, metadata))
        module.load_state_dict(_unpacked(load_file(path)))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{path} does not hold the weights of {network}: {error}") from error
    return module.eval()


def _spec_of(network: Network, metadata: Mapping[str, str]) -> Spec | None:
    if network not in DESIGNS:
        return None
    kinds: dict[Task, type[Spec]] = {
        Task.COMPARE: SiameseSpec,
        Task.TRIGGER: TriggerSpec,
        Task.SEGMENT: SegmenterSpec,
    }
    return kinds[DESIGNS[network].task].of(metadata)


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

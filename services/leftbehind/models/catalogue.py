"""Which models there are and where their files lie. Importing this loads no neural runtime.

A model is a folder. Each of its networks is a `.safetensors` file of weights and, beside it,
an `.onnx` graph that reads its weights from that same file.
"""

import hashlib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from leftbehind.models.errors import ModelError

SHIPPED = Path(__file__).parent / "weights"
DEFAULT = "default"
WATERSHED = "watershed"
TRIGGER = "trigger"
FORMAT_VERSION = "1"


class Network(StrEnum):
    FIRST_LOOK = "first-look"
    SECOND_LOOK = "second-look"
    YOLO = "yolo"
    RECOGNISER = "recogniser"
    TRIGGER = "trigger"
    SIAMESE_BASE = "siamese-base"
    SIAMESE_BASE_GAP = "siamese-base-gap"
    SIAMESE_FUSE = "siamese-fuse"
    SIAMESE_FUSE_GAP = "siamese-fuse-gap"
    SIAMESE_DIFF = "siamese-diff"
    SIAMESE_DIFF_GAP = "siamese-diff-gap"
    SIAMESE_SPP = "siamese-spp"
    SEGNET = "segnet"
    FCN_32S = "fcn-32s"
    FCN_16S = "fcn-16s"
    FCN_8S = "fcn-8s"
    REFINENET = "refinenet"
    PSPNET = "pspnet"
    RECURRENT = "recurrent"
    OVERFEAT = "overfeat"

    def weights(self, folder: Path) -> Path:
        return folder / f"{self}.safetensors"

    def graph(self, folder: Path) -> Path:
        return folder / f"{self}.onnx"


class Task(StrEnum):
    """Each value ends the sentence "The model ..."."""

    COMPARE = "compares pairs"
    TRIGGER = "sorts single frames"
    SEGMENT = "labels single pictures"


class Backbone(StrEnum):
    MOBILENET_V3 = "mobilenetv3"
    MOBILENET_V4 = "mobilenetv4"
    RESNET_18 = "resnet18"
    RESNET_34 = "resnet34"
    RESNET_50 = "resnet50"
    RESNET_101 = "resnet101"
    RESNET_152 = "resnet152"


RESNETS = tuple(backbone for backbone in Backbone if backbone.startswith("resnet"))
TRIGGER_BACKBONES = (Backbone.MOBILENET_V3, Backbone.MOBILENET_V4, Backbone.RESNET_18)


@dataclass(frozen=True)
class Design:
    """A kind of model."""

    name: str
    task: Task
    summary: str
    # The one that sees whole photos comes first.
    networks: tuple[Network, ...]
    # The encoders that it can be built on, where there is a choice.
    backbones: tuple[Backbone, ...] = ()

    @classmethod
    def of(cls, folder: Path) -> "Design":
        """A trigger that lies beside another model, as the shipped one does, is no part of it."""
        found = (d for d in DESIGNS.values() if d.networks[0].weights(folder).exists())
        return next(found, DESIGNS[DEFAULT])

    @classmethod
    def named(cls, model: str) -> "Design":
        folder = named_folder(model)
        is_design = model == TRIGGER or (model in DESIGNS and not folder.is_dir())
        return DESIGNS[model] if is_design else cls.of(folder)


def _siamese(network: Network, summary: str) -> Design:
    return Design(network.value, Task.COMPARE, summary, (network,), RESNETS)


def _segmenter(network: Network, summary: str, backbones: tuple[Backbone, ...] = RESNETS) -> Design:
    return Design(network.value, Task.SEGMENT, summary, (network,), backbones)


_DESIGNS = (
    _siamese(Network.SIAMESE_BASE, "Three stages of a ResNet; fuses the two photos' features"),
    _siamese(Network.SIAMESE_BASE_GAP, "The same with global average pooling"),
    _siamese(Network.SIAMESE_FUSE, "Four stages of a ResNet; fuses the two photos' features"),
    _siamese(Network.SIAMESE_FUSE_GAP, "The same with global average pooling"),
    _siamese(Network.SIAMESE_DIFF, "Four stages of a ResNet; takes the features' difference"),
    _siamese(Network.SIAMESE_DIFF_GAP, "The same with global average pooling"),
    _siamese(Network.SIAMESE_SPP, "The same with a pooling pyramid and a variational autoencoder"),
    _segmenter(Network.SEGNET, "Encoder and decoder, joined by pooling indices", ()),
    _segmenter(Network.FCN_32S, "Fully convolutional network, scored at stride 32"),
    _segmenter(Network.FCN_16S, "The same with a skip from stride 16"),
    _segmenter(Network.FCN_8S, "The same with skips from strides 16 and 8"),
    _segmenter(Network.REFINENET, "Multi-path refinement with chained residual pooling"),
    _segmenter(Network.PSPNET, "Pyramid pooling on a dilated ResNet"),
    _segmenter(Network.RECURRENT, "Recurrent convolutions, shared by three scales", ()),
    _segmenter(Network.OVERFEAT, "Sliding window at several scales, which also gives boxes"),
    Design(
        DEFAULT,
        Task.COMPARE,
        "Two Siamese networks: a look at the whole cabin, then close-ups",
        (Network.FIRST_LOOK, Network.SECOND_LOOK, Network.YOLO, Network.RECOGNISER),
    ),
    Design(
        TRIGGER,
        Task.TRIGGER,
        "Small classifier that tells an occupied cabin from an empty one",
        (Network.TRIGGER,),
        TRIGGER_BACKBONES,
    ),
)
DESIGNS = {design.name: design for design in _DESIGNS}
SHIPPED_DESIGNS = (DEFAULT, TRIGGER)


@dataclass(frozen=True)
class Entry:
    name: str
    use: str
    summary: str


CATALOGUE = (
    Entry(DEFAULT, "--model", DESIGNS[DEFAULT].summary),
    Entry(WATERSHED, "--model", "Difference and marker watershed; takes any shadow for an item"),
    Entry(Network.YOLO.value, "--detector", "Small one-stage detector that finds whole things"),
    Entry(TRIGGER, "watch", DESIGNS[TRIGGER].summary),
    *(
        Entry(d.name, "train --design", d.summary)
        for d in _DESIGNS
        if d.name not in SHIPPED_DESIGNS
    ),
)


def networks_for(task: Task) -> list[Network]:
    return [network for design in _DESIGNS if design.task == task for network in design.networks]


def named_folder(model: str) -> Path:
    """Where a model of any design would lie."""
    return SHIPPED if model in SHIPPED_DESIGNS else Path(model)


def model_folder(model: str, task: Task = Task.COMPARE) -> Path:
    """The folder of a whole model for the task."""
    folder, design = named_folder(model), Design.named(model)
    is_known = model in DESIGNS or design.networks[0].weights(folder).exists()
    if is_known and design.task != task:
        raise ModelError(f"'{model}' {design.task}, but this needs a model that {task}")
    if model in DESIGNS and not folder.is_dir():
        raise ModelError(
            f"'{model}' comes untrained: run `leftbehind train DATA --design {model} --out "
            "FOLDER`, and give that folder as the model"
        )
    if not folder.is_dir() or design.task != task:
        shipped = {
            Task.COMPARE: f"'{DEFAULT}', '{WATERSHED}' or ",
            Task.TRIGGER: f"'{TRIGGER}' or ",
        }
        raise ModelError(
            f"no model '{model}' that {task}: give {shipped.get(task, '')}a folder that "
            "`leftbehind train` wrote"
        )
    return _whole(folder, design)


def _whole(folder: Path, design: Design) -> Path:
    if training_note(folder).exists():
        raise ModelError(
            f"{folder} is not fully trained: if `leftbehind train` was interrupted, run the same "
            f"command again, or else train on with --start-from {folder}"
        )
    for network in design.networks:
        for path in (network.weights(folder), network.graph(folder)):
            if not path.is_file():
                raise ModelError(f"{folder} is not a whole model: it lacks {path.name}")
    return folder


def detector_file(detector: str, model: Path) -> Path:
    path = Network.YOLO.graph(model) if detector == Network.YOLO else Path(detector)
    if not path.is_file():
        raise ModelError(f"no detector '{detector}': give '{Network.YOLO}' or an .onnx file")
    return path


def calibration_file(model: Path) -> Path:
    return model / "calibration.json"


def training_note(model: Path) -> Path:
    """Lies in the folder until training has ended well, and says what it began from."""
    return model / "unfinished"


def model_files(model: Path) -> list[Path]:
    """Every file that a model which compares pairs can have."""
    comparing = networks_for(Task.COMPARE)
    networks = [file for each in comparing for file in (each.weights(model), each.graph(model))]
    return [*networks, calibration_file(model), training_note(model)]


def model_version(model: str) -> str:
    """The model's name and a digest of its weights, as every result reports it."""
    folder = model_folder(model)
    files = [network.weights(folder) for network in Design.of(folder).networks]
    digest = hashlib.sha256()
    for path in filter(Path.exists, [*files, calibration_file(folder)]):
        digest.update(path.read_bytes())
    return f"{DEFAULT if folder == SHIPPED else folder.resolve().name}@{digest.hexdigest()[:12]}"

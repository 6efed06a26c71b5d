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
    SIAMESE_DIFF = "siamese-diff"
    TRIGGER = "trigger"

    def weights(self, folder: Path) -> Path:
        return folder / f"{self}.safetensors"

    def graph(self, folder: Path) -> Path:
        return folder / f"{self}.onnx"


class Design(StrEnum):
    DEFAULT = "default"
    SIAMESE_DIFF = "siamese-diff"
    TRIGGER = "trigger"

    @classmethod
    def of(cls, folder: Path) -> "Design":
        """A trigger that lies beside another model, as the shipped one does, is no part of it."""
        designs = (cls.SIAMESE_DIFF, cls.DEFAULT, cls.TRIGGER)
        return next((d for d in designs if d.networks[0].weights(folder).exists()), cls.DEFAULT)

    @classmethod
    def named(cls, model: str) -> "Design":
        return cls.TRIGGER if model == TRIGGER else cls.of(named_folder(model))

    @property
    def networks(self) -> tuple[Network, ...]:
        """The one that sees whole pairs comes first."""
        if self != Design.DEFAULT:
            return (Network(self.value),)
        return Network.FIRST_LOOK, Network.SECOND_LOOK, Network.YOLO, Network.RECOGNISER


class Backbone(StrEnum):
    """The encoders that a trigger can be built on."""

    MOBILENET_V3 = "mobilenetv3"
    MOBILENET_V4 = "mobilenetv4"
    RESNET_18 = "resnet18"


@dataclass(frozen=True)
class Entry:
    name: str
    use: str
    summary: str


CATALOGUE = (
    Entry(DEFAULT, "--model", "Two Siamese networks: a look at the whole cabin, then close-ups"),
    Entry(WATERSHED, "--model", "Difference and marker watershed; takes any shadow for an item"),
    Entry(Network.YOLO.value, "--detector", "Small one-stage detector that finds whole things"),
    Entry(TRIGGER, "watch", "Small classifier that tells an occupied cabin from an empty one"),
    Entry(Design.SIAMESE_DIFF.value, "train --design", "The thesis's ResNet-50 network, untrained"),
)


def named_folder(model: str) -> Path:
    """Where a model of any design would lie."""
    return SHIPPED if model in (DEFAULT, TRIGGER) else Path(model)


def model_folder(model: str) -> Path:
    """The folder of a model that compares pairs."""
    folder = named_folder(model)
    if Design.named(model) == Design.TRIGGER:
        raise ModelError(f"'{model}' is a trigger, which sorts single frames and compares no pairs")
    if not folder.is_dir():
        raise ModelError(
            f"no model '{model}': give '{DEFAULT}', '{WATERSHED}' or a folder that "
            "`leftbehind train` wrote"
        )
    return _whole(folder, Design.of(folder))


def trigger_folder(model: str) -> Path:
    if Design.named(model) != Design.TRIGGER:
        raise ModelError(
            f"no trigger '{model}': give '{TRIGGER}' or a folder that "
            "`leftbehind train --design trigger` wrote"
        )
    return _whole(named_folder(model), Design.TRIGGER)


def _whole(folder: Path, design: Design) -> Path:
    if training_note(folder).exists():
        raise ModelError(
            f"{folder} is not fully trained: run `leftbehind train` with --start-from {folder}"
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
    comparing = [network for network in Network if network != Network.TRIGGER]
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

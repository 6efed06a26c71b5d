"""What travels with the weights of the papers' networks, so that they are built again alike."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from leftbehind.models.catalogue import Backbone
from leftbehind.models.errors import ModelError
from leftbehind.vision.classes import Legend

USUAL_RESNET = Backbone.RESNET_50


@dataclass(frozen=True)
class SiameseSpec:
    backbone: Backbone = USUAL_RESNET

    def metadata(self) -> dict[str, str]:
        return {"backbone": self.backbone.value}

    @classmethod
    def of(cls, metadata: Mapping[str, str]) -> "SiameseSpec":
        """Weights that name no backbone are a ResNet-50's."""
        return cls(Backbone(metadata.get("backbone", Backbone.RESNET_50)))


@dataclass(frozen=True)
class SegmenterSpec:
    legend: Legend
    # Each class's share of the labelled pixels in training.
    shares: tuple[float, ...]
    # Pictures were shrunk to this long side in training.
    side: int
    # SegNet and the recurrent network have none.
    backbone: Backbone | None = USUAL_RESNET
    # Classes of the labels that were merged into another, or ignored.
    regrouped: Mapping[str, str | None] = field(default_factory=dict)

    def metadata(self) -> dict[str, str]:
        return {"segmenter": json.dumps(asdict(self))}

    @classmethod
    def of(cls, metadata: Mapping[str, str]) -> "SegmenterSpec":
        try:
            stored = json.loads(metadata["segmenter"])
            names, colours = stored["legend"]["names"], stored["legend"]["colours"]
            return cls(
                Legend(tuple(names), tuple(map(tuple, colours))),
                tuple(stored["shares"]),
                stored["side"],
                stored["backbone"] and Backbone(stored["backbone"]),
                stored["regrouped"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"the model's files do not describe a segmenter: {error}") from error

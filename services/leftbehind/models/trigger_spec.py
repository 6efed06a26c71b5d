"""What travels with a trigger's weights, so that training and serving cannot disagree."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from leftbehind.models.catalogue import Backbone
from leftbehind.models.errors import ModelError

EMPTY, OCCUPIED = "empty", "occupied"
# 224 x 160 for a 4:3 frame, and 256 x 160 for a 16:9 one.
LARGEST_AREA = 40_000
_KEY = "trigger"


@dataclass(frozen=True)
class TriggerSpec:
    backbone: Backbone = Backbone.MOBILENET_V3
    negative: str = EMPTY
    positive: str = OCCUPIED
    # A frame keeps its shape, and is resized to about this many pixels.
    area: int = LARGEST_AREA
    # How many false positives are as bad as one miss. The network multiplies its odds by this.
    miss_cost: float = 1
    # Whether the positive class counts only when it fills the frame, and not at its edge.
    centred: bool = False

    def metadata(self) -> dict[str, str]:
        return {_KEY: json.dumps(asdict(self))}

    @classmethod
    def of(cls, metadata: Mapping[str, str]) -> "TriggerSpec":
        try:
            spec = cls(**json.loads(metadata[_KEY]))
            return replace(spec, backbone=Backbone(spec.backbone))
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"the model's files do not describe a trigger: {error}") from error

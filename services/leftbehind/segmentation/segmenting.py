"""All that `segment` and `eval` do to one picture."""

from dataclasses import dataclass

from leftbehind.segmentation.guided import Guide, guided
from leftbehind.segmentation.labeller import Labeller
from leftbehind.vision.detections import Detection
from leftbehind.vision.types import Picture, Plane


@dataclass(frozen=True)
class Segmenting:
    labeller: Labeller
    guide: Guide | None = None

    def labels(self, picture: Picture) -> Plane:
        labels = self.labeller.label(picture)
        return guided(picture, labels, self.labeller, self.guide) if self.guide else labels

    def boxes(self, picture: Picture) -> list[Detection]:
        return self.labeller.detect(picture) if self.labeller.gives_boxes else []

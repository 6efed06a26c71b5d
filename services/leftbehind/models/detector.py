"""Runs a YOLO detector that was exported to ONNX."""

import ast
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from leftbehind.models.errors import ModelError
from leftbehind.models.onnx_runtime import open_session
from leftbehind.vision.boxes import Box
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Picture, Size

LEAST_SCORE = 0.2
SAME_THING_IOU = 0.45
PADDING_GREY = 114


@dataclass(frozen=True)
class Detection:
    box: Box
    score: float
    # The share of the score that each name got.
    names: dict[str, float]


class Detector:
    """Reads the layout of YOLOv8 and 11, which ours shares: [1, 4 + names, cells]."""

    def __init__(self, graph: Path, threads: int) -> None:
        self._session = open_session(graph, threads)
        self._input = self._session.get_inputs()[0]
        unknown = ModelError(
            f"{graph} is not in the YOLOv8 layout: a fixed float input [1, 3, height, width], an "
            "output [1, 4 + names, cells], and the names in its metadata"
        )
        try:
            names = ast.literal_eval(self._session.get_modelmeta().custom_metadata_map["names"])
            self._names = [str(names[index]) for index in range(len(names))]
            self.size = Size(int(self._input.shape[3]), int(self._input.shape[2]))
        except (LookupError, ValueError, SyntaxError, TypeError) as error:
            raise unknown from error
        rows = self._session.get_outputs()[0].shape[1:2]
        if rows != [4 + len(self._names)] or self._input.type != "tensor(float)":
            raise unknown

    def detect(self, picture: Picture) -> list[Detection]:
        """The things in the picture, surest first, with boxes in its pixels."""
        frame = Size.of(picture)
        scale = min(self.size.width / frame.width, self.size.height / frame.height)
        fitted = Size(*(max(1, round(side * scale)) for side in frame))
        canvas = np.full((*self.size[::-1], 3), PADDING_GREY, np.uint8)
        canvas[Box.whole(fitted).slices] = resize(picture, fitted)
        blob = cv2.dnn.blobFromImage(canvas, 1 / 255)
        cells = self._session.run(None, {self._input.name: blob})[0][0].T

        # A thing whose name is in doubt is still a thing, so its names' scores count together.
        scores = cells[:, 4:].sum(axis=1).clip(max=1)
        order = [index for index in np.argsort(-scores) if scores[index] >= LEAST_SCORE]
        centres, sides = cells[:, :2] / scale, cells[:, 2:4] / scale
        corners = np.hstack([centres - sides / 2, centres + sides / 2]).round().astype(int)
        boxes = {index: Box(*corners[index].tolist()) for index in order}
        detections = []
        while order:
            best = order[0]
            same = [i for i in order if i == best or boxes[i].iou(boxes[best]) > SAME_THING_IOU]
            votes = cells[same, 4:].sum(axis=0)
            shares = dict(zip(self._names, (votes / votes.sum()).tolist(), strict=True))
            box = boxes[best].intersection(Box.whole(frame))
            detections.append(Detection(box, float(scores[best]), shares))
            order = [index for index in order if index not in same]
        return detections

"""Runs a YOLO detector that was exported to ONNX: this project's own, or a user's."""

import ast
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from leftbehind.models.class_lists import ClassListError, read_class_list
from leftbehind.models.errors import ModelError
from leftbehind.models.labels import COCO_NAMES
from leftbehind.models.onnx_runtime import open_session
from leftbehind.models.yolo_layouts import Family, Layout
from leftbehind.vision.boxes import Box
from leftbehind.vision.detections import Detection, overlapping
from leftbehind.vision.photos import resize
from leftbehind.vision.types import Array, Picture, Size

LEAST_SCORE = 0.2
SAME_THING_IOU = 0.45
MOST_DETECTIONS = 300
PADDING_GREY = 114
# For an export that takes any size.
USUAL_SIDE = 640
NAME_SUFFIXES = (".txt", ".names")
# Quantising leaves an export's input and output as they were.
_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
_LAYOUTS = (
    "Those known take floats [1, 3, height, width], and give YOLOX's [1, cells, 5 + classes], "
    "YOLOv5's [1, 3 x cells, 5 + classes], or YOLOv8's and 11's [1, 4 + classes, cells]. "
    "Export a model for detection, without NMS."
)
_Metadata = Mapping[str, str]


class Detector:
    def __init__(self, graph: Path, threads: int) -> None:
        self._session = open_session(graph, threads)
        metadata: _Metadata = self._session.get_modelmeta().custom_metadata_map
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        found = " and ".join(f"{each.type} {each.shape}" for each in (*inputs, *outputs))
        unknown = ModelError(f"{graph} is in no known YOLO layout: it has {found}. {_LAYOUTS}")
        # Masks, poses and turned boxes come as further rows, which would pass for classes.
        is_plain = metadata.get("task", "detect") == "detect" and not _has_masks(outputs)
        if len(inputs) != 1 or inputs[0].type not in _INPUT_TYPES or not is_plain:
            raise unknown
        self._input, self._output = inputs[0], outputs[0].name
        try:
            self.size = _input_size(self._input.shape, metadata)
            blank = self._run(np.zeros((1, 3, *self.size[::-1])))
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            raise unknown from error
        if (layout := Layout.of(blank, self.size)) is None:
            raise unknown
        # A score of a quantised model can be a step outside.
        if not (np.abs(layout.decoded(blank)[1] - 0.5) < 0.6).all():
            raise unknown
        if np.diff(np.unique(blank.astype(np.float32))).min(initial=np.inf) > 0.5:
            raise ModelError(
                f"{graph} rounds its scores as coarsely as its boxes, so that none is left: "
                "quantise it again, without the nodes that join them"
            )
        source, self.names = _names(graph, metadata)
        # A YOLOv8 whose output is transposed passes for a YOLOX with a class less.
        if layout.family == Family.YOLOX and len(self.names) == layout.classes + 1:
            raise unknown
        if len(self.names) != layout.classes:
            raise ModelError(
                f"{graph} scores {layout.classes} classes, but {source} names {len(self.names)}: "
                f"list them, one a line, in {graph.with_suffix(NAME_SUFFIXES[0])}"
            )
        self.layout = layout

    def detect(self, picture: Picture) -> list[Detection]:
        """The things in the picture, surest first, with boxes in its pixels."""
        frame = Size.of(picture)
        scale = min(self.size.width / frame.width, self.size.height / frame.height)
        fitted = Size(*(max(1, round(side * scale)) for side in frame))
        canvas = np.full((*self.size[::-1], 3), PADDING_GREY, np.uint8)
        canvas[Box.whole(fitted).slices] = resize(picture, fitted)
        corners, votes = self.layout.decoded(self._run(self.layout.prepared(canvas)))

        # A thing whose name is in doubt is still a thing, so its names' scores count together.
        scores = votes.sum(axis=1).clip(max=1)
        likely = (scores >= LEAST_SCORE) & np.isfinite(corners).all(axis=1)
        corners, votes, scores = (corners[likely] / scale).round(), votes[likely], scores[likely]
        detections = []
        for same in islice(overlapping(corners, scores, SAME_THING_IOU), MOST_DETECTIONS):
            shares = dict.fromkeys(self.names, 0.0)
            for name, vote in zip(self.names, votes[same].sum(axis=0).tolist(), strict=True):
                shares[name] += vote / float(votes[same].sum())
            box = Box(*map(int, corners[same[0]])).intersection(Box.whole(frame))
            if box.area:
                detections.append(Detection(box, float(scores[same[0]]), shares))
        return detections

    def _run(self, planes: Array) -> Array:
        feed = {self._input.name: np.ascontiguousarray(planes, _INPUT_TYPES[self._input.type])}
        return np.asarray(self._session.run([self._output], feed)[0])


def _has_masks(outputs: Sequence[Any]) -> bool:
    return any(len(output.shape) == 4 for output in outputs)


def _input_size(shape: Sequence[object], metadata: _Metadata) -> Size:
    _, _, height, width = shape
    if isinstance(height, int) and isinstance(width, int):
        return Size(width, height)
    height, width = np.broadcast_to(ast.literal_eval(metadata.get("imgsz", str(USUAL_SIDE))), 2)
    return Size(int(width), int(height))


def _names(graph: Path, metadata: _Metadata) -> tuple[str, list[str]]:
    """With where they come from: a file beside the graph, or else its metadata, or else COCO's."""
    files = [path for suffix in NAME_SUFFIXES if (path := graph.with_suffix(suffix)).is_file()]
    source, names = "COCO, the default,", list(COCO_NAMES)
    try:
        if files:
            source, names = str(files[0]), [each.name for each in read_class_list(files[0])]
        elif "names" in metadata:
            source = "its metadata"
            stored = ast.literal_eval(metadata["names"])
            numbered = (
                sorted(stored.items(), key=lambda e: int(e[0]))
                if isinstance(stored, dict)
                else enumerate(stored)
            )
            names = [str(name) for _, name in numbered]
    except ClassListError as error:
        raise ModelError(error) from error
    except (ValueError, SyntaxError, TypeError, RecursionError):
        names = []
    return source, names

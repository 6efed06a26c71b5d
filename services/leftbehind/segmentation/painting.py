"""Shows a picture's labels: as a coloured overlay with a legend, or as a file of labels."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from leftbehind.vision.classes import IGNORED, Legend
from leftbehind.vision.detections import Detection
from leftbehind.vision.overlay import FONT, INK, Mark, draw_overlay
from leftbehind.vision.regions import Outline
from leftbehind.vision.types import Array, Picture, Plane, Size

TINT = 0.55
# A list of more would crowd the picture.
MOST_LISTED = 30


def shares_of(labels: Plane, legend: Legend) -> dict[str, float]:
    """Each class that is there, with its percent of the pixels, commonest first."""
    counts = cv2.calcHist([labels], [0], None, [IGNORED], [0, IGNORED]).ravel()
    order = np.argsort(-counts, kind="stable")
    return {legend.names[i]: 100 * float(counts[i]) / labels.size for i in order if counts[i]}


def label_image(labels: Plane, legend: Legend) -> Image.Image:
    """Its pixels are the classes' numbers, and its palette shows them in their colours."""
    image = Image.fromarray(labels)
    image.putpalette(_palette(legend).tobytes())
    return image


def tinted(picture: Picture, labels: Plane, legend: Legend) -> Picture:
    return cv2.addWeighted(picture, 1 - TINT, _palette(legend).take(labels, axis=0), TINT, 0)


def overlay(
    picture: Picture, labels: Plane, legend: Legend, boxes: Sequence[Detection] = ()
) -> Picture:
    colours = dict(zip(legend.names, legend.colours, strict=True))
    marks = [Mark(Outline.of_box(each.box), each.name, colours[each.name]) for each in boxes]
    canvas = tinted(picture, labels, legend)
    captions = {name: f"{name} {share:.1f}%" for name, share in shares_of(labels, legend).items()}
    return with_legend(draw_overlay(canvas, marks, "") if marks else canvas, legend, captions)


def with_legend(picture: Picture, legend: Legend, captions: dict[str, str]) -> Picture:
    """To the right of the picture, so that it hides nothing and no pixel moves."""
    unit = max(max(Size.of(picture)) / 900, 0.8)
    scale, thickness, line = 0.5 * unit, max(1, round(unit)), round(24 * unit)
    listed = [(name, text[:48]) for name, text in captions.items()][:MOST_LISTED]
    width = max(
        (cv2.getTextSize(text, FONT, scale, thickness)[0][0] for _, text in listed), default=0
    )
    height = max(len(picture), line * (len(listed) + 1))
    canvas = np.full((height, picture.shape[1] + width + 2 * line, 3), 255, np.uint8)
    canvas[: len(picture), : picture.shape[1]] = picture
    left, swatch = picture.shape[1] + line // 3, 2 * line // 3
    for row, (name, text) in enumerate(listed, 1):
        corners = (left, row * line - swatch), (left + swatch, row * line)
        cv2.rectangle(canvas, *corners, legend.colours[legend.indices([name])[0]], cv2.FILLED)
        cv2.rectangle(canvas, *corners, INK, 1)
        place = left + line, row * line - swatch // 6
        cv2.putText(canvas, text, place, FONT, scale, INK, thickness, cv2.LINE_AA)
    return canvas


def _palette(legend: Legend) -> Array:
    palette = np.zeros((IGNORED + 1, 3), np.uint8)
    palette[: len(legend.colours)] = legend.colours
    return palette

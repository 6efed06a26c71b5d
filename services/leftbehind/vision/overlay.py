"""Draws outlines and captions on a photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from leftbehind.vision.regions import Outline
from leftbehind.vision.types import Colour, Picture

FONT = cv2.FONT_HERSHEY_SIMPLEX
INK = (20, 20, 20)


@dataclass(frozen=True)
class Mark:
    outline: Outline
    caption: str
    colour: Colour


def draw_overlay(photo: Picture, marks: Sequence[Mark], heading: str) -> Picture:
    unit = max(max(photo.shape[:2]) / 640, 0.7)
    tinted = photo.copy()
    for mark in marks:
        cv2.fillPoly(tinted, list(mark.outline.rings), mark.colour)
    canvas = cv2.addWeighted(photo, 0.85, tinted, 0.15, 0)
    for mark in marks:
        rings = list(mark.outline.rings)
        cv2.polylines(canvas, rings, True, mark.colour, round(1.4 * unit), cv2.LINE_AA)
    for mark in marks:
        box = mark.outline.box
        _caption(canvas, mark.caption, (box.x1, box.y1 - round(4 * unit)), mark.colour, unit)
    if heading:
        _caption(canvas, heading, (0, 0), (255, 255, 255), 1.2 * unit)
    return canvas


def _caption(
    canvas: Picture, text: str, bottom_left: tuple[int, int], colour: Colour, unit: float
) -> None:
    scale, thickness, pad = 0.5 * unit, max(1, round(unit)), round(5 * unit)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, thickness)
    width, height = width + 2 * pad, height + 2 * pad
    left = int(np.clip(bottom_left[0], 0, max(0, canvas.shape[1] - width)))
    bottom = max(bottom_left[1], height)
    cv2.rectangle(canvas, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
    ink = INK if np.dot(colour, (0.3, 0.6, 0.1)) > 100 else (255, 255, 255)
    cv2.putText(canvas, text, (left + pad, bottom - pad), FONT, scale, ink, thickness, cv2.LINE_AA)

"""A pair's result: built from regions, and shown as JSON, a mask or a picture."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from leftbehind.models.labels import UNKNOWN
from leftbehind.v1.analysis_pb2 import Analysis, Dismissal, KnownThing, Zone
from leftbehind.v1.result_pb2 import (
    VERDICT_CLEAR,
    VERDICT_INCONCLUSIVE,
    VERDICT_ITEMS,
    VERDICT_OCCUPIED,
    Item,
    PairResult,
    Reason,
    Ring,
    Verdict,
)
from leftbehind.v1.result_pb2 import Box as BoxMessage
from leftbehind.vision.boxes import Box
from leftbehind.vision.overlay import Mark, draw_overlay
from leftbehind.vision.pair import Photo
from leftbehind.vision.photos import blend, decode, encode_jpeg
from leftbehind.vision.regions import Outline, paint
from leftbehind.vision.types import Homography, Mask, Picture, Plane, Size
from leftbehind.vision.zones import Polygons

# The strongest first. A person outranks items, because the owner may still be there.
RANKING = (VERDICT_OCCUPIED, VERDICT_ITEMS, VERDICT_INCONCLUSIVE, VERDICT_CLEAR)
DEFAULT_SENSITIVITY = 0.4
ITEM_COLOUR, QUIET_COLOUR = (255, 196, 0), (120, 200, 255)
ITEM_PICTURE_SIDE = 640
ALONE_SIDE, ALONE_GROUND = 400, 236


def item_of(outline: Outline, confidence: float, label: str = UNKNOWN) -> Item:
    return Item(
        label=label,
        confidence=confidence,
        box=BoxMessage(**outline.box._asdict()),
        outline=[Ring(xy=ring.ravel().tolist()) for ring in outline.rings],
    )


def outline_of(item: Item | KnownThing | Dismissal) -> Outline:
    return Outline(tuple(np.array(ring.xy, np.int32).reshape(-1, 2) for ring in item.outline))


def outlined(close_up: bytes, stored: KnownThing | Dismissal) -> tuple[Picture, Mask]:
    picture = decode(close_up)
    size = Size.of(picture)
    return picture, outline_of(stored).within(Box.whole(size), size)


def box_of(item: Item) -> Box:
    return box_from(item.box)


def box_from(message: BoxMessage) -> Box:
    return Box(message.x1, message.y1, message.x2, message.y2)


def alignment_of(analysis: Analysis) -> Homography:
    return np.array(analysis.after_to_before).reshape(3, 3)


def polygons_of(zones: Iterable[Zone]) -> Polygons:
    return [np.array(zone.xy).reshape(-1, 2) for zone in zones]


def inconclusive(reason: "Reason.ValueType", detail: str) -> PairResult:
    return PairResult(verdict=VERDICT_INCONCLUSIVE, reason=reason, detail=detail)


def settled(analysis: Analysis, result: PairResult) -> Analysis:
    """The analysis, closed with this result. No stage can call a pair clear past a doubt."""
    closed = Analysis(
        width=analysis.width, height=analysis.height, sketch=analysis.sketch, result=result
    )
    closed.absent_dismissals.extend(analysis.absent_dismissals)
    closed.result.MergeFrom(
        PairResult(width=analysis.width, height=analysis.height, model=analysis.model)
    )
    if result.verdict == VERDICT_CLEAR and analysis.HasField("doubt"):
        closed.result.MergeFrom(inconclusive(analysis.doubt.reason, analysis.doubt.detail))
    return closed


def verdict_name(verdict: "Verdict.ValueType") -> str:
    return Verdict.Name(verdict).removeprefix("VERDICT_").lower()


def reason_name(reason: "Reason.ValueType") -> str | None:
    return Reason.Name(reason).removeprefix("REASON_").lower() if reason else None


def item_to_json(item: Item) -> dict[str, Any]:
    return {
        "label": item.label,
        "confidence": round(item.confidence, 3),
        "box_xyxy": list(box_of(item)),
        **({"camera": item.camera} if item.camera else {}),
        "outline": [ring.tolist() for ring in outline_of(item).rings],
    }


def result_to_json(result: PairResult) -> dict[str, Any]:
    return {
        "verdict": verdict_name(result.verdict),
        "reason": reason_name(result.reason),
        "detail": result.detail or None,
        "items": [item_to_json(item) for item in result.items],
        "removed": [item_to_json(item) for item in result.removed],
        "moved": [item_to_json(item) for item in result.moved],
        "width": result.width or None,
        "height": result.height or None,
        "model": result.model or None,
    }


def items_mask(result: PairResult) -> Plane:
    """255 on added items, at the size of the upright after photo."""
    return paint(map(outline_of, result.items), Size(result.width, result.height))


def overlay(after: bytes, result: PairResult) -> Picture:
    marks = [
        *(Mark(outline_of(item), "removed", QUIET_COLOUR) for item in result.removed),
        *(Mark(outline_of(item), f"moved {item.label}", QUIET_COLOUR) for item in result.moved),
        *(
            Mark(outline_of(item), f"{item.label} {item.confidence:.0%}", ITEM_COLOUR)
            for item in result.items
        ),
    ]
    words = filter(None, [verdict_name(result.verdict), reason_name(result.reason)])
    return draw_overlay(decode(after), marks, ": ".join(words).replace("_", " "))


def overlay_jpeg(after: bytes, result: PairResult) -> bytes:
    return encode_jpeg(overlay(after, result))


def item_picture(after: bytes, item: Item) -> bytes:
    """A JPEG of the item with a little of its surroundings."""
    photo = Photo(after, "after photo")
    window = box_of(item).window(photo.size, context=1.3, least_side=64)
    size = window.size.fitted(ITEM_PICTURE_SIDE)
    return encode_jpeg(photo.crop(window, size))


def item_alone(after: bytes, item: Item) -> bytes:
    """A JPEG of the item on a plain ground, with nothing of the cabin."""
    photo = Photo(after, "after photo")
    window = box_of(item).window(photo.size, context=1.15, least_side=32)
    size = window.size.with_area(ALONE_SIDE**2, multiple=1)
    region = outline_of(item).within(window, size).astype(np.float32)
    cover = cv2.GaussianBlur(cv2.dilate(region, np.ones((5, 5))), (5, 5), 0)
    picture = photo.crop(window, size)
    return encode_jpeg(blend(np.full_like(picture, ALONE_GROUND), picture, cover))

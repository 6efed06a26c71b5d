"""OverFeat's way from a network's cells to boxes, through scales, tiles and scoring."""

import cv2
import numpy as np
import pytest
from PIL import Image

from leftbehind.evaluation.pictures import average_precision, marked
from leftbehind.models.catalogue import Network
from leftbehind.models.overfeat import STRIDE
from leftbehind.models.specs import SegmenterSpec
from leftbehind.segmentation.labeller import Labeller, Viewing
from leftbehind.segmentation.segmenting import Segmenting
from leftbehind.training.pictures.crops import _reaches
from leftbehind.training.pictures.sets import PictureSet, Sample
from leftbehind.vision.boxes import Box
from leftbehind.vision.classes import Legend

LEGEND = Legend.of(["dark", "bright"])
THINGS = Box(100, 200, 260, 320), Box(900, 500, 1020, 700)
LABELS = np.zeros((800, 1200), np.uint8)
for thing in THINGS:
    LABELS[thing.slices] = 1
PICTURE = np.dstack([255 * LABELS] * 3)


class Perfect:
    """Answers what training asks of an OverFeat."""

    def __init__(self, *_):
        self.metadata = SegmenterSpec(LEGEND, (0.9, 0.1), 600).metadata() | {"stride": STRIDE}

    def run(self, picture):
        labels = np.pad(picture[..., 0] // 128, [(0, -side % 32) for side in picture.shape[:2]])
        centres, reach = labels[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE], _reaches(labels)
        logits = np.float32([1 - centres, centres]) * 9
        whole = np.where(centres * reach.min(axis=0, keepdims=True) > 0, 9, -9)
        return [None, logits[None], reach[None], whole[None]]


@pytest.fixture(params=[1024, 512], ids=["whole", "tiled"])
def labeller(request, tmp_path, monkeypatch):
    monkeypatch.setattr("leftbehind.segmentation.labeller.OnnxNetwork", Perfect)
    for file in (Network.OVERFEAT.weights, Network.OVERFEAT.graph):
        file(tmp_path).touch()
    return Labeller(str(tmp_path), Viewing(tile=request.param))


def test_all_scales_agree_on_each_box_in_the_picture_s_own_pixels(labeller):
    found = sorted(labeller.detect(PICTURE)[:2], key=lambda each: each.box)
    assert [each.name for each in found] == ["bright"] * 2
    assert min(each.box.iou(thing) for each, thing in zip(found, THINGS, strict=True)) > 0.9


def test_boxes_are_scored_against_the_labels_regions(labeller, tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "p.png")
    truth = cv2.rectangle(LABELS.copy(), (500, 100), (600, 200), 1, cv2.FILLED)
    (mark,) = marked(
        PictureSet(LEGEND, [Sample(tmp_path / "p.png", lambda: truth)]), Segmenting(labeller)
    )
    assert average_precision(mark.claims["bright"], mark.things["bright"]) == pytest.approx(200 / 3)
    assert mark.confusion.trace() > 0.97 * LABELS.size

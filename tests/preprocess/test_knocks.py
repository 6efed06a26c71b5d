"""A camera that was knocked too far for tracking."""

import cv2
import numpy as np
import pytest

from leftbehind.models import matcher
from leftbehind.models.onnx_runtime import open_session
from leftbehind.pipeline import Pipeline
from leftbehind.results import box_of, reason_name, verdict_name
from leftbehind.vision.photos import resize
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Size
from tests.support.cabins import pixels, retaken, true_mask

SIZE = Size(960, 720)


def view(degrees=0, shift=(0, 0)):
    """Zoomed in, so that a turned view still has cabin at its edges."""
    return cv2.getRotationMatrix2D((480, 420), degrees, 1.25) + np.column_stack(
        [np.zeros((2, 2)), shift]
    )


def photo(picture, mapping):
    return retaken(cv2.warpAffine(picture, mapping, SIZE, borderMode=cv2.BORDER_REFLECT))


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(compiled=False)


@pytest.mark.parametrize("knock", [view(16, (30, 0)), view(-19, (-40, 20))])
def test_an_item_is_found_that_tracking_alone_gives_up_on(pipeline, knock, monkeypatch):
    photos = photo(pixels("bag", "before"), knock), photo(pixels("bag"), view())

    (item,) = pipeline.compare(*photos).items

    truth = cv2.warpAffine(true_mask("bag").astype(np.uint8), view(), SIZE)
    assert box_of(item).iou(bounds(truth)) > 0.8
    monkeypatch.setattr("leftbehind.preprocess.stage.matched", lambda *_: None)
    assert reason_name(pipeline.compare(*photos).reason) == "camera_moved"


def test_it_is_never_clear_and_what_only_came_into_view_is_no_item(pipeline):
    cabin = pixels("bag", "before").copy()
    # In a corner that the turned camera does not see.
    cv2.circle(cabin, (130, 630), 26, (220, 30, 30), cv2.FILLED)
    knock = view(-16, (-30, 0))
    assert (
        not Size.of(cabin) > tuple(cv2.transform(np.float32([[[130, 630]]]), knock)[0, 0]) > (0, 0)
    )

    result = pipeline.compare(photo(cabin, knock), photo(cabin, view()))

    assert (verdict_name(result.verdict), reason_name(result.reason)) == (
        "inconclusive",
        "camera_moved",
    )
    assert "knocked" in result.detail


def test_opencv_runs_the_matcher_as_onnx_runtime_does():
    picture = resize(pixels("bag"), Size(matcher.SIDE, matcher.SIDE))
    planes = picture.transpose(2, 0, 1)[None] / np.float32(255)
    exposed = (planes - planes.mean()) * (2.4 / (planes.mean() + 0.1))
    (expected,) = open_session(matcher.GRAPH, 1).run(None, {"exposed": exposed})
    np.testing.assert_allclose(
        matcher.features_of(picture), expected[0].transpose(1, 2, 0), atol=1e-3
    )

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from leftbehind.pipeline import Pipeline
from leftbehind.results import box_of, item_picture, items_mask, reason_name, verdict_name
from leftbehind.vision.photos import decode
from leftbehind.vision.regions import bounds
from leftbehind.vision.types import Size
from tests.support.cabins import iou, pair_bytes, photo_bytes, pixels, saved, true_mask


@pytest.fixture(scope="module")
def compare():
    return Pipeline().compare


@pytest.mark.parametrize(("scene", "count"), [("phone", 1), ("bag", 1), ("wallet-and-keys", 2)])
def test_items_are_outlined(compare, scene, count):
    result = compare(*pair_bytes(scene))
    assert (verdict_name(result.verdict), len(result.items)) == ("items", count)
    assert iou(items_mask(result) > 0, true_mask(scene)) > 0.75
    assert result.model.startswith("default@")


def test_sun_and_street_are_not_items(compare):
    assert verdict_name(compare(*pair_bytes("sun-moved")).verdict) == "clear"


def test_a_covered_lens_is_inconclusive(compare):
    assert reason_name(compare(*pair_bytes("covered-lens")).reason) == "lens_covered"


def test_a_thing_taken_away_is_reported_apart(compare):
    result = compare(*reversed(pair_bytes("bag")))
    assert verdict_name(result.verdict) == "clear"
    assert box_of(result.removed[0]).iou(bounds(true_mask("bag"))) > 0.7


def sideways():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return saved(np.rot90(pixels()), exif=exif.tobytes())


@pytest.mark.parametrize(
    ("after", "size"),
    [
        (sideways, Size(960, 720)),
        (lambda: saved(pixels(), "HEIF"), Size(960, 720)),
        (lambda: saved(Image.fromarray(pixels()).convert("L"), "PNG"), Size(960, 720)),
        (lambda: saved(cv2.resize(pixels(), (4000, 3000))), Size(4000, 3000)),
        (lambda: saved(cv2.resize(pixels(), (480, 360), interpolation=3)), Size(480, 360)),
    ],
    ids=["sideways", "heic", "grey", "12 megapixels", "small"],
)
def test_the_item_is_placed_in_the_upright_after_photo(compare, after, size):
    result = compare(photo_bytes("phone", "before"), after())
    (item,) = result.items
    assert (result.width, result.height) == size
    assert box_of(item).iou(bounds(true_mask("phone")).rescaled(Size(960, 720), size)) > 0.7


def test_an_item_s_picture_shows_the_item(compare):
    before, after = pair_bytes("bag")
    (item,) = compare(before, after).items
    picture = decode(item_picture(after, item))
    window = box_of(item).window(Size(960, 720), 1.3, 0)
    assert np.abs(picture.astype(int) - decode(after)[window.slices]).mean() < 4

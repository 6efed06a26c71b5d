import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from leftbehind.vision.photos import (
    MAX_PHOTO_BYTES,
    PhotoError,
    PhotoTooLargeError,
    check_photo,
    decode,
    decode_at_least,
    shrink,
)
from tests.support.cabins import pixels, saved

PICTURE = shrink(pixels(), 320)
IMAGE = Image.fromarray(PICTURE)
GREY = np.asarray(IMAGE.convert("L"))
JPEG = saved(PICTURE)
FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"]
# How a camera stores an upright picture under each EXIF orientation.
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def distance(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def sixteen_bit(picture, suffix):
    return cv2.imencode(suffix, picture.astype(np.uint16) * 257)[1].tobytes()


def png_claiming(width, height):
    png = saved(PICTURE, "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


COLOUR_FILES = {
    **{kind: lambda kind=kind: saved(PICTURE, kind) for kind in FORMATS},
    "progressive": lambda: saved(PICTURE, progressive=True),
    "cmyk jpeg": lambda: saved(IMAGE.convert("CMYK")),
    "cmyk tiff": lambda: saved(IMAGE.convert("CMYK"), "TIFF"),
    "alpha": lambda: saved(IMAGE.convert("RGBA"), "PNG"),
    "palette": lambda: saved(IMAGE.quantize(), "PNG"),
    "16-bit png": lambda: sixteen_bit(PICTURE[..., ::-1], ".png"),
    "16-bit tiff": lambda: sixteen_bit(PICTURE[..., ::-1], ".tiff"),
    "line break at the start": lambda: b"\r\n" + JPEG,
    "bytes at the end": lambda: JPEG + b"\0\0camera trailer",
    "bytes between markers": lambda: JPEG.replace(b"\xff\xdb", b"\0\1\2\xff\xdb", 1),
    "bytes before the end marker": lambda: JPEG[:-2] + b"\0\0\0\0\xff\xd9",
    "two pictures in one": lambda: saved(PICTURE, "MPO", save_all=True, append_images=[IMAGE]),
    "broken exif": lambda: saved(PICTURE, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fjunk"),
}
GREY_FILES = {
    "jpeg": lambda: saved(GREY),
    "alpha": lambda: saved(IMAGE.convert("LA"), "PNG"),
    "16-bit png": lambda: sixteen_bit(GREY, ".png"),
    "16-bit tiff": lambda: sixteen_bit(GREY, ".tiff"),
}


@pytest.mark.parametrize("name", COLOUR_FILES)
def test_colour_files_give_the_same_pixels(name):
    assert distance(decode(COLOUR_FILES[name]()), PICTURE) < 3


@pytest.mark.parametrize("name", GREY_FILES)
def test_grey_files_give_the_same_pixels(name):
    assert distance(decode(GREY_FILES[name]()), np.dstack([GREY] * 3)) < 3


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("orientation", STORED_AS)
def test_a_photo_is_turned_upright(kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(IMAGE.transpose(STORED_AS[orientation]), kind, exif=exif.tobytes())
    assert distance(decode(data), PICTURE) < 3
    assert decode_at_least(data, 80).full_size == (320, 240)


def test_a_large_jpeg_is_decoded_straight_to_a_small_size():
    decoded = decode_at_least(saved(cv2.resize(PICTURE, (4000, 3000))), 480)
    assert decoded.pixels.shape == (375, 500, 3)
    assert decoded.full_size == (4000, 3000)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_short_is_refused(kind):
    data = saved(PICTURE, kind)
    with pytest.raises(PhotoError, match="cut short"):
        decode(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("long_side", [None, 80])
@pytest.mark.parametrize("kept", [0.3, 0.85])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_that_is_cut_short_and_closed_is_refused(mode, long_side, kept):
    data = saved(IMAGE.convert(mode))
    with pytest.raises(PhotoError, match="cut short"):
        decode(data[: int(len(data) * kept)] + b"\xff\xd9", long_side)


def test_a_plain_grey_photo_is_not_taken_for_a_damaged_one():
    assert (decode(saved(np.full((64, 64, 3), 128, np.uint8))) == 128).all()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>502 Bad Gateway</html>", "not a JPEG"),
        (saved(PICTURE, "GIF"), "not a JPEG"),
        (saved(PICTURE[:8]), "under 32 pixels"),
    ],
    ids=["empty", "text", "gif", "sliver"],
)
def test_the_door_names_the_cause(data, cause):
    with pytest.raises(PhotoError, match=cause):
        check_photo(data)


@pytest.mark.parametrize("side", [8001, 12_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(PhotoTooLargeError, match="64 megapixels"):
        check_photo(png_claiming(side, side))


def test_the_limits_are_inclusive():
    check_photo(png_claiming(8000, 8000))
    check_photo(JPEG.ljust(MAX_PHOTO_BYTES, b"\0"))
    with pytest.raises(PhotoTooLargeError, match="32 MB"):
        check_photo(JPEG.ljust(MAX_PHOTO_BYTES + 1, b"\0"))


SMALL_FILES = [saved(shrink(PICTURE, 64), kind) for kind in FORMATS]


@settings(max_examples=300)
@given(st.sampled_from(SMALL_FILES), st.integers(0, 500), st.binary(min_size=1, max_size=4))
def test_damage_gives_pixels_or_a_photo_error(data, at, junk):
    try:
        picture = decode(data[:at] + junk + data[at + len(junk) :], 64)
    except PhotoError:
        return
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)

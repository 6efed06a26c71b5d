"""Turns the bytes of a photo into upright RGB pixels, or says what is wrong with them."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from leftbehind.vision.types import Picture, Plane, Size

MAX_PHOTO_BYTES = 32 * 1024 * 1024
# Two photos and their analysis.
MAX_PAIR_MESSAGE_BYTES = 2 * MAX_PHOTO_BYTES + 2**22
MAX_PHOTO_PIXELS = 64_000_000
MIN_PHOTO_SIDE = 32
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "TIFF")
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)
TOO_MANY_PIXELS = f"is over the limit of {MAX_PHOTO_PIXELS // 1_000_000} megapixels"

register_heif_opener(thumbnails=False)
# Pillow copies pixels out in blocks of this size, and then joins them if there are several.
ImageFile.MAXBLOCK = 2**22
# Pillow warns of sizes and damage that this module turns into errors of its own.
warnings.filterwarnings("ignore", module=r"PIL\.")


class PhotoError(ValueError):
    """The bytes are not a whole photo."""


class PhotoTooLargeError(PhotoError):
    """The photo is past a limit, and was not decoded."""


@dataclass(frozen=True)
class Decoded:
    pixels: Picture
    full_size: Size


def check_photo(data: bytes) -> None:
    """Refuses what the header alone shows to be unusable."""
    with _opened(data):
        pass


def plain_jpeg_size(data: bytes) -> Size | None:
    """The size of a colour JPEG that is stored upright and whole, which any decoder reads alike."""
    with suppress(PhotoError), _opened(data) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
        is_whole = data.startswith(b"\xff\xd8") and data.endswith(b"\xff\xd9")
        if (image.format, image.mode) == ("JPEG", "RGB") and is_upright and is_whole:
            return Size(*image.size)
    return None


def upright_size(data: bytes) -> Size:
    with _opened(data) as image:
        return _upright(Size(*image.size), image)


def file_suffix(data: bytes) -> str:
    with _opened(data) as image:
        name = str(image.format).lower()
    return {"jpeg": "jpg", "mpo": "jpg", "heif": "heic"}.get(name, name)


def decode(data: bytes, long_side: int | None = None) -> Picture:
    """The upright photo, shrunk to `long_side` if it is larger."""
    pixels = decode_at_least(data, long_side).pixels
    return pixels if long_side is None else shrink(pixels, long_side)


def decode_at_least(data: bytes, long_side: int | None) -> Decoded:
    """The upright photo at the cheapest size that its format offers from `long_side` up."""
    with _opened(data) as image:
        size = Size(*image.size)
        if long_side is not None:
            image.draft("RGB", size.fitted(long_side))
        image.load()
        size = _upright(size, image)
        if image.format in ("JPEG", "MPO") and _ends_in_filler(image):
            raise PhotoError("the photo is cut short: its last part is blank grey")
        ImageOps.exif_transpose(image, in_place=True)
        return Decoded(_rgb(image), size)


def resize(pixels: Picture, size: Size) -> Picture:
    if Size.of(pixels) == size:
        return pixels
    # Area averaging is fast only by whole factors, and below a factor of two linear is as good.
    while pixels.shape[1] >= 2 * size.width and pixels.shape[0] >= 2 * size.height:
        half = (pixels.shape[1] // 2, pixels.shape[0] // 2)
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def shrink(pixels: Picture, long_side: int) -> Picture:
    return resize(pixels, Size.of(pixels).fitted(long_side))


def blend(under: Picture, over: Picture, cover: Plane) -> Picture:
    """Lays one picture over another, as far as `cover` (0 to 1) says."""
    return cv2.blendLinear(over, under, cover, 1 - cover)


def encode_jpeg(pixels: Picture, quality: int = 88) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    if not data:
        raise PhotoError("the file is empty")
    if len(data) > MAX_PHOTO_BYTES:
        raise PhotoTooLargeError(f"the file is over the limit of {MAX_PHOTO_BYTES >> 20} MB")
    try:
        # A frame cut out of a camera's multipart stream often keeps the line break before it.
        with Image.open(io.BytesIO(data.lstrip()), formats=FORMATS) as image:
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise PhotoTooLargeError(f"the photo {TOO_MANY_PIXELS}")
            if min(image.size) < MIN_PHOTO_SIDE:
                raise PhotoError(f"the photo has a side of under {MIN_PHOTO_SIDE} pixels")
            yield image
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise PhotoTooLargeError(f"the photo {TOO_MANY_PIXELS}") from None
    except UnidentifiedImageError:
        raise PhotoError(
            "the file is not a JPEG, PNG, WebP, HEIC or TIFF image, or is cut short"
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        raise PhotoError(f"the photo is cut short or damaged ({str(error).strip()})") from error


def _upright(stored: Size, image: Image.Image) -> Size:
    is_sideways = image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS
    return Size(*stored[::-1]) if is_sideways else stored


def _ends_in_filler(image: Image.Image) -> bool:
    """A JPEG that is cut short but properly closed decodes without error, padded with mid-grey."""

    def is_filler(row: int) -> bool:
        # CMYK is stored inverted, which makes its filler 127.
        levels = np.asarray(image.crop((0, row, image.width, row + 1)))
        return bool(levels.min() >= 127 and levels.max() <= 128)

    return is_filler(image.height - 1) and not is_filler(0)


def _rgb(image: Image.Image) -> Picture:
    if image.mode.startswith("I"):
        # Pillow clips 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))

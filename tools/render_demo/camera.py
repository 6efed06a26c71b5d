"""Turn linear light into the JPEG that a small camera would save."""

import io

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from .materials import Array

EXPOSURE = 1.45
MAX_BYTES = 128_000


def _blur(image: Array, sigma: float) -> Array:
    return np.asarray(gaussian_filter(image, (sigma, sigma, 0)))


def photograph(light: Array, seed: int) -> bytes:
    """Add glare, vignetting, sensor noise, a tone curve and sharpening, and compress."""
    height, width, _ = light.shape
    y, x = np.ogrid[-0.6 : 0.6 : height * 1j, -0.8 : 0.8 : width * 1j]
    light = (
        0.965 * _blur(light, 0.5)
        + 0.027 * _blur(light, width / 200)
        + 0.008 * _blur(light, width / 25)
    )
    light *= EXPOSURE * (1 - 0.28 * (x**2 + y**2))[..., None]
    rng = np.random.default_rng(seed)
    grain = rng.standard_normal((height, width, 1)) + 0.5 * rng.standard_normal(light.shape)
    light = np.maximum(light + grain * np.sqrt(4e-5 * light + 3e-7), 0) ** 1.15
    tones = (light / (light + 0.62)) ** (1 / 2.2) * 1.07 - 0.012
    tones += 0.55 * (tones - _blur(tones, 1.1))
    image = Image.fromarray(np.round(np.clip(tones, 0, 1) * 255).astype(np.uint8))
    for quality in range(86, 40, -2):
        jpeg = io.BytesIO()
        image.save(jpeg, "JPEG", quality=quality, optimize=True)
        if jpeg.tell() <= MAX_BYTES:
            return jpeg.getvalue()
    raise ValueError(f"The picture does not fit in {MAX_BYTES} bytes; lower its width.")

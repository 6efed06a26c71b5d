import numpy as np

from leftbehind.demo.show import PICTURES
from leftbehind.vision.photos import encode_jpeg


def noise_photo(seed: int) -> bytes:
    """A small JPEG, for tests in which nothing looks at the pixels."""
    return encode_jpeg(np.random.default_rng(seed).integers(0, 256, (96, 128, 3), np.uint8))


def scene(name: str) -> tuple[bytes, bytes]:
    folder = PICTURES / name
    return (folder / "before.jpg").read_bytes(), (folder / "after.jpg").read_bytes()

"""Build the rear bench: cushion, backrest, headrests, belts and buckles."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .materials import PLASTIC, STEEL, Array, Material, cloth, noise, ridge, step, tint
from .meshes import Mesh, move, pad, spline, tube

GREY = (0.066, 0.066, 0.07)
BACKREST_AT, BACKREST_TURN = (0, 0.555, 0.625), (68, 0, 0)


@dataclass(frozen=True)
class Upholstery:
    """The cut of a three-seat cover: two woven inserts between plain bolsters."""

    cross_seams: tuple[float, float]
    rim: float
    taper: float
    split: bool
    seed: int

    def insert(self, u: Array, v: Array) -> Array:
        """Return the distance to the inserts' side seams (negative inside)."""
        return np.asarray(np.abs(np.abs(u) - 0.385) - 0.145 + self.taper * v + 0.22 * v**2)

    def seams(self, u: Array, v: Array) -> Array:
        """Return the distance to the nearest sunken seam."""
        insert = self.insert(u, v)
        bowed = v - 0.45 * (np.abs(u) - 0.385) ** 2
        cross = [np.hypot(bowed - at, np.maximum(insert, 0) * 3) for at in self.cross_seams]
        return np.asarray(np.min([np.abs(insert), np.abs(np.abs(u) - 0.135), *cross], axis=0))

    def relief(self, u: Array, v: Array) -> Array:
        """Return the foam's shape, with puckers along the seams."""
        insert, seams = self.insert(u, v), self.seams(u, v)
        bolster = step(insert - 0.03, 0.04) * (0.018 + 0.03 * step(np.abs(u) - 0.45, 0.08))
        shape = bolster * (0.3 + 0.7 * ridge(v + 0.05, 0.3)) - 0.011 * np.exp(-seams / 0.015)
        shape += 0.014 * ridge(v + 0.16, 0.13)
        shape += 0.0008 * noise(u, (1.6, 9), self.seed) * ridge(insert, 0.04)
        shape += 0.0013 * noise(u, (8, 16), self.seed + 1)
        if self.split:
            shape -= 0.035 * ridge(u + 0.135, 0.007)
        return np.asarray(shape)

    def fabric(self, u: Array, v: Array) -> Material:
        """Return the cloth, with its weave, wear and stitches."""
        inside = step(-self.insert(u, v), 0.001)
        weave = np.sin(u * 620 + 0.3 * noise(u, 9, 1)) * np.sin(v * 620 + 0.3 * noise(u, 9, 2))
        shade = 0.8 + inside * (0.42 + 0.42 * weave + 0.09 * noise(u, (0.6, 4), 3))
        shade *= 1 + 0.14 * noise(u, 0.6, self.seed) + 0.02 * noise(u, 7) + 0.04 * noise(u, 40, 4)
        seams = np.minimum(self.seams(u, v), np.abs(np.abs(v) - self.rim))
        shade *= 1 - 0.7 * ridge(seams, 0.002)
        shade += 1.1 * ridge(seams - 0.007, 0.0009) * step(np.sin((u + v) * 800) + 0.5, 0.2)
        shade += 1.5 * (noise(u, 0.9, self.seed + 5) > 4.2)
        return cloth(tint(shade, GREY))


@cache
def cushion() -> Mesh:
    """Return the part that passengers sit on, and leave things on."""
    cover = Upholstery((-0.14, 0.07), rim=0.275, taper=0.07, split=False, seed=10)
    foam = pad((1.32, 0.58, 0.2), 0.06, cover.fabric, corner=0.11, relief=cover.relief, cells=480)
    return foam.moved((0, 0.28, 0.315), (-6, 0, 0))


def _headrest(width: float, height: float) -> list[Mesh]:
    def seam(u: Array, v: Array) -> Array:
        return np.abs(u) - width / 2 + 0.03 + 0.1 * v

    def fabric(u: Array, v: Array) -> Material:
        shade = 0.85 + 0.1 * noise(u, 2.2) + 0.03 * noise(u, 60) - 0.5 * ridge(seam(u, v), 0.002)
        return cloth(tint(shade + 0.7 * ridge(seam(u, v) + 0.006, 0.0008), GREY))

    def relief(u: Array, v: Array) -> Array:
        return 0.02 * ridge(np.hypot(u, v + 0.03), 0.11) - 0.003 * ridge(seam(u, v), 0.005)

    foam = pad((width, height, 0.1), 0.042, fabric, corner=0.055, relief=relief, cells=130)
    parts = [foam.moved((0, 0.028 + height / 2, 0.02), (8, 0, 0))]
    for x in (-width / 4, width / 4):
        parts.append(tube(spline([(x, -0.03, -0.04), (x, 0.07, -0.04)]), 0.006, STEEL))
        parts.append(pad((0.036, 0.036, 0.03), 0.008, PLASTIC).moved((x, 0.01, -0.04), (-90, 0, 0)))
    return parts


def _belt(top: float, bottom: float, lift: float) -> list[Mesh]:
    heights = [(0.32, -0.13), (0.347, -0.06), (0.315, 0.012), (0.2, lift - 0.008)]
    heights += [(0, lift), (-0.2, lift + 0.004), (-0.34, lift - 0.012)]
    knots = [(np.interp(y, (-0.34, 0.33), (bottom, top)), y, z) for y, z in heights]
    ribs = 1 + 0.2 * np.cos(np.arange(16) * np.pi)[None] + 0.08 * noise(np.ones((300, 16)), 0.6)
    webbing = Material(tint(ribs, (0.018, 0.018, 0.02)), roughness=0.55, specular=0.2)
    tongue = [
        pad((0.062, 0.03, 0.012), 0.005, PLASTIC),
        pad((0.025, 0.05, 0.003), 0.001, STEEL, corner=0.007).moved((0, -0.03, -0.001)),
        pad((0.011, 0.013, 0.002), 0.001, PLASTIC).moved((0, -0.04, 0)),
    ]
    strap = tube(spline(knots), 0.0012, webbing, half_width=0.023, across=(1, 0, 0))
    return [strap, *move(tongue, (knots[4][0], 0, lift + 0.01))]


def _buckle() -> list[Mesh]:
    red = Material((0.62, 0.02, 0.015), roughness=0.4)
    return [
        pad((0.048, 0.032, 0.1), 0.007, PLASTIC, corner=0.011),
        pad((0.036, 0.017, 0.014), 0.003, red).moved((0, -0.005, 0.003)),
    ]


def bench() -> list[Mesh]:
    """Return the whole bench, in its place."""
    cover = Upholstery((-0.1, 0.15), rim=0.3, taper=-0.04, split=True, seed=20)
    back = [
        pad((1.34, 0.66, 0.16), 0.055, cover.fabric, corner=0.1, relief=cover.relief, cells=480)
    ]
    for x, width, height in ((-0.385, 0.25, 0.16), (0, 0.19, 0.105), (0.385, 0.25, 0.16)):
        back += move(_headrest(width, height), (x, 0.33, 0))
    back += _belt(-0.56, -0.6, 0.056) + _belt(0.56, 0.6, 0.056) + _belt(0.15, 0.1, 0.036)
    parts = [cushion(), *move(back, BACKREST_AT, BACKREST_TURN)]
    for x, heading in ((-0.185, -14), (-0.125, 9), (0.185, 16)):
        parts += move(_buckle(), (x, 0.365, 0.395), (38, 0, heading))
    return parts

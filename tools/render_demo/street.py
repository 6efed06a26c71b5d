"""Build the street that is seen through the windows."""

import numpy as np

from .materials import PLASTIC, Material, noise, tint
from .meshes import Mesh, grid, move, pad, spline, tube

GROUND = -0.3
GLASS = Material((0.05, 0.07, 0.09), roughness=0.2)


def _house(rng: np.random.Generator) -> list[Mesh]:
    walls = [(0.7, 0.62, 0.5), (0.5, 0.27, 0.19), (0.75, 0.74, 0.7), (0.5, 0.53, 0.56)]
    parts = [pad((4, 6, 5), 0.1, Material(walls[rng.integers(len(walls))])).moved((0, 0, 5))]
    for y in (-2, 0, 2):
        for z in (1.6, 3.8):
            window = pad((1.3, 1, 0.1), 0.02, GLASS, cells=12)
            parts += [window.moved((side * 2.05, y, z), (0, side * 90, 0)) for side in (-1, 1)]
    return parts


def _bush(rng: np.random.Generator) -> Mesh:
    seed = int(rng.integers(1000))
    leaves = Material(tint(np.exp(0.9 * noise(np.ones((200, 200)), 0.8, seed)), (0.04, 0.07, 0.02)))
    return pad((1.2, 1.9, 1.3), 0.55, leaves, relief=lambda u, _: 0.07 * noise(u, 1, seed))


def _car(rng: np.random.Generator) -> list[Mesh]:
    paints = [(0.7, 0.7, 0.72), (0.05, 0.1, 0.22), (0.3, 0.32, 0.34), (0.3, 0.04, 0.04)]
    paint = Material(paints[rng.integers(len(paints))], roughness=0.25, specular=0.6)
    wheel = pad((0.64, 0.64, 0.2), 0.05, PLASTIC, corner=0.31, cells=30)
    return [
        pad((1.75, 4.2, 0.7), 0.2, paint, corner=0.45).moved((0, 0, 0.92)),
        pad((1.5, 2.3, 0.8), 0.3, GLASS, corner=0.4).moved((0, 0.2, 1.4)),
        pad((1.25, 1.9, 0.12), 0.055, paint, corner=0.3).moved((0, 0.2, 1.44)),
        *(wheel.moved((s * 0.9, y, 0.32), (0, s * 90, 0)) for s in (-1, 1) for y in (-1.3, 1.3)),
    ]


def street(seed: int) -> list[Mesh]:
    """Return a road with pavements, houses, bushes and parked cars; each seed is another stop."""
    rng = np.random.default_rng(seed)
    x, y = grid((-20, 20), (-10, 70), 0.05)
    joints = (np.mod(x, 0.8) < 0.05) | (np.mod(y, 0.8) < 0.05)
    shade = np.where(np.abs(x + 1.4) > 3.6, 0.24 - 0.1 * joints, 0.11)
    shade += 0.4 * ((np.abs(x + 1.6) < 0.08) & (np.mod(y + seed, 4) < 2))
    shade *= 1 + 0.05 * noise(x, 6, seed)
    road = Material(tint(shade, (1, 0.98, 0.95)), roughness=0.9)
    parts = [Mesh(np.dstack([x, y, 0 * x])[::100, ::100], road)]
    for along in np.arange(-1, 50, 6.2):
        for house_x, kerb_x in ((-11, -5.6), (9, 3)):
            parts += move(_house(rng), (house_x, along + seed % 3, 0))
            parts.append(_bush(rng).moved((kerb_x * 1.3, along + rng.uniform(3, 7), 1.1)))
            post = spline([(0, 0, 0), (0, 0, 0.9)], 4) + np.array([kerb_x, along + seed % 5, 0])
            parts.append(tube(post, 0.05, PLASTIC, across=(1, 0, 0)))
    for across in np.arange(-14, 15, 6.1):
        parts += move(_house(rng), (across, 38, 0), (0, 0, 90))
    for at in ((-3.9, rng.uniform(9, 12), 0), (0.3, rng.uniform(9, 15), 0), (-3.8, 18, 0)):
        parts += move(_car(rng), at)
    return move(parts, (0, 0, GROUND))

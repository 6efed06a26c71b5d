"""Build the things that passengers leave behind, each lying on z = 0."""

from dataclasses import replace

import numpy as np

from .materials import (
    BRASS,
    PLASTIC,
    STEEL,
    Array,
    Colour,
    Material,
    box_distance,
    cloth,
    noise,
    ridge,
    step,
    tint,
)
from .meshes import Mesh, grid, move, outline, pad, spline, tube


def _lock_screen(u: Array, v: Array) -> Material:
    wave = v + 0.5 * u + 0.012 * np.sin(u * 70)
    image = tint(step(wave, 0.04), (0.03, 0.16, 0.55))
    image += tint(step(-wave - 0.01, 0.012), (0.3, 0.08, 0.3))
    image += tint(ridge(wave, 0.012), (0.05, 0.25, 0.3))
    for x in (-0.017, -0.007, 0.007, 0.017):
        image[np.abs(box_distance(u - x, v - 0.043, 0.003, 0.007, 0.003)) < 0.0008] = 0.9
    image[box_distance(u, v + 0.035, 0.028, 0.007, 0.004) < 0] = 0.55
    image[box_distance(u, v - 0.068, 0.009, 0.0025, 0.0025) < 0] = 0.003
    image[box_distance(u, v, 0.0335, 0.0745, 0.008) > 0] = 0.003
    return Material(image, roughness=0.08, specular=0.6)


def phone() -> list[Mesh]:
    """Return a smartphone in a case, face up, showing its lock screen."""
    case = Material((0.025, 0.027, 0.035), roughness=0.35)
    glass = pad((0.074, 0.156, 0.002), 0.001, _lock_screen, corner=0.011, cells=180)
    return [
        pad((0.08, 0.162, 0.01), 0.004, case, corner=0.014, cells=140).moved((0, 0, 0.01)),
        glass.moved((0, 0, 0.0108)),
        tube(outline(0.0378, 0.0788, 0.012), 0.0009, STEEL).moved((0, 0, 0.0102)),
        pad((0.003, 0.022, 0.003), 0.001, STEEL).moved((0.04, 0.03, 0.007)),
    ]


def _leather(u: Array, seam: Array, colour: Colour) -> Material:
    shade = 1 + 0.08 * noise(u, 2.5) + 0.08 * noise(u, 55) - 0.35 * ridge(seam - 0.006, 0.007)
    image = tint(shade, colour) + tint(ridge(seam, 0.0007), (0.3, 0.22, 0.12))
    return Material(image, roughness=0.4, specular=0.45)


def handbag() -> list[Mesh]:
    """Return a soft leather handbag that stands with its flap towards -y."""
    colour = (0.15, 0.045, 0.018)
    strap = Material((0.07, 0.022, 0.01), roughness=0.42)

    def slump(part: Mesh) -> Mesh:
        x, y, z = np.moveaxis(part.moved((0, -0.06, 0.11), (90, 0, 0)).points, -1, 0)
        fold = 0.004 * np.sin(x * 38 + z * 22) + 0.003 * np.sin(x * 21 - z * 45)
        y = y * (1.1 - 2.3 * z) * (1.15 - 12 * x**2) + fold + 0.22 * z
        return replace(part, points=np.dstack([x * (1.05 - 0.7 * z), y, z * (0.95 + 2.5 * x**2)]))

    def hide(u: Array, v: Array) -> Material:
        return _leather(u, box_distance(u, v, 0.14, 0.09, 0.025), colour)

    def flap(u: Array, v: Array) -> Material:
        return _leather(u, box_distance(u, v, 0.127, 0.048, 0.03), colour)

    body = pad((0.32, 0.22, 0.12), 0.03, hide, relief=lambda u, _: 0.001 * noise(u, 4), cells=140)
    parts = [
        body,
        pad((0.27, 0.112, 0.008), 0.003, flap, corner=0.036, cells=130).moved((0, 0.035, 0.009)),
        pad((0.036, 0.028, 0.008), 0.003, BRASS).moved((0, -0.015, 0.016)),
        tube(outline(0.154, 0.104, 0.03), 0.003, strap).moved((0, 0, -0.011)),
        tube(spline([(-0.14, 0.11, -0.06), (0.14, 0.11, -0.06)]), 0.004, BRASS),
    ]
    for z, droop in ((0.014, 0.09), (-0.12, 0.0)):
        half = [(0.075, 0.075, z), (0.07, 0.14, z + droop / 3), (0.04, 0.2 - droop / 3, z + droop)]
        parts.append(tube(spline(half + [(-a, b, c) for a, b, c in half[::-1]]), 0.0065, strap))
        for x in (-0.075, 0.075):
            parts.append(tube(outline(0.012, 0.012, 0.011), 0.0025, BRASS).moved((x, 0.068, z)))
    return [slump(part) for part in parts]


def wallet() -> list[Mesh]:
    """Return a folded leather wallet with a card sticking out."""

    def hide(u: Array, v: Array) -> Material:
        return _leather(u, box_distance(u, v, 0.051, 0.04, 0.005), (0.11, 0.038, 0.015))

    def bulge(u: Array, v: Array) -> Array:
        return 0.004 * ridge(np.hypot(u, v), 0.045)

    leaf = pad((0.115, 0.093, 0.009), 0.004, hide, corner=0.009, relief=bulge, cells=100)
    card = pad((0.085, 0.054, 0.002), 0.0008, Material((0.6, 0.65, 0.68)), corner=0.004)
    return [
        leaf.moved((0, 0, 0.009)),
        leaf.moved((0, 0.002, 0.02), (-4, 0, 0)),
        card.moved((0.004, -0.028, 0.0135), (0, 0, 5)),
    ]


def _key(metal: Material) -> list[Mesh]:
    x, y = grid((0, 0.066), (-0.014, 0.014), 0.0004)
    bow = (np.hypot(x - 0.013, y) < 0.013) & (np.hypot(x - 0.006, y) > 0.003)
    blade = (x > 0.02) & (y > -0.0045) & (y < 0.0035 + 0.0015 * np.sin(x * 900))
    height = -0.0006 * ridge(y + 0.001, 0.001) * (x > 0.026)
    return [Mesh(np.dstack([x + 0.009, y, height]), metal, holes=~(bow | blade))]


def keys() -> list[Mesh]:
    """Return a ring with three door keys, a car's remote and a tag."""
    parts = [tube(outline(0.016, 0.016, 0.0159), 0.0014, STEEL).moved((0, 0, 0.006))]
    for index, (metal, heading) in enumerate(((STEEL, -75), (BRASS, -32), (STEEL, 12))):
        parts += move(_key(metal), (0, 0, 0.003 + 0.002 * index), (4, 0, heading))
    remote = [pad((0.06, 0.034, 0.013), 0.005, PLASTIC, corner=0.012).moved((0.046, 0, 0.013))]
    for x in (0.038, 0.056):
        remote.append(pad((0.011, 0.017, 0.003), 0.001, STEEL).moved((x, 0, 0.014)))
    tag = pad((0.065, 0.022, 0.004), 0.0015, cloth((0.5, 0.03, 0.03)), corner=0.007)
    parts += move(remote, (0, 0, 0), (0, 0, 195))
    return parts + move([tag.moved((0.046, 0, 0.006))], (0, 0, 0), (0, 0, 115))


def scarf() -> list[Mesh]:
    """Return folds of cloth in the plane z = 0, to hang before a lens; one corner stays open."""
    x, y = grid((-0.07, 0.07), (-0.06, 0.06), 0.001)
    folds = np.sin(x * 150 + y * 60 + 0.6 * noise(x, 14))
    wool = cloth(tint(1 + 0.35 * folds + 0.1 * noise(x, 2), (0.012, 0.014, 0.028)))
    return [Mesh(np.dstack([x, y, 0.003 * folds]), wool, holes=x + 1.2 * y > 0.054)]

"""Build the car round the bench: doors, pillars, windows, roof, shelf and floor."""

from dataclasses import replace

import numpy as np

from .materials import (
    PLASTIC,
    STEEL,
    Array,
    Material,
    box_distance,
    cloth,
    noise,
    ridge,
    step,
    tint,
)
from .meshes import Mesh, grid, move, outline, pad, spline, tube

LINING = (0.46, 0.44, 0.4)
TRIM = Material((0.03, 0.03, 0.032), roughness=0.45, specular=0.4)
SIDE_WINDOW = (0.43, 0.175, 0.06)
SIDE_WINDOW_Y, SIDE_WINDOW_Z, RAKE = 0.13, 0.965, 0.55
REAR_WINDOW = (0.53, 0.135, 0.08)
REAR_WINDOW_Z = 1.09


def _side_x(z: Array) -> Array:
    return np.asarray(0.73 - 0.55 * np.maximum(z - 0.7, 0) ** 2 - 0.1 * np.maximum(z - 0.78, 0))


def _door_gap(y: Array, z: Array) -> Array:
    return box_distance(y - 0.06 - 0.3 * (z - 0.6), z - 0.7, 0.47, 0.6, 0.12)


def _door_insert(y: Array, z: Array) -> Array:
    return box_distance(y - 0.08 - 0.5 * (z - 0.6), z - 0.6 - 0.05 * y, 0.36, 0.075, 0.06)


def _side() -> list[Mesh]:
    spans = (-0.75, 1.3), (-0.05, 1.3)
    y, z = grid(*spans, 0.002)
    upper, insert = step(z - 0.79, 0.002), step(-_door_insert(y, z), 0.002)
    shade = (
        0.075 + 0.925 * upper + 0.004 * noise(y, 0.6) + insert * (0.08 + 0.02 * noise(y, 0.4, 1))
    )
    speaker = step(0.075 - np.hypot(y + 0.08, z - 0.27), 0.002)
    shade *= (1 - 0.85 * ridge(_door_gap(y, z), 0.004)) * (1 - 0.6 * speaker)
    panel = Material(tint(shade, (0.44, 0.43, 0.42)), roughness=0.52, specular=0.35)

    y, z = grid(*spans, 0.006)
    inward = 0.03 * ridge(z - 0.735, 0.05) - 0.014 * step(-_door_insert(y, z), 0.008)
    inward += 0.04 * step(_door_gap(y, z), 0.03) - 0.012 * ridge(_door_gap(y, z), 0.008)
    above = z - SIDE_WINDOW_Z
    window = box_distance(y - SIDE_WINDOW_Y + RAKE * above, above, *SIDE_WINDOW)
    inward *= step(window - 0.025, 0.015)
    wall = Mesh(np.dstack([_side_x(z) - inward, y, z]), panel, holes=window < 0)

    u, v, _ = outline(*SIDE_WINDOW).T
    seal = np.c_[_side_x(v + SIDE_WINDOW_Z), u + SIDE_WINDOW_Y - RAKE * v, v + SIDE_WINDOW_Z]
    heights = np.linspace(0.79, 1.14, 12)
    divider = np.c_[_side_x(heights), 0.36 - 0.2 * (heights - 0.79), heights]
    armrest = [
        pad((0.11, 0.46, 0.06), 0.022, TRIM, corner=0.05, cells=100),
        pad((0.044, 0.09, 0.006), 0.002, STEEL, corner=0.012).moved((-0.012, -0.08, 0.002)),
        pad((0.038, 0.083, 0.006), 0.002, PLASTIC, corner=0.01).moved((-0.012, -0.08, 0.003)),
        pad((0.02, 0.03, 0.012), 0.004, TRIM).moved((-0.012, -0.08, 0.011)),
    ]
    recess = pad((0.055, 0.15, 0.02), 0.004, PLASTIC, corner=0.025)
    handle = spline([(0.705, -0.03, 0.68), (0.688, 0.01, 0.68), (0.693, 0.09, 0.683)])
    return [
        wall,
        tube(seal, 0.015, PLASTIC, across=(1, 0, 0)),
        tube(divider, 0.011, PLASTIC, across=(1, 0, 0)),
        *move(armrest, (0.71, 0.1, 0.535), (3, 0, 0)),
        recess.moved((0.703, 0.03, 0.675), (0, -90, 0)),
        tube(handle, 0.005, STEEL, half_width=0.01),
    ]


def _rear() -> list[Mesh]:
    def bend(x: Array, z: Array) -> Array:
        return np.stack([x, 1.2 - 0.9 * (z - 0.93) - 0.45 * x**2, z], -1)

    x, z = grid((-0.75, 0.75), (0.85, 1.3), 0.006)
    window = box_distance(x, z - REAR_WINDOW_Z, *REAR_WINDOW)
    u, v, _ = outline(*REAR_WINDOW).T
    parts = [
        Mesh(bend(x, z), cloth(LINING), holes=window < 0),
        tube(bend(u, v + REAR_WINDOW_Z), 0.016, PLASTIC, across=(0, 1, 0)),
        pad((1.46, 0.6, 0.04), 0.01, _felt).moved((0, 1.02, 0.9)),
        pad((1.46, 0.1, 0.9), 0.01, PLASTIC).moved((0, 0.83, 0.87)),
    ]
    across = np.linspace(-0.5, 0.5, 30)
    heater = Material((0.2, 0.1, 0.05))
    for height in np.arange(0.99, 1.2, 0.03):
        parts.append(tube(bend(across, np.full(30, height)), 0.0005, heater))
    return parts


def _felt(u: Array, _v: Array) -> Material:
    return cloth(tint(1 + 0.2 * noise(u, 0.4) + 0.08 * noise(u, 20), (0.028, 0.028, 0.03)))


def _floor() -> list[Mesh]:
    x, y = grid((-0.75, 0.75), (-1.3, 0.9), 0.003)
    height = 0.085 * step(0.11 - np.abs(x), 0.035) + 0.17 * step(y - 0.09, 0.025)
    carpet = Mesh(np.dstack([x, y, height])[::4, ::4], _felt(x, y))
    mat = pad(
        (0.44, 0.5, 0.012),
        0.005,
        replace(TRIM, colour=(0.015, 0.015, 0.015)),
        corner=0.05,
        relief=lambda u, v: (
            0.003 * np.sin(u * 230) * step(-box_distance(u, v, 0.19, 0.22, 0), 0.005)
        ),
        cells=160,
    ).moved((0.42, -0.21, 0.014))
    return [carpet, mat, mat.mirrored()]


def body() -> list[Mesh]:
    """Return the shell; its front, behind the camera, is open above the front seats."""
    x, y = grid((-0.62, 0.62), (-0.7, 1), 0.1)
    roof = Mesh(np.dstack([x, y, np.full_like(x, 1.27)]), cloth(LINING))
    front_seat = pad((0.56, 0.14, 0.8), 0.06, cloth((0.06, 0.06, 0.06))).moved((0.36, -0.7, 0.9))
    side = [*_side(), front_seat]
    return [roof, *side, *(part.mirrored() for part in side), *_rear(), *_floor()]

"""Build meshes from grids of points: sheets, padded boxes, tubes and straps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from .materials import Array, Material

Field = Callable[[Array, Array], Array]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A grid of points (rows, columns, 3), with its material's image stretched across it."""

    points: Array
    material: Material
    holes: NDArray[np.bool_] | None = None

    def moved(self, to: ArrayLike = (0, 0, 0), turn: ArrayLike = (0, 0, 0)) -> "Mesh":
        """Turn about x, y and z in that order, then shift."""
        rotation = Rotation.from_euler("xyz", turn, degrees=True).as_matrix()
        return replace(self, points=self.points @ rotation.T + to)

    def mirrored(self) -> "Mesh":
        """Return the twin on the car's other side."""
        return replace(self, points=self.points * (-1, 1, 1))

    def faces(self) -> NDArray[np.int_]:
        """Return the corners of each triangle, as indices into the flattened points."""
        rows, columns, _ = self.points.shape
        index = np.arange(rows * columns).reshape(rows, columns)
        quads = np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], -1)
        faces = quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        return faces if self.holes is None else faces[~self.holes.ravel()[faces].any(axis=1)]


def move(parts: list[Mesh], to: ArrayLike, turn: ArrayLike = (0, 0, 0)) -> list[Mesh]:
    """Move several meshes as one."""
    return [part.moved(to, turn) for part in parts]


def unit(vectors: Array) -> Array:
    """Scale vectors to length 1."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20))


def grid(u: tuple[float, float], v: tuple[float, float], cell: float) -> tuple[Array, Array]:
    """Return the coordinates of a grid that spans the two ranges."""
    us, vs = np.meshgrid(*(np.linspace(a, b, round((b - a) / cell) + 1) for a, b in (u, v)))
    return us, vs


def pad(
    size: tuple[float, float, float],
    edge: float,
    material: Material | Callable[[Array, Array], Material],
    *,
    corner: float | None = None,
    relief: Field | None = None,
    cells: int = 60,
) -> Mesh:
    """Wrap a sheet over a rounded box whose top is at z = 0, as an upholsterer would.

    `relief` (how far the sheet bulges) and a callable `material` get coordinates on the flat
    sheet, measured from its centre.
    """
    width, length, height = size
    corner = corner or edge
    flat, arc, wall = corner - edge, edge * np.pi / 2, height - 2 * edge
    half = np.array([width, length]) / 2 - corner
    reach_u, reach_v = half + flat + 2 * arc + wall
    spans = (-reach_u, reach_u), (-reach_v, reach_v)
    sheet = np.stack(grid(*spans, 2 * max(reach_u, reach_v) / cells), -1)
    inner = np.clip(sheet, -half, half)
    outward, past = unit(sheet - inner), np.linalg.norm(sheet - inner, axis=-1)
    down = np.clip(past - flat - arc, 0, wall)
    angle = np.clip((past - flat - down) / edge, 0, np.pi)
    under = np.maximum(past - flat - 2 * arc - wall, 0)
    radius = edge + (relief(sheet[..., 0], sheet[..., 1]) if relief else 0)
    out = np.minimum(past, flat) + radius * np.sin(angle) - under
    points = np.dstack([inner + outward * out[..., None], radius * np.cos(angle) - edge - down])
    if callable(material):
        material = material(*grid(*spans, max(reach_u, reach_v) / 700))
    return Mesh(points, material)


def spline(knots: ArrayLike, count: int = 60) -> Array:
    """Return a smooth path through the knots."""
    through = np.asarray(knots, dtype=float)
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(through, axis=0), axis=1) ** 0.5)]
    return np.asarray(CubicSpline(along, through)(np.linspace(0, along[-1], count)))


def outline(half_u: float, half_v: float, radius: float) -> Array:
    """Return a closed path round a rounded rectangle in the plane z = 0."""
    angle = np.concatenate([np.linspace(q, q + 1, 14)[1:-1] for q in range(4)]) * np.pi / 2
    circle = np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1)
    knots = np.sign(circle) * (half_u - radius, half_v - radius, 0) + radius * circle
    knots = np.vstack([knots, knots[:1]])
    return np.vstack([*np.linspace(knots[:-1], knots[1:], 8, False, axis=1), knots[:1]])


def tube(
    path: Array,
    radius: float,
    material: Material,
    *,
    half_width: float | None = None,
    across: ArrayLike = (0.01, 0.02, 1),
) -> Mesh:
    """Sweep a circle along a path; `half_width` stretches it towards `across`, into a strap."""
    tangent = unit(np.gradient(path, axis=0))
    thin = unit(np.cross(tangent, np.asarray(across)))
    wide = np.cross(thin, tangent)
    angle = np.linspace(0, 2 * np.pi, 17)[:, None]
    ring = thin[:, None] * radius * np.sin(angle)
    ring = ring + wide[:, None] * (half_width or radius) * np.cos(angle)
    return Mesh(path[:, None] + ring, material)


def rest(parts: list[Mesh], on: Mesh, x: float, y: float, heading: float) -> list[Mesh]:
    """Lay a thing, built upwards from z = 0, on a surface, following the slope there."""
    points = on.points.reshape(-1, 3) - (x, y, 0)
    near = points[np.hypot(points[:, 0], points[:, 1]) < 0.07]
    plane = np.c_[near[:, :2], np.ones(len(near))]
    fit = np.linalg.lstsq(plane, near[:, 2])[0]
    height = fit[2] + np.max(near[:, 2] - plane @ fit)
    tilt = np.degrees(np.arctan([fit[1], -fit[0], 0]))
    return move(move(parts, (0, 0, 0), (0, 0, heading)), (x, y, height), tilt)

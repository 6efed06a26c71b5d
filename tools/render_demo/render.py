"""Trace the light in a scene with Mitsuba, and denoise the result."""

from dataclasses import dataclass, replace
from typing import Any

import mitsuba as mi
import numpy as np
import pyoidn
from numpy.typing import NDArray

from .materials import Array, Material
from .meshes import Mesh

mi.set_variant("llvm_ad_rgb")

CAMERA_AT, CAMERA_PITCH, FIELD_OF_VIEW = (0.025, -0.47, 1.13), 33.0, 88.0
SAMPLES_PER_PASS = 4


@dataclass(frozen=True)
class Sun:
    """Where the sun stands: its bearing from +x towards +y, and its elevation."""

    bearing: float
    elevation: float


def _rgb(*value: float) -> dict[str, Any]:
    return {"type": "rgb", "value": list(value)}


def _bsdf(material: Material) -> Any:
    if isinstance(material.colour, tuple):
        colour = _rgb(*material.colour)
    else:
        image = mi.Bitmap(material.colour.astype(np.float32))
        colour = {"type": "bitmap", "bitmap": image, "raw": True}
    surface = {"type": "principled", **vars(material), "base_color": colour}
    del surface["colour"]
    return mi.load_dict({"type": "twosided", "surface": surface})


def _shape(material: Material, meshes: list[Mesh]) -> Any:
    points, faces, uvs, count = [], [], [], 0
    for mesh in meshes:
        rows, columns, _ = mesh.points.shape
        points.append(mesh.points.ravel())
        faces.append(mesh.faces().ravel() + count)
        uvs.append(np.dstack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows))))
        count += rows * columns
    corners = np.concatenate(faces).astype(np.uint32)
    properties = mi.Properties()
    properties["bsdf"] = _bsdf(material)
    shape = mi.Mesh(
        "part",
        count,
        len(corners) // 3,
        properties,
        has_vertex_normals=True,
        has_vertex_texcoords=True,
    )
    parameters = mi.traverse(shape)
    parameters["vertex_positions"] = np.concatenate(points).astype(np.float32)
    parameters["vertex_texcoords"] = np.concatenate(uvs, axis=None).astype(np.float32)
    parameters["faces"] = corners
    parameters.update()
    return shape


def _scene(meshes: list[Mesh], width: int, lights: dict[str, Any], aperture: float = 0) -> Any:
    pitch = np.radians(CAMERA_PITCH)
    target = np.add(CAMERA_AT, (-0.02, np.cos(pitch), -np.sin(pitch))).tolist()
    sensor = {
        "type": "thinlens",
        "aperture_radius": max(aperture, 1e-6),
        "focus_distance": 1.1,
        "fov": FIELD_OF_VIEW,
        "near_clip": 0.002,
        "to_world": mi.ScalarTransform4f().look_at(CAMERA_AT, target, (0.018, 0, 1)),
        "sampler": {"type": "multijitter"},
        "film": {
            "type": "hdrfilm",
            "width": width,
            "height": width * 3 // 4,
            "rfilter": {"type": "box"},
        },
    }
    groups: dict[Material, list[Mesh]] = {}
    for mesh in meshes:
        groups.setdefault(mesh.material, []).append(mesh)
    shapes = {f"shape{i}": _shape(*group) for i, group in enumerate(groups.items())}
    return mi.load_dict({"type": "scene", "sensor": sensor, **shapes, **lights})


def _lights(sun: Sun) -> dict[str, Any]:
    bearing, elevation = np.radians([sun.bearing, sun.elevation])
    towards = np.array([np.cos(bearing), np.sin(bearing), np.tan(elevation)])
    # Daylight from the front of the car, as a panel: far less noisy than sky through a gap.
    front = mi.ScalarTransform4f().look_at((0, -0.62, 1.02), (0, 0.4, 0.6), (0, 0, 1))
    return {
        "sky": {"type": "constant", "radiance": _rgb(4.5, 4.8, 5.3)},
        "sun": {
            "type": "directional",
            "direction": (-towards).tolist(),
            "irradiance": _rgb(36, 33, 28),
        },
        "front": {
            "type": "rectangle",
            "to_world": front.scale((0.55, 0.18, 1)),
            "emitter": {"type": "area", "radiance": _rgb(3.0, 2.9, 2.8)},
        },
    }


def _average(scene: Any, integrator: dict[str, Any], samples: int) -> Array:
    tracer = mi.load_dict(integrator)
    passes = max(samples // SAMPLES_PER_PASS, 1)
    images = (
        mi.render(scene, integrator=tracer, spp=SAMPLES_PER_PASS, seed=mi.UInt32(n))
        for n in range(passes)
    )
    return np.asarray(sum(np.array(image) for image in images) / passes, dtype=np.float32)


def radiance(meshes: list[Mesh], sun: Sun, width: int, samples: int, aperture: float) -> Array:
    """Return the linear light that reaches each pixel."""
    scene = _scene(meshes, width, _lights(sun), aperture)
    light = _average(scene, {"type": "path", "max_depth": 4}, samples)
    guides = _average(scene, {"type": "aov", "aovs": "a:albedo,n:sh_normal"}, min(samples, 24))
    albedo, normal = guides[..., -6:-3], guides[..., -3:]
    return np.asarray(pyoidn.denoise(light, albedo=albedo, normal=normal, hdr=True))


def mask(things: list[Mesh], cabin: list[Mesh], width: int) -> NDArray[np.uint8]:
    """Return 255 where the things fill at least half of a pixel, and 0 elsewhere."""
    if not things:
        return np.zeros((width * 3 // 4, width), np.uint8)
    white, black = Material((1, 1, 1)), Material((0, 0, 0))
    meshes = [replace(mesh, material=white) for mesh in things]
    meshes += [replace(mesh, material=black) for mesh in cabin]
    cover = _average(_scene(meshes, width, {}), {"type": "aov", "aovs": "a:albedo"}, 4)
    return np.where(cover[..., -1] >= 0.5, 255, 0).astype(np.uint8)

"""Estimates of what a request for geometry would cost, so that plainly heavy work never starts.

The guard compares each estimate with LIMITS, and with the scene's budget if it has one.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

LIMITS = {"faces": 10_000_000, "copies": 100_000, "particles": 10_000_000, "pixels": 16_384**2}
# A tool that costs more than this is rehearsed.
_HIGH = {unit: limit / 100 for unit, limit in LIMITS.items()} | {"objects": 1_000, "instances": 100_000}
# What a scene's budget can limit, with the unit of its estimates.
UNITS = {
    "objects": "objects",
    "faces": "faces",
    "instances": "instances",
    "subdivision_level": "levels of subdivision",
    "texture_size": "pixels along a texture",
    "texture_mb": "MB of textures",
    "import_mb": "MB in one import",
    "render_pixels": "pixels in a render",
    "render_samples": "samples",
    "render_frames": "frames",
}
# The setting that decides each modifier's output, when it is not the one being changed.
_MAIN_SETTINGS = {"SUBSURF": "levels", "ARRAY": "count"}

Arguments = Mapping[str, float]


@dataclass(frozen=True)
class Estimate:
    amount: float
    unit: str = "faces"

    @property
    def is_excessive(self) -> bool:
        return self.amount > LIMITS.get(self.unit, math.inf)

    @property
    def is_high(self) -> bool:
        return self.amount > _HIGH.get(self.unit, math.inf)

    def describe(self, what: str) -> str:
        return f"{what} (about {self.amount:,.0f} {self.unit}; the limit is {LIMITS[self.unit]:,})"


def estimate_of(name: str, amount: float) -> Estimate:
    return Estimate(amount, UNITS[name])


def subdivided(faces: float, levels: float) -> float:
    return float(faces * 4.0 ** min(levels, 30))


def _product(**defaults: float) -> Callable[[Arguments, float], Estimate]:
    (first, first_default), (second, second_default) = defaults.items()
    return lambda given, _: Estimate(given.get(first, first_default) * given.get(second, second_default))


def _icosphere(given: Arguments, _: float) -> Estimate:
    return Estimate(subdivided(20, given.get("subdivisions", 2) - 1))


def _cuts(name: str) -> Callable[[Arguments, float], Estimate]:
    return lambda given, faces: Estimate(faces * (min(given.get(name, 1), 1e9) + 1) ** 2)


def _ring(name: str) -> Callable[[Arguments, float], Estimate]:
    return lambda given, _: Estimate(given.get(name, 32))


def _image(given: Arguments, _: float) -> Estimate:
    return Estimate(given.get("width", 1024) * given.get("height", 1024), "pixels")


# Each takes the call's numeric arguments and the number of faces that it works on.
CALLS: dict[str, Callable[[Arguments, float], Estimate]] = {
    "bpy.ops.mesh.primitive_uv_sphere_add": _product(segments=32, ring_count=16),
    "bpy.ops.mesh.primitive_grid_add": _product(x_subdivisions=10, y_subdivisions=10),
    "bpy.ops.mesh.primitive_torus_add": _product(major_segments=48, minor_segments=12),
    "bpy.ops.mesh.primitive_ico_sphere_add": _icosphere,
    "bpy.ops.mesh.primitive_cylinder_add": _ring("vertices"),
    "bpy.ops.mesh.primitive_cone_add": _ring("vertices"),
    "bpy.ops.mesh.subdivide": _cuts("number_cuts"),
    "bpy.ops.object.subdivision_set": lambda given, faces: Estimate(subdivided(faces, given.get("level", 1))),
    "bpy.ops.image.new": _image,
    "bpy.data.images.new": _image,
    "bmesh.ops.create_uvsphere": _product(u_segments=0, v_segments=0),
    "bmesh.ops.create_grid": _product(x_segments=0, y_segments=0),
    "bmesh.ops.create_icosphere": _icosphere,
    "bmesh.ops.subdivide_edges": _cuts("cuts"),
}


def estimate_setting(modifier_type: str, name: str, value: float, faces: float) -> Estimate | None:
    """Estimates the cost of one setting of a modifier whose input has `faces` faces."""
    if modifier_type == "SUBSURF" and name in ("levels", "render_levels"):
        return Estimate(subdivided(faces, value))
    if modifier_type == "ARRAY" and name == "count":
        copies = Estimate(value, "copies")
        return copies if copies.is_excessive else Estimate(faces * value)
    if modifier_type == "REMESH" and name == "octree_depth":
        return Estimate(subdivided(6, value))
    if modifier_type == "OCEAN" and name in ("resolution", "viewport_resolution"):
        return Estimate(min(value, 1e6) ** 4)
    return None


def estimate_stack(changed: Any, name: str, value: float) -> Estimate | None:
    """Estimates what an object's modifier stack would produce if the modifier `changed` had this setting."""
    owner = changed.id_data
    if changed.type == "REMESH" and name == "voxel_size" and value > 0:
        x, y, z = (size / abs(scale or 1) for size, scale in zip(owner.dimensions, owner.scale, strict=True))
        return Estimate(2 * (x * y + y * z + z * x) / max(value, 1e-9) ** 2)
    if estimate_setting(changed.type, name, value, 1) is None:
        return None
    estimate = Estimate(max(1, len(owner.data.polygons)) if owner.type == "MESH" else 1)
    for modifier in owner.modifiers:
        if modifier == changed:
            estimate = estimate_setting(modifier.type, name, value, estimate.amount) or estimate
        elif modifier.show_viewport and (setting := _MAIN_SETTINGS.get(modifier.type)):
            estimate = estimate_setting(modifier.type, setting, getattr(modifier, setting), estimate.amount) or estimate
        if estimate.is_excessive:
            break
    return estimate

"""Setting up a new modifier: lengths in world metres, defaults that suit the object's size, and a limit on cost."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import Estimate, subdivided
from ...execution.registry import note
from ...execution.schema import check
from ...inspection.arrays import Array
from ...inspection.space import metres_per_unit
from ..common.arguments import refuse_if_heavy
from ..common.editing import is_shared, operating_on
from ..common.properties import Property, find_property
from ..common.scaling import UNMARKED_LENGTHS, is_local_length

# Default lengths as fractions of the object's size. Blender's own are in scene units and suit a cube 2 wide.
_DEFAULT_LENGTHS = {
    "ARRAY": {"merge_threshold": 5e-4},
    "DISPLACE": {"strength": 0.1},
    "MIRROR": {"merge_threshold": 5e-4, "bisect_threshold": 5e-4},
    "REMESH": {"voxel_size": 0.02},
    "SCREW": {"merge_threshold": 5e-4},
    "SOLIDIFY": {"thickness": 0.005},
    "WELD": {"merge_threshold": 5e-4},
    "WIREFRAME": {"thickness": 0.01},
}
_DEFAULTS: dict[str, Json] = {"BEVEL": {"segments": 3}, "SOLIDIFY": {"use_even_offset": True}}
# Blender ignores each of these settings unless the listed ones are set too.
_IMPLIED: dict[tuple[str, str], Json] = {
    ("ARRAY", "constant_offset_displace"): {"use_constant_offset": True, "use_relative_offset": False},
    ("ARRAY", "offset_object"): {"use_object_offset": True, "use_relative_offset": False},
    ("ARRAY", "relative_offset_displace"): {"use_relative_offset": True},
    ("ARRAY", "fit_length"): {"fit_type": "FIT_LENGTH"},
    ("ARRAY", "curve"): {"fit_type": "FIT_CURVE"},
    ("BOOLEAN", "collection"): {"operand_type": "COLLECTION"},
    ("DECIMATE", "angle_limit"): {"decimate_type": "DISSOLVE"},
    ("DECIMATE", "iterations"): {"decimate_type": "UNSUBDIV"},
    ("REMESH", "octree_depth"): {"mode": "SHARP"},
}
_VIEWPORT_AND_RENDER = {"SUBSURF": ("levels", "render_levels"), "SCREW": ("steps", "render_steps")}
# For each modifier that must be bound: the setting that it needs first, and the operator that binds it.
_BINDINGS = {
    "SURFACE_DEFORM": ("target", bpy.ops.object.surfacedeform_bind),
    "MESH_DEFORM": ("object", bpy.ops.object.meshdeform_bind),
    "LAPLACIANDEFORM": ("vertex_group", bpy.ops.object.laplaciandeform_bind),
}


@dataclass(frozen=True)
class InputGeometry:
    """The geometry that a modifier receives."""

    scale: Array
    # Along the object's own axes, in its own units.
    extents: Array
    faces: int
    edges: int


@dataclass(frozen=True)
class _LocalLength(Property):
    """A length that is given in world metres and stored in the object's own, possibly scaled, units."""

    scale: float = 1.0

    @property
    def factor(self) -> float:
        return 1 / metres_per_unit() / self.scale


def set_up(modifier: Any, settings: Json, source: InputGeometry) -> Json:
    """Applies the defaults and `settings`, and returns every value that was set, as read back from Blender."""
    wanted = _with_defaults(modifier, settings, source)
    if modifier.type == "DISPLACE" and "texture" not in settings:
        modifier.texture = bpy.data.textures.new(modifier.name, "CLOUDS")
        note('It got a noise texture. "texture.noise_scale" is the size of its bumps; a "texture" of "" gives none.')
    if modifier.type == "MULTIRES":
        _add_levels(modifier, check(wanted.get("levels", 0), int, "levels"), source)
    # fit_length is measured along the offset and screw_offset along the axis, so these two are set last.
    order = sorted(wanted, key=lambda path: path in ("fit_length", "screw_offset"))
    values = {path: _write(modifier, path, wanted[path], source) for path in order}
    refuse_if_heavy(_estimate(modifier, source), f"This {modifier.type} modifier")
    if modifier.type in _BINDINGS:
        needed, bind = _BINDINGS[modifier.type]
        if getattr(modifier, needed):
            with operating_on([modifier.id_data]):
                bind(modifier=modifier.name)
    return values


def _with_defaults(modifier: Any, settings: Json, source: InputGeometry) -> Json:
    kind = modifier.type
    lengths = source.extents * source.scale * metres_per_unit()
    size = float(lengths.max()) or 2.0
    defaults: Json = {name: fraction * size for name, fraction in _DEFAULT_LENGTHS.get(kind, {}).items()}
    defaults |= _DEFAULTS.get(kind, {})
    if kind == "BEVEL":
        defaults["width"] = min([0.02 * size, *(0.2 * lengths[lengths > 1e-4 * size]).tolist()])
    if kind == "DISPLACE" and "texture" not in settings:
        defaults["texture.noise_scale"] = size / 4
    given = {check(path, str, "A setting's name").partition(".")[0].partition("[")[0] for path in settings}
    for (owner, name), switches in _IMPLIED.items():
        if owner == kind and name in given:
            defaults |= switches
    viewport, render = _VIEWPORT_AND_RENDER.get(kind, ("", ""))
    if render and render not in settings:  # Otherwise the render would differ from the viewport.
        defaults |= dict.fromkeys((viewport, render), settings.get(viewport, getattr(modifier, render)))
    return defaults | settings


def _write(modifier: Any, path: str, value: Any, source: InputGeometry) -> Any:
    found = find_property(modifier, path)
    holder = found.owner.id_data
    if holder != modifier.id_data and (isinstance(holder, bpy.types.Object) or is_shared(holder)):
        raise AxiomError(f"{path!r} would change {holder.name!r}, not the modifier. Use set_property for that.")
    is_length = found.owner == modifier and is_local_length(modifier, found.rna)
    if not (is_length or (modifier.type, found.name) in UNMARKED_LENGTHS):
        found.write(value)
        return found.read()
    if found.rna.is_array and found.index is None:
        found.stored(value)
        parts = value if isinstance(value, list | tuple) else [value] * 3
        return [_write(modifier, f"{path}[{axis}]", part, source) for axis, part in enumerate(parts)]
    length = _LocalLength(found.owner, found.name, found.index, _scale_for(modifier, found, source))
    length.write(value)
    return length.read()


def _scale_for(modifier: Any, found: Property, source: InputGeometry) -> float:
    """Returns how many times longer this setting's length is in the world than in the mesh."""
    if found.index is not None:
        return float(source.scale[found.index])
    if found.name == "fit_length" and (step := _array_step(modifier, source)).any():
        return float(np.linalg.norm(step * source.scale) / np.linalg.norm(step))
    axes = {"screw_offset": "axis", "strength": "direction"}
    if (axis := getattr(modifier, axes.get(found.name, ""), None)) in ("X", "Y", "Z"):
        return float(source.scale["XYZ".index(axis)])
    return float(source.scale.prod() ** (1 / 3))


def _array_step(modifier: Any, source: InputGeometry) -> Array:
    step: Array = np.zeros(3)
    if modifier.use_relative_offset:
        step += np.array(modifier.relative_offset_displace) * source.extents
    if modifier.use_constant_offset:
        step += np.array(modifier.constant_offset_displace)
    return step


def _add_levels(modifier: Any, levels: int, source: InputGeometry) -> None:
    refuse_if_heavy(Estimate(subdivided(max(source.faces, 1), levels)), f"{levels} levels")
    with operating_on([modifier.id_data]):
        for _ in range(levels if source.faces else 0):
            bpy.ops.object.multires_subdivide(modifier=modifier.name)


def _estimate(modifier: Any, source: InputGeometry) -> Estimate | None:
    match modifier.type:
        case "SUBSURF":
            return Estimate(subdivided(source.faces, max(modifier.levels, modifier.render_levels)))
        case "ARRAY" if modifier.fit_type == "FIXED_COUNT":
            return Estimate(source.faces * modifier.count)
        case "ARRAY" if step := float(np.linalg.norm(_array_step(modifier, source))):
            length = modifier.fit_length
            if modifier.curve and modifier.fit_type == "FIT_CURVE" and modifier.curve.data.splines:
                length = sum(spline.calc_length() for spline in modifier.curve.data.splines)
            return Estimate(max(source.faces, 1) * length / step)
        case "BEVEL":
            return Estimate(source.edges * modifier.segments * math.ceil(modifier.segments / 2) / 2)
        case "SCREW":
            return Estimate(source.edges * max(modifier.steps, modifier.render_steps) * modifier.iterations)
        case "REMESH" if modifier.mode == "VOXEL" and modifier.voxel_size:
            return Estimate(2 * float(source.extents @ np.roll(source.extents, 1)) / modifier.voxel_size**2)
        case "OCEAN":
            return Estimate(
                max(modifier.resolution, modifier.viewport_resolution) ** 4 * modifier.repeat_x * modifier.repeat_y
            )
    return None

"""Applying transforms and moving origins. The object's data is transformed to compensate, so nothing visibly moves."""

from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...inspection.animation import animated_paths
from ...inspection.solid import Solid
from ...inspection.space import evaluate, placement, world_matrix
from ..common.arguments import Vector3, objects_to_change
from ..common.editing import bounds, in_units, own_data
from ..common.moving import children_of, families, require_real_scale, staying_in_place

Origin = Literal[
    "CENTER", "BOTTOM", "TOP", "LEFT", "RIGHT", "FRONT", "BACK", "CENTER_OF_MASS", "CURSOR", "WORLD_ORIGIN"
]
_TYPES = ("MESH", "CURVE", "SURFACE", "LATTICE", "META", "ARMATURE", "EMPTY")
_MAX_DESCRIBED = 12
_FROM_CENTRE = {"BOTTOM": (2, -1), "TOP": (2, 1), "LEFT": (0, -1), "RIGHT": (0, 1), "FRONT": (1, -1), "BACK": (1, 1)}


@tool("changes", cost=free)
def apply_transforms(
    object_names: list[str] | None = None, location: bool = False, rotation: bool = True, scale: bool = True
) -> Json:
    """Freeze objects' scale and rotation, and if asked their location, into their geometry, so that the scale is 1 and
    the rotation 0 with nothing seen to change. It mends uneven bevels and stretched textures, and suits game engines.
    With no names, it takes the selection."""
    if not (applied := [name for name, on in (("location", location), ("rotation", rotation), ("scale", scale)) if on]):
        raise AxiomError("apply_transforms needs one of location, rotation and scale to be true.")
    items = objects_to_change(object_names, *_TYPES)
    for item in items:
        _refuse_if_keyed(item, applied)
        if item.modifiers and scale and item.scale != Vector((1, 1, 1)):
            note(f"The modifiers of {item.name} now work at its true size, so their effect may look different.")
    children = _children(items)
    for item in items:
        before = item.matrix_basis.copy()
        with staying_in_place(children[item]):
            if location:
                item.location = item.delta_location = (0, 0, 0)
            if rotation:
                item.rotation_euler = item.delta_rotation_euler = (0, 0, 0)
                item.rotation_quaternion = item.delta_rotation_quaternion = (1, 0, 0, 0)
                item.rotation_axis_angle = (0, 0, 1, 0)
            if scale:
                item.scale = item.delta_scale = (1, 1, 1)
            _compensate_data(item, before)
    return _described(items)


@tool("changes", cost=free)
def set_origin(
    object_names: list[str] | None = None,
    to: Annotated[Origin | Vector3, "the middle of that side of its bounds, or a point in world metres"] = "CENTER",
) -> Json:
    """Move the pivot point that objects rotate and scale around, such as to the base of a prop or the hinge of a
    door. The geometry and the children stay where they are. With no names, it takes the selection."""
    items = objects_to_change(object_names, *_TYPES)
    children = _children(items)
    for item in items:
        _refuse_if_keyed(item, ["location"])
        shift = world_matrix(item).inverted() @ _origin(item, to)
        before = item.matrix_basis.copy()
        with staying_in_place(children[item]):
            item.location += before.to_3x3() @ shift
            _compensate_data(item, before)
        if any(modifier.type in ("MIRROR", "SCREW") for modifier in item.modifiers):
            note(f"A modifier of {item.name} works around its origin, so its shape has changed.")
    return _described(items)


def _origin(item: Any, to: str | Vector3) -> Any:
    scene: Any = bpy.context.scene
    if not isinstance(to, str):
        return in_units(to)
    if to == "CURSOR":
        return scene.cursor.location
    if to == "WORLD_ORIGIN":
        return Vector()
    low, high = bounds(families([item])[0] if item.type == "EMPTY" else [item])
    point = (low + high) / 2
    if to in _FROM_CENTRE:
        axis, sign = _FROM_CENTRE[to]
        point[axis] = (high if sign > 0 else low)[axis]
    elif to == "CENTER_OF_MASS":
        solid = Solid.of(item)
        corners = (solid.points - point)[solid.faces]
        volumes = np.linalg.det(corners)
        if abs(volumes.sum()) <= 1e-9 * max(high - low) ** 3:
            raise AxiomError(f"{item.name!r} encloses no volume, so it has no centre of mass. Use CENTER.")
        point += Vector((corners.sum(axis=1) / 4 * volumes[:, None]).sum(axis=0) / volumes.sum())
    return point


def _children(items: list[Any]) -> dict[Any, list[Any]]:
    found: dict[Any, list[Any]] = {item: [] for item in items}
    for child in children_of(items):
        found[child.parent].append(child)
    return found


def _refuse_if_keyed(item: Any, parts: list[str]) -> None:
    require_real_scale(item)
    if keyed := [part for part in parts if any(part in path and "[" not in path for path in animated_paths(item))]:
        raise AxiomError(f"The {keyed[0]} of {item.name!r} is animated, so it would jump at the next frame.")


def _compensate_data(item: Any, basis_before: Any) -> None:
    change: Any = item.matrix_basis.inverted() @ basis_before
    if item.type == "EMPTY":
        if item.data or item.instance_type != "NONE":
            raise AxiomError(f"{item.name!r} shows an image or instances, which would move with its transform.")
    elif item.matrix_basis != basis_before:
        data = own_data(item)
        data.transform(change, **({"shape_keys": True} if hasattr(data, "shape_keys") else {}))
        if item.type == "MESH" and change.is_negative:
            data.flip_normals()
        data.update_tag()


def _described(items: list[Any]) -> Json:
    evaluate()
    return {"count": len(items), "objects": [placement(item) for item in items[:_MAX_DESCRIBED]]}

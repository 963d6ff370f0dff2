"""Applying transforms and moving origins. The object's data is transformed to compensate, so nothing visibly moves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.preserving import OnChange, Preserved
from ...execution.registry import free, tool
from ...inspection.description import some_names
from ...inspection.rest_pose import rest_extent
from ...inspection.solid import Solid
from ...inspection.space import evaluate, placement, world_matrix
from ..common.arguments import Vector3, objects_to_change
from ..common.editing import bounds, in_units
from ..common.moving import ancestors, children_of, families, require_real_scale
from ..common.rebasing import (
    WITH_TRANSFORMABLE_DATA,
    absorb,
    keyed_parts,
    shifted_materials,
    staying_in_place,
    transform_data,
)
from ..common.scaling import NEEDING_EVEN_SCALE, has_unseen_scale, is_uniform

Origin = Literal[
    "CENTER", "BOTTOM", "TOP", "LEFT", "RIGHT", "FRONT", "BACK", "CENTER_OF_MASS", "CURSOR", "WORLD_ORIGIN"
]
AllowChange = Annotated[bool, "go ahead even if something would look or move differently"]
_TYPES = (*WITH_TRANSFORMABLE_DATA, "EMPTY")
_NEUTRAL = {
    **dict.fromkeys(("location", "delta_location", "rotation_euler", "delta_rotation_euler"), (0, 0, 0)),
    **dict.fromkeys(("rotation_quaternion", "delta_rotation_quaternion"), (1, 0, 0, 0)),
    **dict.fromkeys(("scale", "delta_scale"), (1, 1, 1)),
    "rotation_axis_angle": (0, 0, 1, 0),
}
_REMEDY = (
    "A modifier, constraint or animation works from the object's origin, axes or scale. Apply the modifier first, "
    "or set allow_change if the change is wanted."
)
_MAX_DESCRIBED = 12
_FROM_CENTRE = {"BOTTOM": (2, -1), "TOP": (2, 1), "LEFT": (0, -1), "RIGHT": (0, 1), "FRONT": (1, -1), "BACK": (1, 1)}


def _preserved_by_applying(object_names: list[str] | None, scale: bool, allow_change: bool, **_: Any) -> Preserved:
    items = objects_to_change(object_names, *_TYPES)
    mended = [modifier for item in items if scale for modifier in _changed_by_scale(item)]
    return replace(_preserved(object_names, allow_change), changing_modifiers=mended)


def _preserved(object_names: list[str] | None, allow_change: bool, **_: Any) -> Preserved:
    on_change: OnChange = "warn" if allow_change else "refuse"
    return Preserved(objects_to_change(object_names, *_TYPES), on_change, on_change, _REMEDY, moves_origins=True)


def _changed_by_scale(item: Any) -> list[Any]:
    """The modifiers that applying the scale is meant to mend, and those whose texture or grid it must shift."""
    if item.scale * item.delta_scale == Vector((1, 1, 1)):
        return []
    is_even = is_uniform(np.diag(np.abs(item.scale * item.delta_scale)))
    kinds = ("DISPLACE", "REMESH") if is_even else NEEDING_EVEN_SCALE
    return [modifier for modifier in item.modifiers if modifier.type in kinds]


@tool("changes", cost=free, preserves=_preserved_by_applying)
def apply_transforms(
    object_names: list[str] | None = None,
    location: bool = False,
    rotation: bool = True,
    scale: bool = True,
    allow_change: AllowChange = False,
) -> Json:
    """Freeze objects' scale and rotation, and if asked their location, into their geometry, so that the scale is 1 and
    the rotation 0 with nothing seen to change. It mends uneven bevels and stretched textures, and suits game engines.
    A rig's clips are scaled with it. With no names, it takes the selection."""
    if not (applied := [name for name, on in (("location", location), ("rotation", rotation), ("scale", scale)) if on]):
        raise AxiomError("apply_transforms needs one of location, rotation and scale to be true.")
    items = objects_to_change(object_names, *_TYPES)
    children = _children(items)
    for item in sorted(items, key=lambda item: sum(1 for _ in ancestors(item))):
        require_real_scale(item)
        if mended := [modifier.name for modifier in _changed_by_scale(item) if scale]:
            message = f"{', '.join(mended)} on {item.name!r} now works at the object's true size, and looks different."
            current_call().warn("not_preserved", item.name, message)
        keyed = keyed_parts(item)
        # What was taken from its parent, now or earlier, would otherwise stay on it, unseen.
        if (item.parent in children and not keyed) or (scale and "scale" not in keyed and has_unseen_scale(item)):
            inverse, item.matrix_parent_inverse = item.matrix_parent_inverse.copy(), Matrix()
            absorb(item, inverse)
        with _moving_the_origin(item, children[item]):
            for part in applied:
                _reset(item, part, is_keyed=part in keyed)
    return _described(items)


def _reset(item: Any, part: str, *, is_keyed: bool) -> None:
    before = item.matrix_basis.copy()
    for name, neutral in _NEUTRAL.items():
        if part in name:
            setattr(item, name, neutral)
    if is_keyed and not np.allclose(before, item.matrix_basis, atol=1e-5):
        raise AxiomError(
            f"The {part} of {item.name!r} is animated, so it would jump at the next frame. Set {part} to false."
        )


@tool("changes", cost=free, preserves=_preserved)
def set_origin(
    object_names: list[str] | None = None,
    to: Annotated[Origin | Vector3, "the middle of that side of its bounds, or a point in world metres"] = "CENTER",
    allow_change: AllowChange = False,
) -> Json:
    """Move the pivot point that objects rotate and scale around, such as to the base of a prop or the hinge of a
    door. The geometry and the children stay where they are, at every frame. With no names, it takes the selection."""
    items = objects_to_change(object_names, *_TYPES)
    children = _children(items)
    for item in items:
        require_real_scale(item)
        if (keyed := keyed_parts(item)) - {"location"} and not allow_change:
            raise AxiomError(
                f"The {min(keyed - {'location'})} of {item.name!r} is animated, so around another origin it would "
                "move differently. If that is the purpose, set allow_change."
            )
        shift = item.matrix_basis.to_3x3() @ (world_matrix(item).inverted() @ _origin(item, to))
        with _moving_the_origin(item, children[item]):
            if "location" in keyed:  # This moves the whole path.
                item.delta_location += shift
            else:
                item.location += shift
    return _described(items)


@contextmanager
def _moving_the_origin(item: Any, children: list[Any]) -> Iterator[None]:
    """Whatever the block does to the object's transform is undone in its data and its children."""
    before = item.matrix_basis.copy()
    with staying_in_place(children):
        yield
        if np.allclose(item.matrix_basis, before, rtol=0, atol=1e-7):
            return
        change = item.matrix_basis.inverted() @ before
        if shifted := ", ".join(some_names(shifted_materials(item, change))):
            message = f"The textures of {shifted} follow the origin, axes or scale of {item.name!r}, and have shifted."
            current_call().warn("not_preserved", item.name, message)
        if item.type != "EMPTY":
            transform_data(item, change)
        elif item.data or item.instance_type != "NONE":
            raise AxiomError(f"{item.name!r} shows an image or instances, which would move with its transform.")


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


def _described(items: list[Any]) -> Json:
    evaluate()
    return {"count": len(items), "objects": [placement(item) | rest_extent([item]) for item in items[:_MAX_DESCRIBED]]}

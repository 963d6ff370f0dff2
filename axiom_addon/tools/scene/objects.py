"""Moving and deleting objects."""

import math
from typing import Annotated, Any

import bpy
from mathutils import Euler, Vector

from ....core.errors import AxiomError
from ....core.report import MAX_LISTED_CHANGES, Json
from ...execution.preserving import Preserved
from ...execution.registry import free, note, tool
from ...inspection.space import metres_per_unit, parent_space, placement
from ..common.arguments import Vector3, find_object, find_object_to_change
from ..common.moving import children_of, warn_of_rigs_left_behind
from ..common.rebasing import keyed_parts, staying_in_place


@tool("changes", core=True, cost=free)
def transform_object(
    object_name: str,
    location: Annotated[Vector3 | None, "metres"] = None,
    rotation: Annotated[Vector3 | None, "degrees"] = None,
    scale: float | Vector3 | None = None,
    relative: Annotated[bool, "add to the present values; scale multiplies"] = False,
) -> Json:
    """Move, rotate or scale an object, in world space. What is not given stays."""
    item = find_object_to_change(object_name)
    if location is None and rotation is None and scale is None:
        raise AxiomError("transform_object needs location, rotation or scale.")
    space = parent_space(item)
    if location is not None:
        offset = Vector(location) / metres_per_unit()
        target = space @ (item.location + item.delta_location) + offset if relative else offset
        item.location = space.inverted_safe() @ target - item.delta_location
    if rotation is not None:
        _rotate(item, Euler([math.radians(angle) for angle in rotation]), space.to_quaternion(), relative)
    if scale is not None:
        factors = Vector(scale if isinstance(scale, tuple) else (scale,) * 3)
        item.scale = item.scale * factors if relative else factors
    measured = placement(item)
    given = {"location": location, "rotation": rotation, "scale": scale}
    keyed = keyed_parts(item)
    for name, value in given.items():
        if value is not None and name in keyed:
            note(f"Its {name} has keyframes or a driver, so this is lost when the frame changes unless it is keyed.")
    if item.constraints:
        note("Its constraints may override this.")
    warn_of_rigs_left_behind([item])
    if rotation and any(map(_looks_like_radians, rotation)):
        note("The rotation was taken as degrees, but looks like radians.")
    return measured


def _looks_like_radians(angle: float) -> bool:
    return any(math.isclose(abs(angle), eighths * math.pi / 4, rel_tol=0.002) for eighths in range(1, 9))


def _rotate(item: Any, rotation: Any, parent_rotation: Any, relative: bool) -> None:
    if item.rotation_mode == "XYZ" and not item.parent and not relative:
        item.rotation_euler = rotation  # Keeps 360 degrees as 360, which matters once it is keyed.
        return
    current = item.matrix_basis.to_quaternion()
    world = rotation.to_quaternion() @ parent_rotation @ current if relative else rotation.to_quaternion()
    local = parent_rotation.inverted() @ world
    if item.rotation_mode == "QUATERNION":
        item.rotation_quaternion = local
    elif item.rotation_mode == "AXIS_ANGLE":
        item.rotation_axis_angle = (local.angle, *local.axis)
    else:
        item.rotation_euler = local.to_euler(item.rotation_mode, item.rotation_euler)


def _children_stay(object_names: list[str]) -> Preserved | None:
    parents = set(map(find_object, object_names))
    children = [item for item in children_of(parents) if item not in parents]
    # A child can use its parent in other ways too, such as its rig or its cutter, and the deletion is what was asked.
    return Preserved(children, now="warn", at_other_frames="warn") if children else None


@tool("destroys", core=True, cost=free, preserves=_children_stay)
def delete_objects(object_names: list[str]) -> Json:
    """Delete objects. Their children stay where they are."""
    if not object_names:
        raise AxiomError("delete_objects needs at least one name in object_names.")
    to_delete = {find_object(name) for name in object_names}
    names = sorted(item.name for item in to_delete)
    with staying_in_place(item for item in children_of(to_delete) if item not in to_delete and not item.library):
        bpy.data.batch_remove(list(to_delete))
    return {"deleted": names[:MAX_LISTED_CHANGES], "count": len(names)}

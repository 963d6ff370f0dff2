"""Moving and reparenting objects, while their animation stays valid and other objects stay in place."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ...execution.call import current_call
from ...execution.registry import note
from ...inspection.animation import animated_paths
from ...inspection.space import parent_space, world_matrix
from .arguments import to_change, with_descendants


def about(centre: Any, rotation: Any) -> Any:
    """Returns the 4 by 4 matrix that applies `rotation` around `centre`."""
    return Matrix.Translation(centre) @ rotation.to_4x4() @ Matrix.Translation(-centre)


def move(item: Any, motion: Any) -> None:
    """Moves an object by `motion`, a world-space matrix of translation and rotation.

    Keyframed channels change through their delta transforms, so that the whole animation moves with the object.
    """
    space, keyed = parent_space(to_change(item)), animated_paths(item)
    local = space.inverted_safe() @ motion @ space
    position = item.location + item.delta_location
    if "location" in keyed:
        item.delta_location += local @ position - position
    else:
        item.location = local @ position - item.delta_location
    if motion.to_quaternion().angle > 1e-7:
        rotate(item, local.to_quaternion(), as_delta=any("rotation" in path for path in keyed))
    if any(constraint.enabled for constraint in item.constraints):
        note(f"The constraints of {item.name} may override this.")


def warn_of_rigs_left_behind(moved: list[Any]) -> None:
    """A mesh that leaves its bones looks right at rest, and bends around the wrong places in every pose."""
    for item in moved:
        rigs = (entry.object for entry in item.modifiers if entry.type == "ARMATURE" and entry.object)
        if rig := next((rig for rig in rigs if set(moved).isdisjoint((rig, *ancestors(rig)))), None):
            message = f"{item.name!r} left the bones of {rig.name!r} behind, so it bends otherwise in a pose."
            current_call().warn("not_preserved", item.name, f"{message} To move the character, move the rig instead.")


def rotate(item: Any, rotation: Any, *, as_delta: bool) -> None:
    mode = item.rotation_mode
    if mode == "AXIS_ANGLE":  # This mode has no delta rotation.
        rotated = (
            rotation @ Matrix.Rotation(item.rotation_axis_angle[0], 3, item.rotation_axis_angle[1:]).to_quaternion()
        )
        item.rotation_axis_angle = (rotated.angle, *rotated.axis)
        return
    name = "rotation_quaternion" if mode == "QUATERNION" else "rotation_euler"
    delta = getattr(item, f"delta_{name}")
    if as_delta or (delta if mode == "QUATERNION" else delta.to_quaternion()).angle:
        name = f"delta_{name}"
    getattr(item, name).rotate(rotation)


def outermost(items: Iterable[Any]) -> list[Any]:
    """Returns the objects that have no ancestor among `items`."""
    given = dict.fromkeys(items)
    return [item for item in given if not any(parent in given for parent in ancestors(item))]


def ancestors(item: Any) -> Iterator[Any]:
    while item := item.parent:
        yield item


def families(roots: list[Any]) -> list[list[Any]]:
    """Returns one list for each root: the root, then its descendants. No root may be a descendant of another."""
    groups: dict[Any, list[Any]] = {root: [] for root in roots}
    for item in with_descendants(roots):
        groups[next(root for root in (item, *ancestors(item)) if root in groups)].append(item)
    return list(groups.values())


def children_of(items: Iterable[Any]) -> list[Any]:
    """Returns the objects' direct children. Avoids `Object.children`, which searches the whole file each time."""
    parents = set(items)
    return [item for item in bpy.data.objects if item.parent in parents]


def require_real_scale(item: Any) -> None:
    if not world_matrix(item).determinant():
        raise AxiomError(f"{item.name!r} has a scale of 0 along an axis. Give it a real scale with transform_object.")

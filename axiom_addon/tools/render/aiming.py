"""Aiming cameras and lights: finding the subject, choosing a direction, and placing the object to point at it."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note
from ...inspection.animation import animated_paths
from ...inspection.arrays import Array
from ...inspection.framing import looking_from, subject_points
from ...inspection.space import parent_space, placement, world_matrix
from ..common.arguments import Vector3, find_object, with_descendants
from ..common.editing import in_units, world_points

FRONT = (0, -1, 0)
Subjects = Annotated[list[str] | None, "with their children; default: all that renders, except floors"]


def points_of(names: list[str] | None) -> Array:
    """Points that enclose these objects, or else the scene's subject, in the scene's units. There may be none."""
    if not names:
        return subject_points(bpy.context.scene)
    family = with_descendants(list(map(find_object, names)))
    if hidden := [item.name for item in family if item.hide_render and item.name in names]:
        note(f"{hidden[0]} is hidden in renders.")
    clouds = list(map(world_points, family))
    solid = [cloud for cloud in clouds if len(cloud) > 1]  # What draws nothing gives only its origin.
    return np.concatenate(solid or clouds)


def has_size(points: Array) -> bool:
    return bool(len(points) and np.ptp(points, axis=0).any())


def require_size(points: Array, names: list[str] | None) -> Array:
    """Returns the points of the named objects, and refuses them if they enclose nothing to aim at."""
    if not has_size(points):
        raise AxiomError(
            f"{', '.join(map(repr, names[:3]))} has no size. Name objects that have a surface."
            if names
            else "The scene has nothing visible to aim at. Add an object first."
        )
    return points


def sphere_around(points: Array) -> tuple[Any, float]:
    """The centre and radius of a sphere around the points. With no points: the world's origin, and a metre."""
    if not len(points):
        return Vector(), in_units(1)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return Vector(centre), float(np.linalg.norm(points - centre, axis=1).max()) or in_units(1)


def find_aim_point(look_at: Vector3 | None, object_name: str | None) -> tuple[Any, Array]:
    """The point to aim at, and the points of the subject there."""
    if look_at is not None and object_name is not None:
        raise AxiomError("Give only one of look_at and target_object_name.")
    if look_at is not None:
        return in_units(look_at), np.empty((0, 3))
    points = points_of(None if object_name is None else [object_name])
    return sphere_around(points)[0], points


def aim(item: Any, location: Any, target: Any) -> None:
    if (location - target).length < in_units(1e-6):
        raise AxiomError("Its location is the very point that it should look at. Give another location or look_at.")
    place(item, location, looking_from(location - target))


def place(item: Any, location: Any, rotation: Any) -> None:
    """Sets an object's location and rotation in the world, whatever its parent and rotation mode."""
    item.matrix_basis = parent_space(item).inverted_safe() @ Matrix.LocRotScale(location, rotation, None)
    if item.constraints or any(path.startswith(("location", "rotation")) for path in animated_paths(item)):
        note(f"{item.name} has keyframes, drivers or constraints, which may move it away again.")


def direction_at(azimuth: float, elevation: float, front: Sequence[float] = FRONT) -> Any:
    """The unit vector that is `azimuth` degrees anticlockwise from `front`, and `elevation` above the horizon."""
    bearing, rise = math.atan2(front[1], front[0]) + math.radians(azimuth), math.radians(elevation)
    return Vector((math.cos(bearing), math.sin(bearing), math.tan(rise))).normalized()


def in_camera_space(camera: Any, points: Array) -> Array:
    """World points along the camera's own axes, ignoring its scale."""
    matrix = world_matrix(camera)
    seen: Array = (points - np.array(matrix.translation)) @ np.array(matrix.to_quaternion().to_matrix())
    return seen


def depths_from(camera: Any, points: Array) -> Array:
    """How far each point is in front of the camera. A point behind it has a negative depth."""
    depths: Array = -in_camera_space(camera, points)[:, 2]
    return depths


def describe_pose(item: Any) -> Json:
    """The placement of a camera or a light, without its scale."""
    return {key: value for key, value in placement(item).items() if key != "scale"}

"""Converting locations in metres and rotations in degrees to the values that an object's or a bone's channels store."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Quaternion, Vector

from ....core.errors import AxiomError
from ...inspection.space import parent_space, world_matrix
from ..common.editing import in_units
from .curves import Point, insert_keyframes, own_curves, values_at

ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}
# Blender interpolates quaternions the short way round and at an uneven speed, so a wider rotation gets extra keys.
_WIDEST_DEGREES = 100
_STEP_DEGREES = 30
_MAX_STEPS = 5_000
_TOLERANCE = 1e-5

# The keyframes of each component of a property, by array index.
Channels = dict[int, list[Point]]
# A frame, the values of the axes that were given, and the interpolation towards the next pose.
Pose = tuple[float, dict[int, float], str]


def rotation_name(holder: Any) -> str:
    return ROTATIONS.get(holder.rotation_mode, "rotation_euler")


def own_rotation(holder: Any) -> Any:
    return _as_quaternion(list(getattr(holder, rotation_name(holder))), holder.rotation_mode)


def _as_quaternion(stored: list[float], mode: Any) -> Any:
    if mode == "AXIS_ANGLE":
        return Quaternion(stored[1:], stored[0])
    return Quaternion(stored).normalized() if mode == "QUATERNION" else Euler(stored, mode).to_quaternion()


def delta_rotation(item: Any) -> Any:
    if item.rotation_mode in ROTATIONS:
        return item.delta_rotation_quaternion.normalized() if item.rotation_mode == "QUATERNION" else Quaternion()
    return Euler(item.delta_rotation_euler, item.rotation_mode).to_quaternion()


def outer_rotation(holder: Any) -> Any:
    """Returns the rotation from an object's parent and deltas. For a bone, whose angles are local, it is identity."""
    if isinstance(holder, bpy.types.PoseBone):
        return Quaternion()
    return parent_space(holder).to_quaternion() @ delta_rotation(holder)


def checked_inverse(matrix: Any, holder: Any) -> Any:
    if not np.linalg.det(np.array(matrix.to_3x3())):
        raise AxiomError(f"What holds {holder.name!r} has a scale of 0, so it cannot be moved. Give that a size first.")
    return type(matrix)(np.linalg.inv(np.array(matrix)).tolist())


def stored_rotations(
    holder: Any, rotations: Sequence[Any], start: Sequence[float] | None = None
) -> list[Sequence[float]]:
    """Converts quaternions to the holder's rotation mode, choosing for each the form closest to the previous one."""
    mode, rows = holder.rotation_mode, []
    previous = list(getattr(holder, rotation_name(holder)) if start is None else start)
    for rotation in rotations:
        if mode == "QUATERNION":
            previous = list(-rotation if rotation.dot(Quaternion(previous)) < 0 else rotation)
        elif mode == "AXIS_ANGLE":
            previous = _near_axis_angle(rotation, previous)
        else:
            previous = list(rotation.to_euler(mode, Euler(previous, mode)))
        rows.append(previous)
    if mode == "AXIS_ANGLE":  # A zero rotation has no axis of its own, so it takes the axis of the next one.
        for row, following in reversed(list(itertools.pairwise(rows))):
            if abs(math.sin(row[0] / 2)) < _TOLERANCE:
                row[1:] = following[1:]
    return list(rows)


def _near_axis_angle(rotation: Any, previous: list[float]) -> list[float]:
    axis, angle = rotation.to_axis_angle()
    if abs(math.sin(angle / 2)) < _TOLERANCE:
        axis = Vector(previous[1:])
    elif axis.dot(Vector(previous[1:])) < 0:
        axis, angle = -axis, -angle
    return [angle + math.tau * round((previous[0] - angle) / math.tau), *axis]


def _filled(current: Sequence[float], given: dict[int, float]) -> list[float]:
    return [given.get(axis, value) for axis, value in enumerate(current)]


def location_channels(holder: Any, poses: list[Pose]) -> Channels:
    """Returns location keyframes. Poses are world positions for an object, and world offsets from rest for a bone."""
    if isinstance(holder, bpy.types.PoseBone):
        if holder.bone.use_connect:
            raise AxiomError(f"{holder.name!r} is connected to its parent, so it cannot move. Animate its rotation.")
        space, delta = world_matrix(holder.id_data).to_3x3(), Vector()
        if holder.bone.use_local_location:
            space @= holder.bone.matrix_local.to_3x3()
    else:
        space, delta = parent_space(holder), holder.delta_location
    to_local, rows = checked_inverse(space, holder), []
    for (_, given, _), stored in zip(poses, values_at(holder, "location", [pose[0] for pose in poses]), strict=True):
        place = _filled(space @ (Vector(stored) + delta), {axis: in_units(value) for axis, value in given.items()})
        rows.append(to_local @ Vector(place) - delta)
    weights = np.abs(np.array(to_local.to_3x3()))[:, list(poses[0][1])].max(axis=1)
    return {
        index: [(frame, row[index], interpolation) for (frame, _, interpolation), row in zip(poses, rows, strict=True)]
        for index in np.flatnonzero(weights > _TOLERANCE * weights.max()).tolist()
    }


def rotation_channels(holder: Any, poses: list[Pose], easing: str) -> Channels:
    outer = outer_rotation(holder)
    is_upright = Vector(outer[1:]).length < _TOLERANCE
    is_about_one_axis = len({axis for _, given, _ in poses for axis, angle in given.items() if angle}) <= 1
    if is_upright and (holder.rotation_mode == "XYZ" or (holder.rotation_mode not in ROTATIONS and is_about_one_axis)):
        return {
            axis: [(frame, math.radians(given[axis]), interpolation) for frame, given, interpolation in poses]
            for axis in poses[0][1]
        }
    earlier = values_at(holder, rotation_name(holder), [pose[0] for pose in poses])
    whole, nearby = [], Euler()
    for (frame, given, interpolation), stored in zip(poses, earlier, strict=True):
        nearby = (outer @ _as_quaternion(stored, holder.rotation_mode)).to_euler("XYZ", nearby)
        whole.append((frame, _filled(list(map(math.degrees, nearby)), given), interpolation))
    steps = _with_steps(holder, whole, easing)
    rotations = [outer.inverted() @ Euler(list(map(math.radians, angles))).to_quaternion() for _, angles, _ in steps]
    rows = stored_rotations(holder, rotations, earlier[0])
    return {
        index: [(frame, row[index], interpolation) for (frame, _, interpolation), row in zip(steps, rows, strict=True)]
        for index in range(len(rows[0]))
    }


def _with_steps(
    holder: Any, poses: list[tuple[float, list[float], str]], easing: str
) -> list[tuple[float, list[float], str]]:
    """Adds poses within wide rotations, eased as Blender would ease the Euler angles themselves."""
    curves, steps = own_curves(holder.id_data), []
    guides = [curves.new("guide", index=axis) for axis in range(3)]
    for axis, guide in enumerate(guides):
        insert_keyframes(
            guide, [(frame, angles[axis], interpolation) for frame, angles, interpolation in poses], easing
        )
    for (first, angles, interpolation), (last, goal, _) in itertools.pairwise(poses):
        degrees = float(np.abs(np.subtract(goal, angles)).sum())
        if degrees <= _WIDEST_DEGREES or interpolation == "CONSTANT":
            steps.append((first, angles, interpolation))
            continue
        frames = math.ceil(last - first)
        count = min(frames * math.ceil(degrees / _STEP_DEGREES / frames), _MAX_STEPS)
        if degrees / count > _STEP_DEGREES or len(steps) + count > 2 * _MAX_STEPS:
            raise AxiomError("That is too many turns to key for this rotation mode. Key one turn, with loop=true.")
        for frame in np.linspace(first, last, count, endpoint=False).tolist():
            steps.append((frame, [guide.evaluate(frame) for guide in guides], "LINEAR"))
    for guide in guides:
        curves.remove(guide)
    return [*steps, poses[-1]]

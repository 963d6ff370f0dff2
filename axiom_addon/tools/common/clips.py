"""Rewriting an object's keyframes, in every clip, when the space that they are given in changes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.animation import action_curves, action_strips, assigned_curves
from ...inspection.arrays import Array, read_all
from ...inspection.details.paging import few
from ...inspection.space import evaluate
from .arguments import to_change

# An action, and from Blender 4.4 on one of its slots.
Clip = tuple[Any, Any]
_POINTS = ("co", "handle_left", "handle_right")
_POSE = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


def transform_locations(item: Any, matrix: Array) -> None:
    """Multiplies the object's keyed locations by a 3 by 3 matrix."""
    if not np.allclose(matrix, np.eye(3), atol=1e-6):
        _transform(item, _clips_of(item), lambda path: path in ("location", "delta_location"), matrix)


def scale_bone_locations(rig: Any, factor: float) -> None:
    """Scales how far the bones are moved: as they are posed, and in all of the rig's clips."""
    if abs(factor - 1) > 1e-6:
        for bone in rig.pose.bones:
            bone.location *= factor
        _transform(rig, [*_clips_of(rig), *_spare_clips(rig)], _is_bone_location, np.eye(3) * factor)


def _is_bone_location(path: str) -> bool:
    return path.startswith("pose.bones[") and path.endswith('"].location')


def _clips_of(item: Any) -> list[Clip]:
    if not (animation := item.animation_data):
        return []
    users = [animation, *(strip for track in animation.nla_tracks for strip in action_strips(track.strips))]
    return list({(user.action, getattr(user, "action_slot", None)): 0 for user in users if assigned_curves(user)})


def _spare_clips(rig: Any) -> list[Clip]:
    """The clips that no object plays and that are made for this rig's bones, as a game character has many of."""
    played = {clip for item in bpy.data.objects for clip in _clips_of(item)}
    rigs: list[Any] = [item for item in bpy.data.objects if item.pose and not item.library]
    moves = {item: {bone.path_from_id("location") for bone in item.pose.bones} for item in rigs}
    spare = []
    for action in bpy.data.actions:
        for clip in {(action, slot) for slot in getattr(action, "slots", None) or [None]} - played:
            paths = {curve.data_path for curve in action_curves(*clip) if _is_bone_location(curve.data_path)}
            own = len(paths & moves[rig])
            rival = max((len(paths & moves[item]) for item in rigs if item != rig), default=0)
            if own > rival:
                spare.append(clip)
            elif own == rival > 0:
                note(f"The unused action {action.name} fits another rig as well, so its moves were not scaled.")
    return spare


def _transform(item: Any, clips: list[Clip], is_wanted: Callable[[str], bool], matrix: Array) -> None:
    vectors: dict[tuple[Clip, str], dict[int, Any]] = defaultdict(dict)
    for clip in clips:
        for curve in (curve for curve in action_curves(*clip) if is_wanted(curve.data_path)):
            vectors[clip, curve.data_path][curve.array_index] = curve
    if not (changed := {clip for clip, _ in vectors}):
        return
    for other in bpy.data.objects:
        if other != item and (shared := changed.intersection(_clips_of(other))):
            raise AxiomError(
                f"The keyframes of {item.name!r} would have to change, and {other.name!r} plays the same action, "
                f"{shared.pop()[0].name!r}. Give one of them a copy of it first."
            )
    with _keeping_the_pose(item):
        for ((action, _), _), curves in vectors.items():
            _transform_vector(to_change(action), curves, matrix)
            action.update_tag()
    names = sorted({action.name for action, _ in changed})
    note(f"So that they move as before, these actions of {item.name} were rewritten: {', '.join(few(names))}.")


def _transform_vector(action: Any, curves: dict[int, Any], matrix: Array) -> None:
    points = {
        axis: np.array([read_all(curve.keyframe_points, name, "f4", 2) for name in _POINTS])
        for axis, curve in curves.items()
    }
    is_mixed = not np.allclose(matrix, np.diag(matrix.diagonal()), atol=1e-6 * np.abs(matrix).max())
    if is_mixed and (len(curves) < 3 or len({_timing(curve) for curve in curves.values()}) > 1):
        raise AxiomError(
            f"The path in the action {action.name!r} would have to be turned, which needs keyframes on X, Y and Z at "
            "the same frames. Key all three, or keep the parent."
        )
    for axis, curve in curves.items():
        result = points[axis].copy()
        result[..., 1] = sum(matrix[axis, n] * points[n][..., 1] for n in (curves if is_mixed else [axis]))
        for point in curve.keyframe_points if is_mixed else ():  # Automatic handles would bend the turned path.
            point.handle_left_type = point.handle_right_type = "FREE"
        for name, values in zip(_POINTS, result, strict=True):
            curve.keyframe_points.foreach_set(name, values.ravel())


def _timing(curve: Any) -> tuple[Any, ...]:
    return tuple((point.co.x, point.interpolation, point.easing) for point in curve.keyframe_points)


@contextmanager
def _keeping_the_pose(item: Any) -> Iterator[None]:
    """Plays the changed action again, but not over whatever the artist has moved and not yet keyed."""
    owners = [item, *(item.pose.bones if item.pose else ())]
    values = [(owner, name, getattr(owner, name)[:]) for owner in owners for name in _POSE]
    yield
    item.update_tag(refresh={"TIME"})
    evaluate()
    for owner, name, value in values:
        # A value that is off its key only by rounding would count as a pose that is not keyed.
        if not np.allclose(getattr(owner, name), value, rtol=1e-5, atol=1e-7):
            setattr(owner, name, value)

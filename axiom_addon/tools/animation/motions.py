"""Ready-made motions that loop without a seam."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Quaternion, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.animation import keyed_curves
from ...inspection.arrays import Array
from ...inspection.framing import subject_points
from ...inspection.geometry import has_geometry
from ...inspection.space import metres_per_unit, parent_space, rounded, world_matrix
from ..common.arguments import Axis, Vector3, find_object, find_object_to_change, with_descendants
from ..common.editing import bounds, in_units, world_points
from .curves import (
    apply_current_frame,
    curve_to_key,
    describe_curves,
    insert_keyframes,
    own_curves,
    repeat,
)
from .paths import Route
from .physics import follow_keyframes
from .timeline import SceneFrame, frames_per_second
from .transforms import checked_inverse, delta_rotation, outer_rotation, own_rotation, rotation_name, stored_rotations

_MAX_KEYS = 4_000
_LEAST_KEYS_PER_CYCLE = 12
_SECONDS_PER_CYCLE = {"SPIN": 2, "BOUNCE": 1}
_TOLERANCE = 1e-5
_AIMED = ("CAMERA", "LIGHT")
_ARGUMENTS = {
    "SPIN": ("axis", "clockwise", "center", "center_object_name"),
    "TURNTABLE": ("clockwise", "center", "center_object_name"),
    "BOUNCE": ("height",),
    "ORBIT": ("axis", "clockwise", "center", "center_object_name", "radius", "forward_axis"),
    "FOLLOW_PATH": ("path_object_name", "forward_axis"),
}
Length = Annotated[float, Between(1e-6, 1e6)]


@dataclass(frozen=True)
class _Timing:
    first: int
    # For a loop, this is one frame past the end, where the motion is back at its start, so no pose shows twice.
    last: int
    cycles: int
    loops: bool = True

    def samples(self) -> tuple[Array, Array]:
        """Returns the frames to key, and how many cycles have passed at each."""
        span = self.last - self.first
        count = min(span * math.ceil(_LEAST_KEYS_PER_CYCLE * self.cycles / span), _MAX_KEYS)
        return np.linspace(self.first, self.last, count + 1), np.linspace(0, self.cycles, count + 1)


@tool("changes")
def animate_from_scratch(
    object_name: Annotated[str, "for a group, the empty or parent that holds it"],
    motion: Literal["SPIN", "TURNTABLE", "BOUNCE", "ORBIT", "FOLLOW_PATH"],
    cycles: Annotated[
        int | None, "turns, bounces or laps; default 1, but a SPIN takes 2 s and a BOUNCE 1 s", Between(1, 300)
    ] = None,
    frame_start: Annotated[SceneFrame | None, "default: the scene's"] = None,
    frame_end: SceneFrame | None = None,
    loop: Annotated[bool, "keep going outside these frames"] = True,
    axis: Annotated[Axis | None, "of the world, for SPIN and ORBIT; default Z"] = None,
    clockwise: bool | None = None,
    height: Annotated[Length | None, "of a BOUNCE, in metres; default: the object's own"] = None,
    center: Annotated[Vector3 | None, "to turn about, in world metres; an ORBIT's default is the origin"] = None,
    center_object_name: Annotated[str | None, "instead of center"] = None,
    radius: Annotated[Length | None, "of an ORBIT, in metres; default: as far as it is now"] = None,
    path_object_name: Annotated[str | None, "the curve for FOLLOW_PATH"] = None,
    forward_axis: Annotated[
        Literal["X", "Y", "Z", "-X", "-Y", "-Z", "NONE"] | None,
        "its own axis that leads on a path or an orbit; on a path the default is its front, -Y",
    ] = None,
) -> Json:
    """Give an object, or a group under an empty, a ready-made motion that loops seamlessly: SPIN (rotate like a wheel
    or a fan), TURNTABLE (one slow 360 degree turn), BOUNCE, ORBIT (circle round something) or FOLLOW_PATH (travel along
    a curve). It turns about its own middle, and a camera circles the subject and keeps looking at it. The motion fills
    the scene's frame range, so call set_frame_range first."""
    item = find_object_to_change(object_name)
    given: Json = {"axis": axis, "clockwise": clockwise, "height": height, "center": center, "radius": radius}
    given |= {"center_object_name": center_object_name, "path_object_name": path_object_name}
    given["forward_axis"] = forward_axis
    if unused := [name for name, value in given.items() if value is not None and name not in _ARGUMENTS[motion]]:
        note(f"{motion} does not use {' or '.join(unused)}. It takes {', '.join(_ARGUMENTS[motion])}.")
    timing = _timing(motion, frame_start, frame_end, cycles, loop)
    axis_name = axis if axis and motion != "TURNTABLE" else "Z"
    world_axis = Vector([float(name == axis_name) for name in "XYZ"])
    if clockwise:
        world_axis.negate()
    if motion == "BOUNCE":
        measured = _bounce(item, timing, height)
    elif motion == "FOLLOW_PATH":
        measured = _follow(item, timing, path_object_name, forward_axis)
    elif motion == "ORBIT":
        measured = _orbit(item, timing, world_axis, _centre(center, center_object_name), radius, forward_axis)
    elif motion == "TURNTABLE" and item.type == "CAMERA":
        measured = _orbit(item, timing, world_axis, _centre(center, center_object_name), None, None)
    else:
        measured = _spin(item, timing, world_axis, _centre(center, center_object_name))
    follow_keyframes(item)
    if item.constraints:
        note("Its constraints may override this.")
    return {"name": item.name, "cycles": timing.cycles, **measured}


def _timing(motion: str, first: int | None, last: int | None, cycles: int | None, loops: bool) -> _Timing:
    scene: Any = bpy.context.scene
    start, end = scene.frame_start if first is None else first, scene.frame_end if last is None else last
    count = end + 1 - start
    if cycles is None:
        usual = count / frames_per_second() / _SECONDS_PER_CYCLE.get(motion, math.inf)
        cycles = max(1, min(round(usual), 300, count // 3))
    if count < 3 * cycles:
        raise AxiomError(f"Frames {start} to {end} are too few: {cycles} of these need at least {3 * cycles} frames.")
    return _Timing(start, end + 1 if loops else end, cycles, loops)


def _centre(point: Vector3 | None, object_name: str | None) -> Any:
    if object_name is None:
        return None if point is None else in_units(point)
    if point is not None:
        raise AxiomError("animate_from_scratch takes only one of center and center_object_name.")
    return _middle(find_object(object_name))


def _middle(item: Any) -> Any:
    """Returns the centre of the object and its descendants, by their bounding box.

    Along an axis where the vertices average to the origin, the origin is used instead: the box around three or five fan
    blades is not centred on their hub.
    """
    parts = list(filter(has_geometry, with_descendants([item]))) or [item]
    points, origin = np.concatenate([world_points(part) for part in parts]), world_matrix(item).translation
    middle, tolerance = (points.min(axis=0) + points.max(axis=0)) / 2, 1e-4 * np.ptp(points, axis=0).max()
    return Vector(np.where(np.abs(points.mean(axis=0) - origin) <= tolerance, origin, middle).tolist())


def _clear_channels(item: Any, name: str, indices: Sequence[int] = range(4)) -> None:
    """Resets these channels to their first keyframes and removes their curves.

    A second call of the tool then starts from the same pose as the first.
    """
    if not any(curve.data_path == name and curve.array_index in indices for curve in keyed_curves(item)):
        return
    curves = own_curves(item)
    for curve in [curve for curve in curves if curve.data_path == name and curve.array_index in indices]:
        if curve.lock:
            raise AxiomError(f"The keyframes of {name} on {item.name!r} are locked. Unlock them in the Graph Editor.")
        if curve.keyframe_points:
            getattr(item, name)[curve.array_index] = curve.keyframe_points[0].co.y
        curves.remove(curve)
    note(f"Its earlier keyframes on {name} were replaced.")


def _key_channels(item: Any, name: str, rows: Sequence[Sequence[float]], timing: _Timing) -> list[Any]:
    """Keys only the channels that change, so that motions on the other channels can be combined with this one."""
    frames, made, table = timing.samples()[0], [], np.array(rows)
    tolerance = _TOLERANCE * (10 if "rotation" in name else np.abs(table).max())
    for index, values in enumerate(table.T):
        if np.ptp(values) <= tolerance:
            getattr(item, name)[index] = values[0]
            continue
        is_steady = np.abs(values - np.linspace(values[0], values[-1], len(values))).max() <= tolerance
        kept = [0, -1] if is_steady else slice(None)
        curve = curve_to_key(item, name, index, replace=True)
        made.append(curve)
        insert_keyframes(
            curve, [(frame, value, "LINEAR") for frame, value in zip(frames[kept], values[kept], strict=True)]
        )
        if timing.loops:
            repeat(curve, accumulates=bool(is_steady))
    apply_current_frame(item, name, made)
    return made


def _moved_channels(to_parent: Any, directions: Sequence[Any]) -> list[int]:
    """Returns the location channels that change when the object moves in these world directions."""
    weights = np.abs([to_parent.to_3x3() @ direction for direction in directions]).max(axis=0)
    return [int(index) for index in np.flatnonzero(weights > _TOLERANCE * weights.max())]


def _spin(item: Any, timing: _Timing, world_axis: Any, centre: Any) -> Json:
    _clear_channels(item, rotation_name(item))
    _clear_channels(item, "delta_location")
    centre = _middle(item) if centre is None else centre
    space = parent_space(item)
    to_parent = checked_inverse(space, item)
    if not np.allclose(scales := np.abs(space.to_scale()), scales[0], rtol=1e-3):
        note(f"{item.parent.name} is scaled unevenly, which distorts what turns under it. Apply its scale.")
    axis = (to_parent.to_3x3() @ world_axis).normalized() * (-1 if space.is_negative else 1)
    turns = [Quaternion(axis, math.tau * (passed % 1)) for passed in timing.samples()[1]]
    arm, shift = item.matrix_basis.translation - to_parent @ centre, item.delta_location.copy()
    delta, start = delta_rotation(item), own_rotation(item)
    rotations = stored_rotations(item, [delta.inverted() @ turn @ delta @ start for turn in turns])
    curves = _key_channels(item, rotation_name(item), rotations, timing)
    if arm.cross(axis).length > _TOLERANCE * max(arm.length, item.location.length, in_units(0.1)):
        # The origin must circle the centre. Keying that on the delta channels leaves location free for other motions.
        curves += _key_channels(item, "delta_location", [shift + turn @ arm - arm for turn in turns], timing)
    return {"center": rounded(centre, metres_per_unit()), **describe_curves(curves)}


def _bounce(item: Any, timing: _Timing, height: float | None) -> Json:
    to_parent, up = checked_inverse(parent_space(item), item), Vector((0, 0, 1))
    indices = _moved_channels(to_parent, [up])
    _clear_channels(item, "location", indices)
    low, high = bounds(with_descendants([item]))
    rise = in_units(height) if height else (high.z - low.z) or in_units(1)
    ground, top = item.location.copy(), item.location + to_parent.to_3x3() @ up * rise
    frames = np.linspace(timing.first, timing.last, 2 * timing.cycles + 1).tolist()
    curves = [curve_to_key(item, "location", index, replace=True) for index in indices]
    for index, curve in zip(indices, curves, strict=True):
        # Quadratic easing out and in is the parabola of a thrown ball.
        insert_keyframes(curve, [(frame, ground[index], "QUAD") for frame in frames[::2]], "EASE_OUT")
        insert_keyframes(curve, [(frame, top[index], "QUAD") for frame in frames[1::2]], "EASE_IN")
        if timing.loops:
            repeat(curve)
    apply_current_frame(item, "location", curves)
    return {"height": round(rise * metres_per_unit(), 5), **describe_curves(curves)}


def _orbit(item: Any, timing: _Timing, world_axis: Any, centre: Any, radius: float | None, forward: str | None) -> Json:
    across = world_axis.orthogonal().normalized()
    _clear_channels(
        item, "location", _moved_channels(checked_inverse(parent_space(item), item), [across, world_axis.cross(across)])
    )
    looks_inwards = item.type in _AIMED and forward is None
    if looks_inwards or forward not in (None, "NONE"):
        _clear_channels(item, rotation_name(item))
    if centre is None and item.type in _AIMED:
        points = subject_points(bpy.context.scene)
        centre = Vector((points.min(axis=0) + points.max(axis=0)) / 2) if len(points) else None
    centre, anchor = Vector() if centre is None else centre, _middle(item)
    lift = (anchor - centre).project(world_axis)
    arm = anchor - centre - lift
    if arm.length < in_units(_TOLERANCE):
        if radius is None:
            raise AxiomError(f"{item.name!r} is on the axis that it would circle. Give a radius, or another center.")
        arm = Vector((0, 1, 0) if world_axis.x else (1, 0, 0))
    arm = arm.normalized() * in_units(radius) if radius else arm
    turns = [Quaternion(world_axis, math.tau * (passed % 1)) for passed in timing.samples()[1]]
    facing = _facing(-arm - lift, "-Z") if looks_inwards else _facing(world_axis.cross(arm), forward)
    rotations = [turn @ facing for turn in turns] if facing else None
    curves = _travel(item, timing, anchor, [centre + lift + turn @ arm for turn in turns], rotations)
    unit = metres_per_unit()
    return {"center": rounded(centre, unit), "radius": round(arm.length * unit, 5), **describe_curves(curves)}


def _follow(item: Any, timing: _Timing, path_name: str | None, forward: str | None) -> Json:
    if path_name is None:
        raise AxiomError("FOLLOW_PATH needs path_object_name, a curve. create_curve makes one.")
    path, family = find_object(path_name, "CURVE"), with_descendants([item])
    if path in family:
        raise AxiomError(f"{path.name!r} moves with {item.name!r}, so it cannot be its path.")
    route, forward = Route(path), forward or ("-Z" if item.type in _AIMED else "-Y")
    if not route.is_closed:
        if timing.cycles > 1:
            raise AxiomError(f"{path.name!r} is open, so it can be travelled only once. Close it for laps.")
        timing = _Timing(timing.first, timing.last - 1 if timing.loops else timing.last, 1, loops=False)
        note(f"{path.name} is open, so {item.name} stops at its end.")
    _clear_channels(item, "location")
    if forward != "NONE":
        _clear_channels(item, rotation_name(item))
    (low, high), anchor = bounds(family), world_matrix(item).translation
    if (anchor - (low + high) / 2).length > 0.51 * (high - low).length:  # A group's empty can be far from its geometry.
        anchor = (low + high) / 2
    fractions = timing.samples()[1]
    rotations = (
        None if forward == "NONE" else [_facing(Vector(heading), forward) for heading in route.headings(fractions)]
    )
    curves = _travel(item, timing, anchor, list(map(Vector, route.places(fractions))), rotations)
    return {"path_length": round(route.length * metres_per_unit(), 5), **describe_curves(curves)}


def _facing(direction: Any, forward: str | None) -> Any:
    if forward in (None, "NONE"):
        return None
    return direction.to_track_quat(forward, "Y" if forward in ("Z", "-Z") else "Z")


def _travel(item: Any, timing: _Timing, anchor: Any, places: list[Any], rotations: list[Any] | None) -> list[Any]:
    """Keys the object so that its point currently at `anchor` passes through `places`. Both are in world space."""
    to_parent, outer = checked_inverse(parent_space(item), item), outer_rotation(item)
    offset = world_matrix(item).translation - anchor
    undone = (outer @ own_rotation(item)).inverted()
    offsets = [rotation @ undone @ offset for rotation in rotations] if rotations else [offset] * len(places)
    rows = [to_parent @ (place + shift) - item.delta_location for place, shift in zip(places, offsets, strict=True)]
    if not (curves := _key_channels(item, "location", rows, timing)):
        raise AxiomError(f"That route is too small to move {item.name!r} noticeably.")
    if rotations:
        stored = stored_rotations(item, [outer.inverted() @ rotation for rotation in rotations])
        curves += _key_channels(item, rotation_name(item), stored, timing)
    return curves

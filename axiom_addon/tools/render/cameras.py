"""Making and pointing cameras."""

from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.arrays import Array
from ...inspection.framing import THREE_QUARTER, box_corners, fit, looking_from
from ...inspection.space import metres_per_unit, rounded, world_matrix
from ..common.arguments import Vector3, find_object_to_change, to_change
from ..common.costs import one_object
from ..common.editing import in_units, new_object, own_data
from .aiming import (
    FRONT,
    Subjects,
    aim,
    depths_from,
    describe_pose,
    find_aim_point,
    has_size,
    in_camera_space,
    place,
    points_of,
    require_size,
    sphere_around,
)

# The direction from the subject to the camera.
_DIRECTIONS = {
    "THREE_QUARTER": THREE_QUARTER,
    "FRONT": FRONT,
    "BACK": (0, 1, 0),
    "LEFT": (-1, 0, 0),
    "RIGHT": (1, 0, 0),
    "TOP": (0, 0, 1),
    "BOTTOM": (0, 0, -1),
    "ISOMETRIC": (1, -1, 1),
}
_MARGIN = 0.15
_SAMPLED_FRAMES = 24
_MAX_POINTS_PER_FRAME = 100_000
Direction = Literal["CURRENT", "THREE_QUARTER", "FRONT", "BACK", "LEFT", "RIGHT", "TOP", "BOTTOM", "ISOMETRIC"]
Lens = Annotated[float, "focal length in mm: 24 is wide, 85 suits a product", Between(1, 5000)]
Projection = Literal["PERSPECTIVE", "ORTHOGRAPHIC"]


@tool("changes", cost=one_object)
def create_camera(
    name: str | None = None,
    location: Annotated[Vector3 | None, "world metres; default: far enough to see the whole target"] = None,
    look_at: Annotated[Vector3 | None, "world metres; default: the middle of the scene's objects"] = None,
    target_object_name: Annotated[str | None, "instead of look_at"] = None,
    lens: Lens = 50,
    projection: Projection = "PERSPECTIVE",
    make_active: Annotated[bool, "render through it"] = True,
) -> Json:
    """Add a camera that looks at a point or an object, and make it the one that renders. To move the existing camera,
    or to be sure that nothing is cut off, use frame_subject."""
    scene: Any = bpy.context.scene
    target, points = find_aim_point(look_at, target_object_name)
    camera = _new_camera(name)
    data, radius = camera.data, sphere_around(points)[1]
    data.lens, data.type = lens, "ORTHO" if projection == "ORTHOGRAPHIC" else "PERSP"
    if not has_size(points):
        points = box_corners(np.array([target - Vector([radius] * 3), target + Vector([radius] * 3)]))
    if location is None:
        rotation = looking_from(THREE_QUARTER)
        distance = fit(data, scene, _mirrored(points, target), rotation, 1 + _MARGIN)[1]
        aim(camera, target + rotation @ Vector((0, 0, distance)), target)
    else:
        aim(camera, in_units(location), target)
        if data.type == "ORTHO":
            fit(data, scene, _mirrored(points, target), camera.matrix_basis.to_quaternion(), 1 + _MARGIN)
    _widen_clipping(camera, points)
    if make_active:
        _make_active(camera)
    return _describe(camera) | {"looks_at": rounded(target, metres_per_unit())}


@tool("changes")
def frame_subject(
    object_names: Subjects = None,
    direction: Annotated[
        Direction | Vector3, "the side that the camera stands on, or a vector from the subject towards it"
    ] = "CURRENT",
    camera_object_name: Annotated[str | None, "default: the scene's camera, which is made if there is none"] = None,
    margin: Annotated[float, "room around the subject, as a share of its size", Between(0, 10)] = _MARGIN,
    lens: Lens | None = None,
    projection: Annotated[Projection | None, "default: as it is, but ORTHOGRAPHIC for ISOMETRIC"] = None,
    whole_animation: Annotated[bool, f"keep what is keyframed in view, judged on {_SAMPLED_FRAMES} frames"] = False,
) -> Json:
    """Move the camera so that objects fill the picture, centred and with nothing cut off: zoom to fit, from the front,
    a side, the top, three-quarter or isometric. Set the picture's size first, since its shape decides the framing."""
    scene: Any = bpy.context.scene
    if isinstance(direction, tuple) and not Vector(direction).length:
        raise AxiomError("direction cannot be [0, 0, 0]. It points from the subject towards the camera.")
    points = require_size(
        _points_over_animation(object_names) if whole_animation else points_of(object_names), object_names
    )
    if camera_object_name is None and not scene.camera:
        camera = _new_camera(None)
        if direction == "CURRENT":
            direction = "THREE_QUARTER"
    else:
        camera = camera_to_change(camera_object_name)
    data = own_data(camera)
    if projection or direction == "ISOMETRIC":
        data.type = "PERSP" if projection == "PERSPECTIVE" else "ORTHO"
    if data.type not in ("PERSP", "ORTHO"):
        raise AxiomError(f"{camera.name!r} is panoramic, so it has no frame to fill. Give a projection.")
    if lens is not None:
        data.lens = lens
        if data.type == "ORTHO":
            note("The lens has no effect on an orthographic camera.")
    if direction == "CURRENT":
        rotation = world_matrix(camera).to_quaternion()
    else:
        rotation = looking_from(direction if isinstance(direction, tuple) else _DIRECTIONS[direction])
    place(camera, fit(data, scene, points, rotation, 1 + margin)[0], rotation)
    _widen_clipping(camera, points)
    if not scene.camera:
        _make_active(camera)
    return _describe(camera) | _coverage(camera, points)


def camera_to_change(name: str | None) -> Any:
    """The camera object of this name, or else the scene's camera."""
    scene: Any = bpy.context.scene
    if name is None and not scene.camera:
        raise AxiomError("The scene has no camera. setup_cinematic_camera adds one.")
    return find_object_to_change(scene.camera.name if name is None else name, "CAMERA")


def _new_camera(name: str | None) -> Any:
    name = (name or "").strip() or "Camera"
    data = bpy.data.cameras.new(name)
    data.display_size, data.clip_start, data.clip_end = in_units(1), in_units(0.1), in_units(1000)
    return new_object(name, data)


def _make_active(camera: Any) -> None:
    scene = to_change(bpy.context.scene)
    scene.camera = camera
    if any(marker.camera for marker in scene.timeline_markers):
        note("Timeline markers switch to other cameras when the frame changes.")


def _mirrored(points: Array, target: Any) -> Array:
    """The points and their reflections through the target, so that a frame around them is centred on it."""
    return np.concatenate([points, 2 * np.array(target) - points])


def _points_over_animation(names: list[str] | None) -> Array:
    scene: Any = bpy.context.scene
    present, clouds = (scene.frame_current, scene.frame_subframe), [points_of(names)]
    try:
        for frame in sorted(set(np.linspace(scene.frame_start, scene.frame_end, _SAMPLED_FRAMES).round().tolist())):
            scene.frame_set(int(frame))
            points = points_of(names)
            clouds.append(box_corners(points) if len(points) > _MAX_POINTS_PER_FRAME else points)
    finally:
        scene.frame_set(present[0], subframe=present[1])
    return np.concatenate(clouds)


def _widen_clipping(camera: Any, points: Array) -> None:
    """Extends the clipping range to hold the points. It is never narrowed, since other objects may need it."""
    data, depths = camera.data, depths_from(camera, points)
    if depths.min() > 0:
        data.clip_start = min(data.clip_start, depths.min() / 10)
    data.clip_end = max(data.clip_end, depths.max() * 10)


def _coverage(camera: Any, points: Array) -> Json:
    """Whether all the points are in the picture, and how much of its width and height they span."""
    seen, frame = in_camera_space(camera, points), np.array(camera.data.view_frame(scene=bpy.context.scene))
    flat = seen[:, :2] if camera.data.type == "ORTHO" else seen[:, :2] * frame[0, 2] / np.minimum(seen[:, 2:], -1e-12)
    shares = (flat - frame[:, :2].min(axis=0)) / np.ptp(frame[:, :2], axis=0)
    is_whole = bool(shares.min() > -1e-3 and shares.max() < 1 + 1e-3 and seen[:, 2].max() < 0)
    width, height = np.ptp(shares.clip(0, 1), axis=0).round(2).tolist()
    return {"all_in_view": is_whole, "its_box_fills": {"width": width, "height": height}}


def _describe(camera: Any) -> Json:
    scene: Any = bpy.context.scene
    data, measured = camera.data, describe_pose(camera)
    if data.type == "ORTHO":
        measured["ortho_scale"] = round(data.ortho_scale * metres_per_unit(), 5)
    else:
        measured["lens"] = round(data.lens, 3)
    return measured | {"is_scene_camera": scene.camera == camera}

"""Lenses and focus."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from .....core.errors import AxiomError
from .....core.report import Json
from ....execution.registry import free, note, tool
from ....execution.schema import Between
from ....inspection.arrays import Array
from ....inspection.space import metres_per_unit, world_matrix
from ...common.arguments import find_object, to_change
from ...common.editing import in_units, own_data
from ..aiming import Subjects, depths_from, direction_at, points_of
from ..cameras import camera_to_change, frame_subject

CameraName = Annotated[str | None, "default: the scene's camera"]


@dataclass(frozen=True)
class _Shot:
    lens: float
    margin: float
    # Degrees round from the front, and above the horizon.
    azimuth: float
    elevation: float
    f_stop: float


_SHOTS = {
    "WIDE": _Shot(24, 0.8, 30, 15, 8),
    "HERO": _Shot(50, 0.25, 30, 10, 4),
    "PORTRAIT": _Shot(85, 0.15, 15, 5, 2.8),
    "MACRO": _Shot(100, 0.02, 20, 25, 11),
}


@tool("changes")
def setup_cinematic_camera(
    shot: Annotated[
        Literal["WIDE", "HERO", "PORTRAIT", "MACRO"],
        "24 mm with room around; 50 mm from low down; 85 mm; 100 mm, tight",
    ] = "HERO",
    object_names: Subjects = None,
    aspect_ratio: Annotated[float | None, "width over height, such as 2.39 or 0.5625", Between(0.1, 10)] = None,
    azimuth: Annotated[float | None, "degrees from the front towards the right", Between(-360, 360)] = None,
    elevation: Annotated[float | None, "degrees above the horizon", Between(-89, 89)] = None,
    depth_of_field: bool = True,
    camera_object_name: Annotated[CameraName, "one is made if there is none"] = None,
) -> Json:
    """Compose a film-like shot of a subject: an establishing WIDE, a HERO or product shot, a PORTRAIT or a MACRO
    close-up. It chooses lens, angle, distance and focus, and the whole subject fits at any aspect ratio."""
    scene, preset = to_change(bpy.context.scene), _SHOTS[shot]
    render = scene.render
    if aspect_ratio:
        longer = max(render.resolution_x, render.resolution_y)
        sides = (longer * min(aspect_ratio, 1), longer / max(aspect_ratio, 1))
        render.resolution_x, render.resolution_y = (2 * round(side / 2) for side in sides)  # A video needs even sides.
    angles = (preset.azimuth if azimuth is None else azimuth, preset.elevation if elevation is None else elevation)
    direction = direction_at(*angles)[:]
    framed = frame_subject(object_names, direction, camera_object_name, preset.margin, preset.lens, "PERSPECTIVE")
    scene.camera = camera = find_object(framed["name"])
    camera.data.dof.use_dof = depth_of_field
    if depth_of_field:
        _focus_at(camera, _focus_distance(camera, points_of(object_names)))
        _set_aperture(camera, preset.f_stop)
    size = {"resolution": [render.resolution_x, render.resolution_y], "is_scene_camera": True}
    return framed | {"shot": shot, **size, **_describe_focus(camera)}


def _focus_distance(camera: Any, points: Array) -> float:
    """The depth of the middle of the subject's near half, which is the half that the camera sees."""
    depths = depths_from(camera, points)
    return float(depths.min() + np.ptp(depths) / 4)


def _focus_at(camera: Any, distance: float) -> None:
    if distance <= 0:
        raise AxiomError(f"That is behind {camera.name!r}, so it cannot be in focus. Use frame_subject first.")
    camera.data.dof.focus_object, camera.data.dof.focus_distance = None, distance


def _set_aperture(camera: Any, f_stop: float) -> None:
    """Sets the f-stop, corrected for the unit scale: Blender reads the aperture's width as if a unit were a metre."""
    camera.data.dof.aperture_fstop = f_stop * metres_per_unit()


def _describe_focus(camera: Any) -> Json:
    dof, unit = camera.data.dof, metres_per_unit()
    if not dof.use_dof:
        return {"depth_of_field": False}
    target = dof.focus_object
    distance = unit * (
        depths_from(camera, np.array([world_matrix(target).translation]))[0] if target else dof.focus_distance
    )
    # Sharp means blurred by less than 0.03 mm on a full-frame sensor.
    hyperfocal = (camera.data.lens / 1000) ** 2 / (dof.aperture_fstop / unit * 3e-5 or 1e-12)
    near, far = (hyperfocal * distance / (hyperfocal + sign * distance or 1e-12) for sign in (1, -1))
    return {
        "depth_of_field": True,
        "focus_distance_m": round(float(distance), 4),
        "f_stop": round(dof.aperture_fstop / unit, 3),
        "sharp_from_m": round(float(near), 4),
        "sharp_to_m": round(float(far), 4) if far > 0 else "infinity",
    }


@tool("changes", cost=free)
def configure_depth_of_field(
    focus_object_name: str | None = None,
    focus_distance_m: Annotated[float | None, "instead of an object", Between(1e-4, 1e6)] = None,
    f_stop: Annotated[float | None, "1.4 blurs much, 16 little", Between(0.1, 128)] = None,
    blades: Annotated[int | None, "sides of the bokeh; 0 is round", Between(0, 16)] = None,
    follow: Annotated[bool, "keep the object's origin in focus as things move, instead of its front now"] = False,
    enabled: bool = True,
    camera_object_name: CameraName = None,
) -> Json:
    """Focus the camera on an object or at a distance, and blur the background and foreground (bokeh) as a real lens
    would at this f-stop. It says from where to where the picture is sharp."""
    scene: Any = bpy.context.scene
    camera = camera_to_change(camera_object_name)
    if focus_object_name is not None and focus_distance_m is not None:
        raise AxiomError("Give only one of focus_object_name and focus_distance_m.")
    dof = own_data(camera).dof
    is_new = (
        not (dof.use_dof or dof.focus_object) and dof.focus_distance == dof.bl_rna.properties["focus_distance"].default
    )
    if enabled and is_new and focus_object_name is None and focus_distance_m is None:
        raise AxiomError("What is to be sharp? Give focus_object_name or focus_distance_m.")
    if f_stop is not None or (enabled and is_new):
        _set_aperture(camera, f_stop or 2.8)
    dof.use_dof, followed = enabled, dof.focus_object
    if focus_object_name is not None:
        _focus_at(camera, _focus_distance(camera, points_of([focus_object_name])))
        dof.focus_object = find_object(focus_object_name) if follow else None
    elif focus_distance_m is not None:
        _focus_at(camera, in_units(focus_distance_m))
    if followed and dof.focus_object != followed:
        note(f"The focus no longer follows {followed.name}.")
    if blades is not None:
        dof.aperture_blades = blades
    if scene.render.engine == "BLENDER_WORKBENCH" or camera.data.type != "PERSP":
        note("Only a perspective camera in Cycles or EEVEE blurs like a real lens.")
    return {"name": camera.name, **_describe_focus(camera)}

"""Lights whose power suits their distance."""

import math
from typing import Annotated, Any, Literal

import bpy
from mathutils import Vector

from ....core.colors import parse_color, to_hex
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.framing import THREE_QUARTER
from ...inspection.space import metres_per_unit, world_matrix
from ..common.arguments import Color, Vector3, to_change
from ..common.costs import one_object
from ..common.editing import in_units, new_object, own_data
from .aiming import Subjects, aim, describe_pose, direction_at, find_aim_point, points_of, require_size, sphere_around

# The light on the subject, in units of a sun's strength. A white surface then renders just short of white.
_IRRADIANCE = 3.0
# The solid angle that Blender spreads a light's watts over, as seen from straight ahead.
_SPREAD = {"POINT": 4 * math.pi, "SPOT": 4 * math.pi, "AREA": math.pi}
_RADII_AWAY = 4
_ROLE = "axiom_three_point_role"
# For each light: degrees round from the camera, degrees above the horizon, and width in radii of the subject.
_RIG = {"Key": (45, 40, 2.0), "Fill": (-55, 20, 3.0), "Rim": (-150, 50, 1.5)}
_MAX_LISTED = 5
Ratio = Annotated[float, "as a share of the key light", Between(0, 10)]


@tool("changes", cost=one_object)
def create_light(
    type: Literal["AREA", "POINT", "SPOT", "SUN"] = "AREA",
    name: str | None = None,
    location: Annotated[Vector3 | None, "world metres; default: above and in front of the target"] = None,
    look_at: Annotated[Vector3 | None, "world metres; default: the middle of the scene's objects"] = None,
    target_object_name: Annotated[str | None, "instead of look_at"] = None,
    power: Annotated[
        float | None, "watts, but 1 to 10 for a SUN; default: a good exposure at the target", Between(0, 1e9)
    ] = None,
    color: Color = "white",
    size: Annotated[float | None, "width in metres, or degrees for a SUN; wider is softer", Between(0, 1e6)] = None,
    spot_angle: Annotated[float | None, "the width of a SPOT's cone in degrees", Between(1, 180)] = None,
) -> Json:
    """Add a lamp aimed at a point or an object: a soft AREA light (softbox), a POINT bulb, a SPOT light or the SUN.
    Leave power out to get one that suits the distance, since twice as far needs four times the watts."""
    rgb = parse_color(color)[:3]
    target, points = find_aim_point(look_at, target_object_name)
    radius = sphere_around(points)[1]
    position = in_units(location) if location else target + direction_at(35, 50) * _RADII_AWAY * radius
    name = (name or "").strip() or type.title()
    data: Any = bpy.data.lights.new(name, type)
    light = new_object(name, data)
    if type == "POINT":  # A bulb needs no aim, and may be inside what it lights, as in a room.
        light.location, distance = position, max((position - target).length, radius / 2)
    else:
        aim(light, position, target)
        distance = (position - target).length
    data.color = rgb
    if type == "SUN":
        if size is not None and size > 180:
            raise AxiomError("The size of a SUN is an angle, of at most 180 degrees.")
        data.energy, data.angle = _IRRADIANCE if power is None else power, math.radians(2 if size is None else size)
        if data.energy > 10 * _IRRADIANCE:
            note("A sun's strength is not in watts: daylight is about 3, so this will burn the picture out.")
    else:
        data.energy = _energy(type, distance, _IRRADIANCE) if power is None else power / metres_per_unit() ** 2
        _set_width(data, distance / (2 if type == "AREA" else 20) if size is None else in_units(size))
    if type == "SPOT":
        covering = 2.4 * math.asin(min(radius / distance, 0.8)) if len(points) else math.radians(45)
        data.spot_size, data.spot_blend = covering if spot_angle is None else math.radians(spot_angle), 0.25
    elif spot_angle is not None:
        note("Only a SPOT has a cone, so spot_angle was not used.")
    return _describe(light) | {"distance": round((position - target).length * metres_per_unit(), 5)}


@tool("changes")
def setup_three_point_lighting(
    object_names: Subjects = None,
    brightness: Annotated[float, "1 is a normal exposure", Between(0.01, 100)] = 1,
    key_side: Annotated[Literal["LEFT", "RIGHT"], "as the camera sees it"] = "LEFT",
    fill_ratio: Ratio = 0.3,
    rim_ratio: Ratio = 0.8,
    key_color: Color = "white",
    fill_color: Color = "white",
    rim_color: Color = "white",
    other_lights: Annotated[Literal["KEEP", "HIDE"], "HIDE switches the scene's other lamps off"] = "KEEP",
) -> Json:
    """Light a subject like a studio portrait or product shot, with soft key, fill and rim (back) lights that are well
    exposed at any size. They are placed relative to the camera, so frame the shot first. Calling it again replaces
    its own three lights."""
    scene: Any = bpy.context.scene
    centre, radius = sphere_around(require_size(points_of(object_names), object_names))
    lights = sorted((item for item in scene.objects if item.type == "LIGHT"), key=lambda item: item.name, reverse=True)
    earlier = {item.get(_ROLE): item for item in lights if not item.library}
    front, side, rig = _towards_camera(scene), -1 if key_side == "LEFT" else 1, []
    looks = {"Key": (1, key_color), "Fill": (fill_ratio, fill_color), "Rim": (rim_ratio, rim_color)}
    for role, (azimuth, elevation, width) in _RIG.items():
        light, (share, color) = _rig_light(role, earlier.get(role)), looks[role]
        aim(light, centre + direction_at(side * azimuth, elevation, front) * _RADII_AWAY * radius, centre)
        light.data.energy = _energy("AREA", _RADII_AWAY * radius, _IRRADIANCE * brightness * share)
        light.data.color = parse_color(color)[:3]
        _set_width(light.data, width * radius)
        rig.append(light)
    others = [item for item in reversed(lights) if item not in rig and not item.hide_render]
    names = ", ".join(item.name for item in others[:_MAX_LISTED])
    if others and other_lights == "HIDE":
        for item in map(to_change, others):
            item.hide_render = item.hide_viewport = True
        note(f"These lights were switched off: {names}.")
    elif others:
        note(f"These lights shine too: {names}. other_lights=HIDE switches them off.")
    return {"lights": [_describe(light) for light in rig]}


def _rig_light(role: str, earlier: Any) -> Any:
    if not earlier:
        light = new_object(f"{role} Light", bpy.data.lights.new(f"{role} Light", "AREA"))
        light[_ROLE] = role
        return light
    own_data(earlier).type = "AREA"
    earlier.hide_render = earlier.hide_viewport = False
    return earlier


def _towards_camera(scene: Any) -> Any:
    """The side that the camera is on. Only its X and Y count, so that no light ends up under the floor."""
    if not scene.camera:
        note("The scene has no camera, so the lights suit a three-quarter view.")
        return Vector(THREE_QUARTER)
    rotation = world_matrix(scene.camera).to_quaternion()
    backwards = rotation @ Vector((0, 0, 1))
    return backwards if backwards.xy.length > 1e-3 else rotation @ Vector((0, -1, 0))


def _energy(kind: str, distance: float, irradiance: float) -> float:
    """The power that gives this irradiance. `distance` is in Blender units, since falloff ignores the unit scale."""
    return irradiance * _SPREAD[kind] * distance**2


def _set_width(data: Any, width: float) -> None:
    if data.type == "AREA":
        data.shape, data.size = "SQUARE", max(width, in_units(1e-4))  # With no area it would give no light.
    else:
        data.shadow_soft_size = width / 2


def _describe(light: Any) -> Json:
    data = light.data
    power = data.energy * (1 if data.type == "SUN" else metres_per_unit() ** 2)
    return describe_pose(light) | {"type": data.type, "power": float(f"{power:.4g}"), "color": to_hex(data.color)}

"""World lighting: an HDRI, or a physical sky with a sun."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

import bpy

from .....assets.packages import origin_of
from .....core.report import Json
from ....execution.registry import note, tool
from ....execution.schema import Between
from ....inspection.credits import give_credit
from ....inspection.framing import looking_from
from ....inspection.space import rounded
from ...common.arguments import to_change
from ...common.editing import in_units, new_object, own_data
from ...common.node_expressions import Graph
from ...common.paths import PathArgument
from ...common.replacing import retire_data, seal
from ...materials.images import find_image, in_color_space
from ...materials.shader import clear_nodes
from ..aiming import direction_at, place

Strength = Annotated[float, Between(0, 1_000)]
_SUN = "axiom_sky_sun"
# The sky is in physical units, and this brings daylight to a normal exposure. Blender 5's sky is brighter.
_SKY_EXPOSURE = 0.06 if bpy.app.version >= (5, 0, 0) else 0.1
_SUN_STRENGTH = 4
# How much of red, green and blue the air takes from a sun that is straight overhead.
_AIR_DEPTHS = (0.04, 0.09, 0.2)


def _new_world(name: str) -> tuple[Graph, Any]:
    """Gives the scene a new, empty world. Returns its graph and its Surface input.

    The earlier world is kept in the file if it may be the artist's work.
    """
    scene = to_change(bpy.context.scene)
    earlier, scene.world = scene.world, None
    mist = {name: getattr(earlier.mist_settings, name) for name in ("start", "depth", "falloff")} if earlier else {}
    if earlier:
        retire_data(earlier)
    world: Any = bpy.data.worlds.new(name)
    scene.world = world
    for setting, value in mist.items():  # These are settings of the mist pass, which a new sky should not reset.
        setattr(world.mist_settings, setting, value)
    graph, output = clear_nodes(world)
    return graph, output.inputs["Surface"]


def _finish() -> str:
    world: Any = bpy.context.scene.world  # type: ignore[union-attr]
    seal(world)
    return str(world.name)


def _background(graph: Graph, color: Any, strength: float) -> Any:
    return graph.node("ShaderNodeBackground", {"Color": color, "Strength": strength}).outputs[0]


def _sky_sun() -> Any:
    scene: Any = bpy.context.scene
    return next((item for item in scene.objects if item.type == "LIGHT" and _SUN in item and not item.library), None)


@tool("changes")
def load_hdri(
    path: Annotated[PathArgument, "an .hdr or .exr panorama"],
    strength: Annotated[Strength, "of its light and reflections"] = 1,
    background_strength: Annotated[float | None, "as the camera sees it; default: the same", Between(0, 1_000)] = None,
    rotation: Annotated[float, "degrees about Z, anticlockwise from above"] = 0,
) -> Json:
    """Light the scene with an HDRI environment map, and show it as the background, which can be dimmer or brighter
    than the light that it gives. It takes the place of the scene's world."""
    image = in_color_space(find_image(path), is_color=True)
    if abs(image.size[0] / image.size[1] - 2) > 0.05:
        note("A panorama is twice as wide as it is high. This image is not, so it is stretched.")
    if not image.is_float:
        note("This image has no high dynamic range, so its light is flat.")
    graph, surface = _new_world("HDRI")
    direction = graph.node("ShaderNodeTexCoord").outputs["Generated"]
    turned = graph.node("ShaderNodeMapping", {"Vector": direction, "Rotation": (0, 0, -math.radians(rotation))})
    color = graph.node("ShaderNodeTexEnvironment", {"Vector": turned.outputs[0]}, image=image).outputs[0]
    seen = strength if background_strength is None else background_strength
    is_camera = graph.node("ShaderNodeLightPath").outputs["Is Camera Ray"]
    shaders = (is_camera, _background(graph, color, strength), _background(graph, color, seen))
    graph.put(surface, graph.node("ShaderNodeMixShader", dict(enumerate(shaders))).outputs[0])
    if (sun := _sky_sun()) and not sun.hide_render:
        to_change(sun).hide_render = sun.hide_viewport = True
        note(f"{sun.name} belonged to the earlier sky, and was switched off.")
    if image.filepath:
        file = Path(os.path.realpath(bpy.path.abspath(image.filepath, library=image.library)))
        give_credit([to_change(bpy.context.scene).world], origin_of(file, file.stem))
    measured = {"strength": strength, "background_strength": seen, "rotation": rotation}
    return {"world": _finish(), "image": image.name, "pixels": list(image.size), **measured}


@tool("changes")
def setup_sky(
    sun_elevation: Annotated[float, "degrees: 60 is noon, 8 golden hour, -3 dusk", Between(-15, 89.9)] = 35,
    sun_azimuth: Annotated[float, "where it stands, in degrees from the front towards the right"] = -45,
    strength: Annotated[Strength, "1 is a normal exposure by day"] = 1,
    haze: Annotated[float, "1 is a clear day", Between(0, 10)] = 1,
) -> Json:
    """Put the scene outdoors under a physical sky with a matching sun, for a time of day such as noon, golden hour or
    sunset. It takes the place of the scene's world, and calling it again moves the same sun."""
    towards = direction_at(sun_azimuth, sun_elevation)
    graph, surface = _new_world("Sky")
    # EEVEE cannot draw the sky texture's sun, so every engine gets a sun lamp instead.
    sky = graph.node("ShaderNodeTexSky", sun_disc=False, sun_elevation=math.radians(sun_elevation))
    sky.sun_rotation = math.atan2(towards.x, towards.y)
    setattr(sky, "aerosol_density" if hasattr(sky, "aerosol_density") else "dust_density", haze)
    graph.put(surface, _background(graph, sky.outputs[0], strength * _SKY_EXPOSURE))
    if not (sun := _sky_sun()):
        sun = new_object("Sun", bpy.data.lights.new("Sun", "SUN"))
        sun[_SUN] = True
    place(to_change(sun), towards * in_units(10), looking_from(towards))
    air_mass = 1 / max(towards.z, 0.05)
    transmitted = [math.exp(-depth * air_mass) for depth in _AIR_DEPTHS]
    light = own_data(sun)
    light.color, light.angle = [part / transmitted[0] for part in transmitted], math.radians(0.55 + haze / 2)
    light.energy = strength * _SUN_STRENGTH * transmitted[0] if towards.z > 0 else 0
    sun.hide_render = sun.hide_viewport = False
    return {
        "world": _finish(),
        "sun": sun.name,
        "towards_sun": rounded(towards),
        "sun_strength": round(light.energy, 3),
    }

"""Fog, and gobos: masks in front of a spot light. Both are objects marked as effects, which framing ignores."""

import math
from typing import Annotated, Any, Literal

import bpy
from mathutils import Matrix, Vector

from .....core.colors import parse_color
from .....core.errors import AxiomError
from .....core.report import Json
from ....execution.registry import note, tool
from ....execution.schema import Between
from ....inspection.framing import EFFECT
from ....inspection.space import metres_per_unit, world_matrix
from ...common.arguments import Color, Vector3, find_object_to_change
from ...common.editing import in_units, own_data
from ...common.node_expressions import Graph
from ...common.paths import PathArgument
from ...common.replacing import retire_objects, seal
from ...materials.images import find_image, in_color_space
from ...materials.relief import Seed
from ...materials.shader import clear_nodes
from ...materials.slots import replace_materials
from ...modeling.creation import new_primitive
from ..aiming import points_of, sphere_around
from ..lights import create_light

# Half the fog's width, as a multiple of the subject's radius or the camera's distance, whichever is larger.
_FOG_REACH = 1.5
_GOBO_DEGREES = 65
# Where a gobo hangs, as a share of the way to its target. Further from the lamp, its shadow is sharper.
_GOBO_SHARE = 0.3
# Rays that pass within this many radii of a gobo's lamp count as its light, so the artist can soften the lamp.
_LAMP_RADII = 3
_LEAST_SPREAD = math.radians(4)


def _new_effect(kind: str, name: str, shape: str) -> tuple[Any, Graph, Any]:
    """Makes an object 1 unit wide with an empty material. Returns it, the material's graph and its output node."""
    item = new_primitive(shape, name, metres_per_unit(), [None] * 3)
    item[EFFECT], item.display_type = kind, "WIRE"
    material: Any = bpy.data.materials.new(name)
    replace_materials([item], material)
    return item, *clear_nodes(material)


def _effects(kind: str) -> list[Any]:
    scene: Any = bpy.context.scene
    return [item for item in scene.objects if item.get(EFFECT) == kind]


@tool("changes")
def add_fog(
    density: Annotated[
        float | None,
        "the share of light that a metre scatters; default: a light haze for the scene's size",
        Between(0, 1e3),
    ] = None,
    color: Color = "white",
    anisotropy: Annotated[float, "above 0 it glows around lights that face the camera", Between(-0.95, 0.95)] = 0.3,
    location: Annotated[
        Vector3 | None, "of its box's centre; default: around the scene's objects and the camera"
    ] = None,
    dimensions: Annotated[Vector3 | None, "of its box, in metres; a low one makes ground mist"] = None,
) -> Json:
    """Fill the air with fog, mist or haze, in which light beams show as god rays. It is a box of volume, since fog in
    the world would shut out the sun and the sky. Calling it again replaces its own fog."""
    if dimensions and min(dimensions) <= 0:
        raise AxiomError("dimensions must all be greater than 0.")
    rgba = parse_color(color)
    retire_objects(_effects("fog"), "Fog")
    centre, radius = sphere_around(points_of(None))
    scene: Any = bpy.context.scene
    to_camera = (world_matrix(scene.camera).translation - centre).length if scene.camera else 4 * radius
    size: Any = in_units(dimensions) if dimensions else Vector([2 * _FOG_REACH * max(radius, to_camera)] * 3)
    per_unit = 0.5 / max(size) if density is None else density * metres_per_unit()
    item, graph, output = _new_effect("fog", "Fog", "CUBE")
    item.location, item.scale = centre if location is None else in_units(location), size
    volume = graph.node("ShaderNodeVolumeScatter", {"Color": rgba, "Density": per_unit, "Anisotropy": anisotropy})
    graph.put(output.inputs["Volume"], volume.outputs[0])
    seal(item)
    described = {"name": item.name, "dimensions": [round(side * metres_per_unit(), 4) for side in size]}
    return described | {
        "density": round(per_unit / metres_per_unit(), 6),
        "light_through": round(math.exp(-per_unit * max(size)), 3),
    }


@tool("changes")
def add_gobo(
    pattern: Literal["BLINDS", "WINDOW", "LEAVES"] = "BLINDS",
    path: Annotated[PathArgument | None, "instead of a pattern: an image whose white lets light through"] = None,
    light_object_name: Annotated[str | None, "a SPOT light from create_light; default: a new one"] = None,
    target_object_name: Annotated[str | None, "what the pattern falls on; default: the scene's objects"] = None,
    repeats: Annotated[int, "slats, panes or leaves across the beam", Between(1, 200)] = 10,
    rotation: Annotated[float, "degrees"] = 0,
    softness: Annotated[float, "0 gives sharp edges", Between(0, 1)] = 0.15,
    seed: Seed = 0,
) -> Json:
    """Cast patterned light and shadow, as through window blinds, window panes or foliage (a gobo or cookie). It hangs
    a mask that the camera does not see in front of a spot light, in place of that light's earlier one."""
    new_light = None
    if light_object_name is None:
        new_light = create_light("SPOT", "Gobo Light", target_object_name=target_object_name, spot_angle=_GOBO_DEGREES)
        light_object_name = new_light["name"]
    light = find_object_to_change(light_object_name, "LIGHT")
    if light.data.type != "SPOT" or light.data.spot_size > math.radians(160):
        raise AxiomError(
            "A gobo needs a SPOT light of up to 160 degrees. Leave light_object_name out to get a new one."
        )
    retire_objects(item for item in _effects("gobo") if item.parent == light)
    matrix = world_matrix(light)
    target = sphere_around(points_of(None if target_object_name is None else [target_object_name]))[0]
    distance = _GOBO_SHARE * ((target - matrix.translation).length or in_units(1))
    width = 2.1 * distance * math.tan(light.data.spot_size / 2)
    own_data(light).shadow_soft_size = softness * width / repeats / 2
    item, graph, output = _new_effect("gobo", f"{light.name} Gobo", "PLANE")
    item.parent, item.matrix_parent_inverse = light, Matrix.Diagonal((*matrix.to_scale(), 1)).inverted_safe()
    item.location.z, item.rotation_euler.z, item.scale = -distance, math.radians(rotation), (width,) * 3
    item.visible_camera = item.visible_diffuse = item.visible_glossy = False
    item.visible_transmission = item.visible_volume_scatter = False
    blocking = graph.node("ShaderNodeBsdfDiffuse", {"Color": (0, 0, 0, 1)}).outputs[0]
    spread = math.atan(_LAMP_RADII * light.data.shadow_soft_size / distance) + _LEAST_SPREAD
    opening = _opening(graph, pattern, path, repeats, seed)
    passes = graph.math("MAXIMUM", opening, _is_other_light(graph, distance / width, spread))
    shaders = (passes, blocking, graph.node("ShaderNodeBsdfTransparent").outputs[0])
    graph.put(output.inputs["Surface"], graph.node("ShaderNodeMixShader", dict(enumerate(shaders))).outputs[0])
    seal(item)
    if not light.data.use_shadow:
        light.data.use_shadow = True
        note(f"Shadows were switched on for {light.name}.")
    result = {"light": light.name, "gobo": item.name, "pattern": "IMAGE" if path else pattern}
    return result | ({"new_light": new_light} if new_light else {})


def _is_other_light(graph: Graph, lamp_height: float, spread: float) -> Any:
    """A socket that is 1 for a ray that misses the gobo's lamp, so that the gobo casts no shadow in other lights."""
    local = graph.vector("SUBTRACT", graph.node("ShaderNodeTexCoord").outputs["Object"], (0, 0, lamp_height))
    turn = graph.node("ShaderNodeVectorTransform", {0: local}, convert_from="OBJECT", convert_to="WORLD")
    ray = graph.node("ShaderNodeNewGeometry").outputs["Incoming"]
    alignment = graph.vector("DOT_PRODUCT", graph.vector("NORMALIZE", turn.outputs[0]), ray)
    return graph.math("LESS_THAN", graph.math("ABSOLUTE", alignment), math.cos(spread))


def _opening(graph: Graph, pattern: str, path: str | None, repeats: int, seed: int) -> Any:
    """A socket that is 1 where the gobo lets light through."""
    uv = graph.node("ShaderNodeTexCoord").outputs["UV"]
    if path is not None:
        image = in_color_space(find_image(path), is_color=False)
        return graph.node("ShaderNodeTexImage", {"Vector": uv}, image=image, extension="CLIP").outputs[0]
    if pattern == "LEAVES":
        place = graph.vector("ADD", uv, (0, 0, seed % 1_000))
        return graph.map_range(graph.noise(place, 1 / repeats, 3), (0.48, 0.52))
    across, up, _ = graph.split(graph.vector("FRACTION", graph.vector("SCALE", uv, repeats)))
    if pattern == "BLINDS":
        return graph.math("GREATER_THAN", up, 0.5)
    return graph.math("GREATER_THAN", graph.math("MINIMUM", across, up), 0.15)

"""Colours that are stored in an image or on a mesh."""

from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ....core.colors import parse_color, to_hex
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.arrays import read_all
from ...inspection.meshes import positions
from ...inspection.space import world_matrix
from ..common.arguments import Axis, Color, find_object_to_change
from ..common.editing import own_data
from ..common.node_expressions import Graph
from .images import find_image, has_transparency, in_color_space
from .relief import add_bump
from .shader import principled, surface_colors, unlink
from .slots import own_materials, surfaces
from .surface import describe_surface

Role = Literal["BASE_COLOR", "ROUGHNESS", "METALLIC", "NORMAL", "BUMP", "ALPHA", "EMISSION"]
_INPUTS = {"BASE_COLOR": "Base Color", "BUMP": "Normal", "EMISSION": "Emission Color"}
_GRID_PIXELS = 1024
_BUMP_METRES = 0.005


@tool("changes")
def assign_image_texture(
    object_name: str,
    path: Annotated[str, "an image file, the name of a loaded image, or UV_GRID or COLOR_GRID for a test pattern"],
    role: Role = "BASE_COLOR",
    tiling: Annotated[float, "how often it repeats across the UV map", Between(0.001, 10_000)] = 1,
    slot: Annotated[int | None, "only this slot's material, from 0; default: all", Between(0, 32_766)] = None,
) -> Json:
    """Put a picture, photo, logo or texture map (PNG, JPEG, EXR) on an object: as its colour, or as a roughness,
    metallic, normal, bump, alpha or emission map, each in the right colour space. It follows the UV map, so use
    unwrap_object first; with none, it is projected from six sides."""
    items = surfaces([object_name])
    image = _image(path, is_color=role in ("BASE_COLOR", "EMISSION"))
    lacks_uvs = any(item.type == "MESH" and not item.data.uv_layers for item in items)
    if lacks_uvs and role == "NORMAL":
        raise AxiomError(f"A normal map needs a UV map, and {object_name!r} has none. Use unwrap_object first.")
    if lacks_uvs:
        note("It has no UV map, so the image is projected from six sides, which does not export.")
    materials = own_materials(items, object_name, slot)
    for material in materials:
        _connect_image(material, image, role, tiling, is_box_projected=lacks_uvs)
    return {"image": image.name, "pixels": list(image.size), "materials": list(map(describe_surface, materials))}


def _connect_image(material: Any, image: Any, role: Role, tiling: float, *, is_box_projected: bool) -> None:
    inputs = principled(material).inputs
    graph, socket = Graph(material.node_tree), inputs[_INPUTS.get(role, role.title())]
    unlink(socket)
    texture = graph.node("ShaderNodeTexImage", image=image, projection="BOX" if is_box_projected else "FLAT")
    graph.tree.nodes.active = texture  # Solid shading shows the active image node.
    if is_box_projected or tiling != 1:
        coordinates = graph.node("ShaderNodeTexCoord").outputs["Generated" if is_box_projected else "UV"]
        mapping = graph.node("ShaderNodeMapping", {"Vector": coordinates, "Scale": (tiling,) * 3})
        graph.put(texture.inputs["Vector"], mapping.outputs[0])
    value = texture.outputs["Alpha" if role == "ALPHA" and has_transparency(image) else "Color"]
    if role == "NORMAL":
        graph.put(socket, graph.node("ShaderNodeNormalMap", {"Color": value}).outputs[0])
    elif role == "BUMP":
        add_bump(graph, socket, value, _BUMP_METRES)
    else:
        graph.put(socket, value)
    if role == "EMISSION" and not inputs["Emission Strength"].default_value:
        inputs["Emission Strength"].default_value = 1


def _image(given: str, *, is_color: bool) -> Any:
    if given not in ("UV_GRID", "COLOR_GRID"):
        return in_color_space(find_image(given), is_color=is_color)
    image: Any = bpy.data.images.new(given, _GRID_PIXELS, _GRID_PIXELS)
    image.generated_type = given
    return in_color_space(image, is_color=is_color)


@tool("changes")
def add_vertex_color(
    object_name: str,
    color: Color,
    to_color: Annotated[Color | None, "for a gradient that ends in this"] = None,
    axis: Annotated[Axis, "of the gradient, in the world"] = "Z",
    selected_only: Annotated[bool, "only the vertices that are selected in Edit Mode"] = False,
    name: Annotated[str, "of the colour attribute"] = "Color",
) -> Json:
    """Paint a mesh's vertices with one colour or a gradient from one colour to another, such as from bottom to top, and
    wire that colour attribute into its material so that it renders."""
    item = find_object_to_change(object_name, "MESH")
    mesh, start, end = own_data(item), parse_color(color), parse_color(color if to_color is None else to_color)
    chosen = read_all(mesh.vertices, "select", "?").ravel() | (not selected_only)
    if not chosen.any():
        wanted = "selected vertices" if selected_only else "vertices"
        raise AxiomError(f"{item.name!r} has no {wanted} to paint.")
    if (existing := mesh.attributes.get(name)) and name not in mesh.color_attributes:
        raise AxiomError(f"{name!r} is an attribute of type {existing.data_type}. Give another name.")
    layer = existing or mesh.color_attributes.new(name, "FLOAT_COLOR", "POINT")
    along = positions(mesh) @ np.array(world_matrix(item))["XYZ".index(axis), :3]
    part = ((along - along[chosen].min()) / (np.ptp(along[chosen]) or 1))[:, None]
    is_per_corner = layer.domain == "CORNER"
    vertices = read_all(mesh.loops, "vertex_index", "i4").ravel() if is_per_corner else slice(None)
    painted = (np.array(start) * (1 - part) + np.array(end) * part)[vertices]
    colors = np.where(chosen[vertices, None], painted, read_all(layer.data, "color", "f4", 4))
    layer.data.foreach_set("color", colors.astype("f4").ravel())
    mesh.color_attributes.active_color_name = mesh.color_attributes.default_color_name = layer.name
    mesh.update()
    for material in own_materials([item], item.name):
        for socket in surface_colors(material):
            if not any(getattr(link.from_node, "layer_name", None) == layer.name for link in socket.links):
                unlink(socket)
                graph = Graph(material.node_tree)
                graph.put(socket, graph.node("ShaderNodeVertexColor", layer_name=layer.name).outputs[0])
        material.diffuse_color = colors.mean(axis=0)
    return {
        "name": item.name,
        "attribute": layer.name,
        "vertices": int(chosen.sum()),
        "mean": to_hex(colors.mean(axis=0)),
    }

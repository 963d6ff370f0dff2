"""An object's colour."""

from typing import Annotated, Any, Literal

from ....core.colors import Rgba, parse_color, to_hex
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...inspection.shading import describe_material
from ..common.arguments import Color, find_object_to_change
from ..common.editing import own_data
from .shader import surface_colors
from .slots import own_materials, surfaces

_TINT_LABEL = "Tint"


@tool("changes", core=True, cost=free, rare=("texture",))
def set_color(
    object_name: str,
    color: Color,
    texture: Annotated[Literal["REPLACE", "TINT"], "what to do with a texture that gives the colour"] = "REPLACE",
) -> Json:
    """Colour an object, a light or all the parts under an empty. Other objects keep theirs."""
    item = find_object_to_change(object_name)
    rgba = parse_color(color)
    if item.type == "LIGHT":
        own_data(item).color = rgba[:3]
        return {"name": item.name, "light_color": to_hex(item.data.color)}
    return {"name": item.name} | paint_objects(surfaces([object_name]), rgba, item.name, tint=texture == "TINT")


def paint_objects(items: list[Any], rgba: Rgba, name: str, *, tint: bool = False) -> Json:
    """Gives the objects a colour. An object with no material gets a new one called `name`."""
    for item in items:
        item.color = rgba
    materials = own_materials(items, name)
    for material in materials:
        set_material_color(material, rgba, tint=tint)
    return {"materials": [describe_material(material) for material in materials]}


def set_material_color(material: Any, rgba: Rgba, *, tint: bool = False) -> None:
    material.diffuse_color = rgba
    for socket in surface_colors(material):
        if socket.is_linked and tint:
            note(f"The linked colour of {material.name} was tinted.")
            _tint_input(material.node_tree, socket).default_value = rgba
            continue
        if socket.is_linked:
            note(f"The linked colour of {material.name} was replaced; its texture nodes are still there.")
            material.node_tree.links.remove(socket.links[0])
        socket.default_value = (*rgba[:3], 1)
        if rgba[3] < 1 and (alpha := socket.node.inputs.get("Alpha")):
            alpha.default_value = rgba[3]


def _tint_input(tree: Any, socket: Any) -> Any:
    """Returns the second colour input of a Multiply node in front of `socket`. Tinting again reuses the node."""
    source = socket.links[0].from_socket
    is_tinted = source.node.type == "MIX" and source.node.label == _TINT_LABEL
    mix = source.node if is_tinted else tree.nodes.new("ShaderNodeMix")
    inputs = {entry.identifier: entry for entry in mix.inputs}
    if not is_tinted:
        mix.label, mix.data_type, mix.blend_type = _TINT_LABEL, "RGBA", "MULTIPLY"
        inputs["Factor_Float"].default_value = 1
        tree.links.new(source, inputs["A_Color"])
        tree.links.new(next(entry for entry in mix.outputs if entry.identifier == "Result_Color"), socket)
    return inputs["B_Color"]

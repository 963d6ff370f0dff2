"""Colours and materials."""

from typing import Annotated, Any, Literal

import bpy

from ...core.colors import Rgba, parse_color, to_hex
from ...core.errors import AxiomError
from ...core.report import Json
from ..execution.call import current_call
from ..inspection.shading import active_output, color_sockets, describe_material, uses_nodes
from .arguments import Color, find_object_to_change
from .registry import tool

_TINT_LABEL = "Tint"


@tool("changes", core=True)
def set_color(
    object_name: str,
    color: Color,
    texture: Annotated[Literal["REPLACE", "TINT"], "what to do with a texture that gives the colour"] = "REPLACE",
) -> Json:
    """Set the colour that an object has in renders and in the viewport. Other objects keep theirs.
    It works on lights too."""
    item = find_object_to_change(object_name)
    rgba = parse_color(color)
    if item.type == "LIGHT":
        if item.data.users > 1 or item.data.library:
            item.data = item.data.copy()
        item.data.color = rgba[:3]
        return {"name": item.name, "light_color": to_hex(item.data.color)}
    if not hasattr(item.data, "materials") or item.type in ("GPENCIL", "GREASEPENCIL", "VOLUME"):
        children = [child.name for child in item.children[:10]]
        advice = f" Colour its children instead: {', '.join(children)}." if children else ""
        raise AxiomError(f"{item.name!r} is of type {item.type}, which has no surface to colour.{advice}")
    return {"name": item.name} | paint_object(item, rgba, tint=texture == "TINT")


def paint_object(item: Any, rgba: Rgba, *, tint: bool = False) -> Json:
    if not item.material_slots:
        if item.data.library:
            item.data = item.data.copy()
        item.data.materials.append(None)
    notes: list[str] = []
    materials = [_own_material(item, slot, notes) for slot in item.material_slots]
    for material in materials:
        _set_material_color(material, rgba, tint, notes)
    item.color = rgba
    result = {"materials": [describe_material(material) for material in materials]}
    return result | {"note": " ".join(notes)} if notes else result


def _own_material(item: Any, slot: Any, notes: list[str]) -> Any:
    """The slot's material, made or copied so that no other object shows it."""
    material = slot.material
    data_is_shared = slot.link == "DATA" and (item.data.users - item.data.use_fake_user > 1 or item.data.library)
    if material is None:
        material = bpy.data.materials.new(item.name)
    elif data_is_shared or material.users > 1 or material.library:
        notes.append(f"{material.name} is shared, so {item.name} got a copy of it.")
        material = material.copy()
        material.use_fake_user = False
    elif before := current_call().before:
        before.touch(material)
    if data_is_shared:
        slot.link = "OBJECT"
    if slot.material != material:
        slot.material = material
    return material


def _set_material_color(material: Any, rgba: Rgba, tint: bool, notes: list[str]) -> None:
    material.diffuse_color = rgba
    if not uses_nodes(material):
        material.use_nodes = True
    for socket in color_sockets(material) or [_add_surface(material, notes)]:
        if socket.is_linked and tint:
            notes.append(f"The linked colour of {material.name} was tinted.")
            _tint_input(material.node_tree, socket).default_value = rgba
            continue
        if socket.is_linked:
            notes.append(f"The linked colour of {material.name} was replaced; its texture nodes are still there.")
            material.node_tree.links.remove(socket.links[0])
        socket.default_value = (*rgba[:3], 1)
        if rgba[3] < 1 and (alpha := socket.node.inputs.get("Alpha")):
            alpha.default_value = rgba[3]


def _add_surface(material: Any, notes: list[str]) -> Any:
    tree = material.node_tree
    output = active_output(material) or tree.nodes.new("ShaderNodeOutputMaterial")
    shader = tree.nodes.new("ShaderNodeBsdfPrincipled")
    shader.location = (output.location.x - 300, output.location.y)
    tree.links.new(shader.outputs[0], output.inputs[0])
    notes.append(f"{material.name} had no shader with a colour, so it got a Principled BSDF.")
    return shader.inputs["Base Color"]


def _tint_input(tree: Any, socket: Any) -> Any:
    """The second colour of a Multiply node in front of `socket`. Tinting again reuses the node."""
    source = socket.links[0].from_socket
    is_tinted = source.node.type == "MIX" and source.node.label == _TINT_LABEL
    mix = source.node if is_tinted else tree.nodes.new("ShaderNodeMix")
    inputs = {entry.identifier: entry for entry in mix.inputs}
    if not is_tinted:
        mix.label, mix.data_type, mix.blend_type = _TINT_LABEL, "RGBA", "MULTIPLY"
        mix.location = (socket.node.location.x - 200, socket.node.location.y)
        inputs["Factor_Float"].default_value = 1
        tree.links.new(source, inputs["A_Color"])
        tree.links.new(next(entry for entry in mix.outputs if entry.identifier == "Result_Color"), socket)
    return inputs["B_Color"]

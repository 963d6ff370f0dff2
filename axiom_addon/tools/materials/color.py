"""An object's colour."""

from collections import defaultdict
from typing import Annotated, Any, Literal

import bpy

from ....core.colors import Rgba, parse_color, to_hex
from ....core.errors import AxiomError
from ....core.report import Json
from ...inspection.shading import active_output, color_sockets, describe_material, uses_nodes
from ..arguments import Color, find_object_to_change, to_change
from ..editing import is_shared, own_data
from ..registry import note, tool

_TINT_LABEL = "Tint"


@tool("changes", core=True)
def set_color(
    object_name: str,
    color: Color,
    texture: Annotated[Literal["REPLACE", "TINT"], "what to do with a texture that gives the colour"] = "REPLACE",
) -> Json:
    """Set the colour that an object has in renders and in the viewport. Other objects keep theirs.
    It works on lights too, and on all the parts under an empty."""
    item = find_object_to_change(object_name)
    rgba = parse_color(color)
    if item.type == "LIGHT":
        own_data(item).color = rgba[:3]
        return {"name": item.name, "light_color": to_hex(item.data.color)}
    parts = [item] if _has_surface(item) else list(filter(_has_surface, item.children_recursive))
    if not parts:
        raise AxiomError(f"{item.name!r} is of type {item.type}, which has no surface to colour.")
    for part in parts:
        find_object_to_change(part.name)
    return {"name": item.name} | paint_objects(parts, rgba, item.name, tint=texture == "TINT")


def _has_surface(item: Any) -> bool:
    return hasattr(item.data, "materials") and item.type not in ("GPENCIL", "GREASEPENCIL", "VOLUME")


def paint_objects(items: list[Any], rgba: Rgba, name: str, *, tint: bool = False) -> Json:
    """`name` is for the material that is made where they have none."""
    slots_by_material: dict[Any, list[Any]] = defaultdict(list)
    for item in items:
        if not item.material_slots:
            if item.data.library:
                item.data = item.data.copy()
            item.data.materials.append(None)
        for slot in item.material_slots:
            slots_by_material[slot.material].append(slot)
        item.color = rgba
    materials = [_own_material(material, slots, name) for material, slots in slots_by_material.items()]
    for material in materials:
        _set_material_color(material, rgba, tint)
    return {"materials": [describe_material(material) for material in materials]}


def _own_material(material: Any, slots: list[Any], name: str) -> Any:
    """The material of `slots`, made or copied so that nothing else shows it."""
    on_shared_data = [slot for slot in slots if slot.link == "DATA" and is_shared(slot.id_data.data)]
    if material is None:
        material = bpy.data.materials.new(name)
    elif on_shared_data or material.users > len(slots) or material.library:
        note(f"{material.name} is shared, so {name} got a copy of it.")
        material = material.copy()
        material.use_fake_user = False
    else:
        to_change(material)
    for slot in on_shared_data:
        slot.link = "OBJECT"
    for slot in slots:
        if slot.material != material:
            slot.material = material
    return material


def _set_material_color(material: Any, rgba: Rgba, tint: bool) -> None:
    material.diffuse_color = rgba
    if not uses_nodes(material):
        material.use_nodes = True
    for socket in color_sockets(material) or [_add_surface(material)]:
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


def _add_surface(material: Any) -> Any:
    tree = material.node_tree
    output = active_output(material) or tree.nodes.new("ShaderNodeOutputMaterial")
    shader = tree.nodes.new("ShaderNodeBsdfPrincipled")
    shader.location = (output.location.x - 300, output.location.y)
    tree.links.new(shader.outputs[0], output.inputs[0])
    note(f"{material.name} had no shader with a colour, so it got a Principled BSDF.")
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

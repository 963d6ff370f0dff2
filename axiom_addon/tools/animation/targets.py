"""Finding the property to animate, and copying shared data so that only the named object is animated."""

import re
from typing import Any

import bpy

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.shading import color_sockets, uses_nodes
from ..common.arguments import find_in, find_object_to_change, to_change
from ..common.editing import is_shared, own_data
from ..common.properties import Property, find_property

_COLOR_NAMES = ("color", "colour", "base_color")
# These names mean shader inputs. A material has viewport settings with some of the same names, which renders ignore.
_SHADER_INPUTS = (*_COLOR_NAMES, "roughness", "metallic", "alpha", "emission_color", "emission_strength")


def first_name(path: str) -> str:
    return re.split(r"[.\[]", path.strip(), maxsplit=1)[0]


def find_holder(
    object_name: str | None, bone_name: str | None, shape_key_name: str | None, material_name: str | None
) -> Any:
    """Returns the named object, bone, shape key or material, or else the scene."""
    if sum(name is not None for name in (bone_name, shape_key_name, material_name)) > 1:
        raise AxiomError("Give only one of bone_name, shape_key_name and material_name.")
    if object_name is None:
        if bone_name is not None or shape_key_name is not None:
            raise AxiomError("bone_name and shape_key_name need object_name too.")
        if material_name is not None:
            return to_change(find_in(bpy.data.materials, material_name, "material"))
        return to_change(bpy.context.scene)
    if bone_name is not None:
        item = find_object_to_change(object_name, "ARMATURE")
        if not item.pose:  # A new armature has no pose until it is evaluated.
            bpy.context.evaluated_depsgraph_get()
        return find_in(item.pose.bones if item.pose else {}, bone_name, f"bone in {item.name!r}")
    item = find_object_to_change(object_name)
    if shape_key_name is not None:
        keys = getattr(item.data, "shape_keys", None)
        find_in(keys.key_blocks if keys else {}, shape_key_name, f"shape key in {item.name!r}")
        return own_data(item).shape_keys.key_blocks[shape_key_name]
    if material_name is not None:
        materials = {material.name: material for material in materials_of(item)}
        return own_material(item, find_in(materials, material_name, f"material on {item.name!r}"))
    return item


def materials_of(item: Any) -> list[Any]:
    return list(dict.fromkeys(slot.material for slot in item.material_slots if slot.material))


def own_material(item: Any, material: Any) -> Any:
    """Returns the material, or a copy of it for this object if the material is shared."""
    slots = [slot for slot in item.material_slots if slot.material == material]
    on_shared_data = [slot for slot in slots if slot.link == "DATA" and is_shared(item.data)]
    if not (on_shared_data or material.library or material.users - material.use_fake_user > len(slots)):
        return to_change(material)
    copy = material.copy()
    note(f"{material.name} is shared, so {item.name} got a copy of it, {copy.name}.")
    for slot in on_shared_data:
        slot.link = "OBJECT"
    for slot in slots:
        slot.material = copy
    return copy


def find_animated(holder: Any, path: str) -> Property:
    """Finds the property to key, by a Blender path or a short name such as energy, color or world.strength."""
    if isinstance(holder, bpy.types.Object):
        found = _of_object(holder, path)
    elif isinstance(holder, bpy.types.Material):
        found = _shader_input(holder, path) or find_property(holder, path)
    elif isinstance(holder, bpy.types.Scene):
        found = _of_scene(holder, path)
    else:
        found = find_property(holder, path)
    if not found.rna.is_animatable or found.rna.is_readonly or found.rna.type in ("STRING", "POINTER", "COLLECTION"):
        raise AxiomError(f"Blender cannot animate {found.name} of {found.owner.bl_rna.name}.")
    return found


def with_viewport_color(holder: Any, path: str, found: Property) -> list[Property]:
    """Returns `found`, and for a shader's colour also the material's viewport colour, which Solid shading shows."""
    material = getattr(holder, "active_material", holder)
    is_shader_color = path in _COLOR_NAMES and isinstance(found.owner, bpy.types.NodeSocket)
    if is_shader_color and isinstance(material, bpy.types.Material):
        return [found, Property(material, "diffuse_color")]
    return [found]


def _of_scene(scene: Any, path: str) -> Property:
    if first_name(path) not in scene.bl_rna.properties:
        raise AxiomError(f"The scene has no property {path[:100]!r}. For an object's, give object_name.")
    is_of_world = scene.world and first_name(path) == "world"
    found = _shader_input(scene.world, path.partition(".")[2]) if is_of_world else None
    return found or find_property(scene, path)


def _of_object(item: Any, path: str) -> Property:
    name = first_name(path)
    if name in _SHADER_INPUTS and hasattr(item.data, "materials"):
        if not item.active_material:
            raise AxiomError(f"{item.name!r} has no material whose {name} could change. Call set_color first.")
        material = own_material(item, item.active_material)
        return _shader_input(material, path) or find_property(material, path)
    is_own = name in item.bl_rna.properties and not (name == "color" and item.type == "LIGHT")
    if item.data and not is_own and name in item.data.bl_rna.properties:
        path = f"data.{path}"
    if (owner := find_property(item, path).owner.id_data) != item:
        _unshare(item, owner)
    return find_property(item, path)


def _unshare(item: Any, owner: Any) -> None:
    material = next((entry for entry in materials_of(item) if owner in (entry, entry.node_tree)), None)
    modifiers = [modifier for modifier in item.modifiers if getattr(modifier, "node_group", None) == owner]
    if owner in (item.data, getattr(item.data, "shape_keys", None), getattr(item.data, "node_tree", None)):
        own_data(item)
    elif material:
        own_material(item, material)
    elif modifiers and (owner.library or owner.users - owner.use_fake_user > len(modifiers)):
        note(f"{owner.name} is shared, so {item.name} got a copy of it.")
        copy = owner.copy()
        for modifier in modifiers:
            modifier.node_group = copy
    elif not modifiers and not isinstance(owner, bpy.types.Object) and is_shared(owner):
        raise AxiomError(f"{owner.name!r} is used by more than {item.name!r}. Give the object a copy of it first.")


def _shader_input(owner: Any, path: str) -> Property | None:
    """Finds an input of a material's or a world's shader by its identifier, ignoring case."""
    if not uses_nodes(owner):  # Before Blender 5, such a material renders in its viewport colour.
        is_color = path in _COLOR_NAMES and isinstance(owner, bpy.types.Material)
        return Property(owner, "diffuse_color") if is_color else None
    name = first_name(path)
    for color in color_sockets(owner):
        inputs = {socket.identifier.casefold().replace(" ", "_"): socket for socket in color.node.inputs}
        socket = color if name in _COLOR_NAMES else inputs.get(name.casefold().replace(" ", "_"))
        if socket is None or not hasattr(socket, "default_value"):
            continue
        if socket.is_linked:
            source = socket.links[0].from_node.name
            raise AxiomError(
                f"{name} of {owner.name!r} comes from the node {source!r}, so keyframes on it would do nothing. "
                f'Animate an input of that node, as in node_tree.nodes["{source}"].inputs[0].default_value.'
            )
        glow = inputs.get("emission_color")
        if name == "emission_strength" and glow and not glow.is_linked and not any(glow.default_value[:3]):
            note(f"The emission colour of {owner.name} is black, so it does not glow until that is set.")
        to_change(owner)
        return find_property(socket, "default_value" + path.strip()[len(name) :])
    return None

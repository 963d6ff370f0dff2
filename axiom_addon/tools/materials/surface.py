"""Making, changing, reading and assigning materials."""

from typing import Annotated, Any

import bpy

from ....core.colors import parse_color
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...execution.schema import Between
from ...inspection.description import MAX_NAMES, some_names
from ...inspection.shading import color_sockets, describe_material
from ..common.arguments import Color, find_in, find_object, to_change
from ..common.mesh_editing import Direction, FaceIndices, mesh_editor
from .color import set_material_color
from .shader import principled, unlink
from .slots import own_materials, replace_materials, surfaces

Fraction = Annotated[float | None, Between(0, 1)]
Opacity = Annotated[Fraction, "1 is opaque, and 0 invisible"]
Transmission = Annotated[Fraction, "1 is glass or water"]
Strength = Annotated[float | None, Between(0, 1_000_000)]
Ior = Annotated[float | None, "1.33 for water, 1.5 for glass", Between(1, 10)]
_INPUTS = {
    "metallic": "Metallic",
    "roughness": "Roughness",
    "alpha": "Alpha",
    "transmission": "Transmission Weight",
    "ior": "IOR",
    "emission_strength": "Emission Strength",
}


@tool("changes", cost=free)
def create_material(
    name: str,
    color: Color = "#cccccc",
    object_names: Annotated[list[str] | None, "to put it on at once"] = None,
    metallic: Fraction = None,
    roughness: Fraction = None,
    emission_color: Color | None = None,
    emission_strength: Strength = None,
    alpha: Opacity = None,
    transmission: Transmission = None,
    ior: Ior = None,
) -> Json:
    """Make a new named material of one colour, to share between objects. Put it on them here, or later with
    assign_material."""
    values = dict(locals())
    material: Any = bpy.data.materials.new(name.strip() or "Material")
    _set_surface(material, values)
    if object_names:
        replace_materials(surfaces(object_names), material)
    else:
        material.use_fake_user = True  # Otherwise saving would drop it.
        note("It is on no object yet. assign_material puts it on one.")
    return describe_surface(material)


@tool("changes", cost=free)
def set_material(
    object_name: Annotated[str | None, "change this object only, or all the parts under it"] = None,
    material_name: Annotated[str | None, "instead: change it on every object that has it"] = None,
    color: Color | None = None,
    metallic: Fraction = None,
    roughness: Fraction = None,
    emission_color: Color | None = None,
    emission_strength: Strength = None,
    alpha: Opacity = None,
    transmission: Transmission = None,
    ior: Ior = None,
) -> Json:
    """Change how a surface looks: metallic like chrome or gold, shiny and reflective or rough and matte, glowing like
    neon (emission), see-through (alpha), or clear as glass (transmission). What is not given stays as it is."""
    values = dict(locals())
    if (object_name is None) == (material_name is None):
        raise AxiomError("set_material needs either object_name or material_name.")
    if all(values[name] is None for name in (*_INPUTS, "color", "emission_color")):
        raise AxiomError(f"set_material needs something to set: color, emission_color, {', '.join(_INPUTS)}.")
    if object_name is None:
        materials = [to_change(find_in(bpy.data.materials, material_name or "", "material"))]
    else:
        materials = own_materials(surfaces([object_name]), object_name)
    for material in materials:
        _set_surface(material, values)
    return {"materials": [describe_surface(material) for material in materials[:MAX_NAMES]]}


def _set_surface(material: Any, values: Json) -> None:
    inputs = principled(material).inputs
    if values["color"] is not None:
        set_material_color(material, parse_color(values["color"]))
    wanted = {socket: values[name] for name, socket in _INPUTS.items() if values[name] is not None}
    glow = inputs["Emission Color"]
    # Emission needs both a colour and a strength, and in a new material one of them is zero.
    if values["emission_color"] is not None:
        wanted[glow.identifier] = parse_color(values["emission_color"])
        wanted.setdefault("Emission Strength", inputs["Emission Strength"].default_value or 1)
    elif values["emission_strength"] and not glow.is_linked and not describe_material(material).get("emission"):
        wanted[glow.identifier] = inputs["Base Color"].default_value[:]
    if values["transmission"] and not inputs["Roughness"].is_linked and inputs["Roughness"].default_value == 0.5:
        wanted.setdefault("Roughness", 0)  # At Blender's default roughness, glass is frosted.
    for name, value in wanted.items():
        unlink(inputs[name])
        inputs[name].default_value = value
    match_other_engines(material)


def match_other_engines(material: Any) -> None:
    """Copies the shader's values to the separate settings that Solid shading and EEVEE read."""
    inputs = principled(material).inputs
    material.metallic, material.roughness = inputs["Metallic"].default_value, inputs["Roughness"].default_value
    material.diffuse_color[3] = inputs["Alpha"].default_value
    if inputs["Transmission Weight"].default_value:
        material.use_raytrace_refraction = True


@tool("reads")
def get_material(
    material_name: str | None = None, object_name: Annotated[str | None, "instead: all of this object's"] = None
) -> Json:
    """Inspect a material's settings: its rendered colour, metal, roughness, glow, transparency and image textures, and
    which objects use it. With no name, it lists the file's materials."""
    if material_name is not None:
        materials = [find_in(bpy.data.materials, material_name, "material")]
    elif object_name is not None:
        materials = list(dict.fromkeys(s.material for s in find_object(object_name).material_slots if s.material))
    else:
        return {"names": some_names(bpy.data.materials, 200), "count": len(bpy.data.materials)}
    users: dict[Any, list[Any]] = {material: [] for material in materials[:MAX_NAMES]}
    for item in bpy.data.objects:
        for material in {slot.material for slot in item.material_slots} & users.keys():
            users[material].append(item)
    return {"materials": [describe_surface(entry) | {"objects": some_names(found)} for entry, found in users.items()]}


def describe_surface(material: Any) -> Json:
    described = describe_material(material)
    if sockets := color_sockets(material):
        for name, identifier in _INPUTS.items():
            if (socket := sockets[0].node.inputs.get(identifier)) and name != "emission_strength":
                described[name] = "from a node" if socket.is_linked else round(socket.default_value, 4)
        nodes = [node for node in material.node_tree.nodes if node.type == "TEX_IMAGE" and node.image]
        if images := list(dict.fromkeys(node.image for node in nodes if node.outputs[0].is_linked))[:MAX_NAMES]:
            described["images"] = [
                {"name": image.name, "color_space": image.colorspace_settings.name} for image in images
            ]
    return described


@tool("changes", cost=free)
def assign_material(
    material_name: str,
    object_names: Annotated[list[str] | None, "default the selection; an empty stands for all under it"] = None,
    direction: Direction = None,
    face_indices: FaceIndices = None,
    selected_faces: Annotated[bool, "only the faces that are selected in Edit Mode"] = False,
) -> Json:
    """Put an existing material on objects, in place of what they have, or on only some of their faces."""
    material, items = find_in(bpy.data.materials, material_name, "material"), surfaces(object_names)
    result = {"material": material.name, "objects": some_names(items)}
    if direction is None and face_indices is None and not selected_faces:
        replace_materials(items, material)
        return result
    return result | {"faces": sum(_assign_to_faces(item, material, direction, face_indices) for item in items)}


def _assign_to_faces(item: Any, material: Any, direction: Any, indices: list[int] | None) -> int:
    with mesh_editor(find_object(item.name, "MESH")) as editor:
        faces = editor.faces(direction, indices)
        in_slots = [slot.material for slot in item.material_slots]
        # The other faces need a slot of their own, or they would take this material too.
        if not in_slots:
            item.data.materials.append(None)
            in_slots.append(None)
        if material not in in_slots:
            item.data.materials.append(material)
            in_slots.append(material)
        for face in faces:
            face.material_index = in_slots.index(material)
        return len(faces)

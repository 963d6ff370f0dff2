"""The job that bakes one map with Cycles."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.report import Json
from ..inspection.shading import active_output, color_sockets, uses_nodes

FORMATS = {".png": "PNG", ".exr": "OPEN_EXR", ".tif": "TIFF", ".tiff": "TIFF"}
RESULT_FILE = "baked"
_COLORS = ("BASE_COLOR", "DIFFUSE", "EMIT", "COMBINED")
# Cycles has no pass for these: its diffuse colour is black on metal. They are shown as light instead.
_SHADER_INPUTS = {"BASE_COLOR": "Base Color", "METALLIC": "Metallic"}


def perform(
    folder: Path, target: str, sources: list[str], kind: str, side: int, samples: int, suffix: str, options: Json
) -> Json:
    """`options` are those of Blender's operator."""
    scene: Any = bpy.context.scene
    scene.render.engine, scene.cycles.device, scene.cycles.samples = "CYCLES", "CPU", samples
    scene.cycles.use_denoising = False
    item, others = bpy.data.objects[target], [bpy.data.objects[name] for name in sources]
    _select([item, *others], options.get("cage_object"))
    is_color = kind in _COLORS
    # 8 bits would band a normal map, and clip light.
    is_deep = kind == "NORMAL" or suffix == ".exr"
    image: Any = bpy.data.images.new("Axiom", side, side, alpha=True, float_buffer=is_deep, is_data=not is_color)
    for material in {material for each in others or [item] for material in _materials(each)}:
        if kind in _SHADER_INPUTS:
            _show_as_light(material, _SHADER_INPUTS[kind])
    for material in _materials(item, are_own=bool(others)):
        material.node_tree.nodes.active = node = material.node_tree.nodes.new("ShaderNodeTexImage")
        node.image, node.select = image, True
    passes = {"pass_filter": {"COLOR"}} if kind == "DIFFUSE" else {}
    bake: Any = bpy.ops.object.bake
    bake(
        type="EMIT" if kind in _SHADER_INPUTS else kind,
        target="IMAGE_TEXTURES",
        save_mode="INTERNAL",
        use_clear=True,
        use_selected_to_active=bool(others),
        normal_space="TANGENT",
        normal_r="POS_X",
        normal_b="POS_Z",
        **passes,
        **options,
    )
    image.pixels.foreach_get(values := np.empty(side * side * 4, "f4"))
    pixels = values.reshape(-1, 4)
    measured = {"mean": pixels[:, :3].mean(axis=0, dtype="f8").round(3).tolist()}
    measured["variation"] = round(float(pixels[:, :3].std(axis=0, dtype="f8").max()), 4)
    pixels[:, 3] = 1
    image.pixels.foreach_set(values)
    image.file_format = FORMATS[suffix]
    image.save(filepath=str(folder / RESULT_FILE))
    return measured


def _select(items: list[Any], cage: str | None) -> None:
    """Hidden ones too."""
    context: Any = bpy.context
    if context.object and context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for item in context.view_layer.objects:
        item.select_set(False)
    for item in (*items, *([bpy.data.objects[cage]] if cage else [])):
        if context.scene.collection not in item.users_collection:
            context.scene.collection.objects.link(item)
        item.hide_viewport = item.hide_select = False
        item.hide_set(False)
        item.hide_render = item.name == cage
        item.select_set(item.name != cage)
    context.view_layer.objects.active = items[0]


def _materials(item: Any, *, are_own: bool = False) -> list[Any]:
    """Every slot gets one with nodes. With `are_own`, no other object has them."""
    if not item.material_slots:
        item.data.materials.append(None)
    for slot in item.material_slots:
        material = slot.material or bpy.data.materials.new("Axiom")
        slot.link = "OBJECT"
        slot.material = material.copy() if are_own or material.library else material
        if not uses_nodes(slot.material):
            slot.material.use_nodes = True
    return [slot.material for slot in item.material_slots]


def _show_as_light(material: Any, name: str) -> None:
    tree, colors = material.node_tree, color_sockets(material)
    light = tree.nodes.new("ShaderNodeEmission").inputs[0]
    light.default_value = (0, 0, 0, 1)
    if socket := colors and (colors[0] if name == "Base Color" else colors[0].node.inputs.get(name)):
        if socket.is_linked:
            tree.links.new(socket.links[0].from_socket, light)
        else:
            light.default_value = socket.default_value if socket.type == "RGBA" else (*[socket.default_value] * 3, 1)
        tree.links.new(light.node.outputs[0], active_output(material).inputs[0])
    elif output := active_output(material):
        tree.links.new(light.node.outputs[0], output.inputs[0])

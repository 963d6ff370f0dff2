"""The job that bakes one map with Cycles."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.report import Json
from ...inspection.shading import active_output, uses_nodes

FORMATS = {".png": "PNG", ".exr": "OPEN_EXR", ".tif": "TIFF", ".tiff": "TIFF"}
RESULT_FILE = "baked"
_COLORS = ("BASE_COLOR", "DIFFUSE", "EMIT", "COMBINED")
# Cycles has no pass for these inputs (its diffuse colour is black on metal), so they are baked as emission.
_SHADER_INPUTS = {"BASE_COLOR": "Base Color", "METALLIC": "Metallic"}
_SHOWN = "axiom_shown"
_SAMPLED_POINTS = 50_000
_HEADROOM = 1.2
# The least extrusion, as a share of the target's size, for sources that lie right on its surface.
_LEAST_EXTRUSION = 0.01


def bake_map(
    folder: Path,
    target: str,
    sources: list[str],
    extrusion: float | None,
    kind: str,
    side: int,
    samples: int,
    suffix: str,
    options: Json,
) -> Json:
    """Bakes one map into the job's folder, and returns measurements of it.

    `options` go to Blender's bake operator. With no `extrusion`, the rays start just past the sources.
    """
    scene: Any = bpy.context.scene
    scene.render.engine, scene.cycles.device, scene.cycles.samples = "CYCLES", "CPU", samples
    scene.cycles.use_denoising = False
    item, others = bpy.data.objects[target], [bpy.data.objects[name] for name in sources]
    _select([item, *others], options.get("cage_object"))
    protrusion = _protrusion(item, others) if others else 0
    if extrusion is None:
        extrusion = protrusion * _HEADROOM + max(item.dimensions[:]) * _LEAST_EXTRUSION
    is_color = kind in _COLORS and suffix != ".exr"  # Blender would save colour as sRGB, and an EXR is read as linear.
    # 8 bits would band a normal map, and clip light.
    is_float = kind == "NORMAL" or suffix == ".exr"
    image: Any = bpy.data.images.new("Axiom", side, side, alpha=True, float_buffer=is_float, is_data=not is_color)
    for material in {material for each in others or [item] for material in _materials(each)}:
        if kind in _SHADER_INPUTS and (output := active_output(material)):
            _show_as_emission(output.inputs[0], _SHADER_INPUTS[kind])
    for material in _materials(item, copy=bool(others)):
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
        cage_extrusion=extrusion / (item.matrix_world.median_scale or 1),  # It is in the object's own coordinates.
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
    return measured | {"protrusion": protrusion}


def _protrusion(item: Any, sources: list[Any]) -> float:
    """How far the sources rise above the item's surface, judged by a sample of their vertices."""
    graph = bpy.context.evaluated_depsgraph_get()
    surface, matrix = item.evaluated_get(graph), item.matrix_world
    furthest = 0.0
    for source in sources:
        points, into_item = source.evaluated_get(graph).to_mesh().vertices, matrix.inverted_safe() @ source.matrix_world
        for number in range(0, len(points), len(points) * len(sources) // _SAMPLED_POINTS + 1):
            is_found, nearest, normal, _ = surface.closest_point_on_mesh(local := into_item @ points[number].co)
            if is_found:
                height = normal * max((local - nearest).dot(normal), 0)
                furthest = max(furthest, (matrix.to_3x3() @ height).length)
    return furthest


def _select(items: list[Any], cage: str | None) -> None:
    """Selects the objects for baking, hidden ones too, and makes the first one active."""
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


def _materials(item: Any, *, copy: bool = False) -> list[Any]:
    """Gives each of the item's slots a material with nodes, and returns them. With `copy`, each is a new copy."""
    if not item.material_slots:
        item.data.materials.append(None)
    for slot in item.material_slots:
        material = slot.material or bpy.data.materials.new("Axiom")
        slot.link = "OBJECT"
        slot.material = material.copy() if copy or material.library else material
        if not uses_nodes(slot.material):
            slot.material.use_nodes = True
    return [slot.material for slot in item.material_slots]


def _show_as_emission(socket: Any, name: str, groups: tuple[Any, ...] = ()) -> int:
    """Makes each shader that reaches the socket emit its input `name`, so that the material's own mixes blend them.

    `groups` are the group nodes around the socket. Returns what reaches it: 0 for no colour, 1 a glow, 2 a surface.
    """
    if not (link := next((link for link in socket.links if not link.is_muted), None)):
        return 0
    node, source, tree = link.from_node, link.from_socket, socket.id_data
    if node.type == "GROUP" and node.node_tree and not node.mute and source.type == "SHADER":
        ends = (end for end in node.node_tree.nodes if end.type == "GROUP_OUTPUT" and end.is_active_output)
        return max((_show_as_emission(_twin(source, end), name, (*groups, node)) for end in ends), default=0)
    if node.type == "GROUP_INPUT" and groups and source.type == "SHADER":
        return _show_as_emission(_twin(source, groups[-1]), name, groups[:-1])
    if sides := [side for side in node.inputs if side.type == "SHADER" and source.type == "SHADER"]:
        kinds = [_show_as_emission(side, name, groups) for side in sides]
        # Transparency does not darken a colour, and a glow on top does not tint it.
        if min(kinds) < max(kinds) and (not min(kinds) or node.type == "ADD_SHADER"):
            tree.links.new(sides[kinds.index(max(kinds))].links[0].from_socket, socket)
        return max(kinds)
    if _SHOWN in node:  # A shader or a group can be used twice.
        return int(node[_SHOWN])
    inputs = {each.identifier: each for each in node.inputs} if source.type == "SHADER" else {}
    color = None if node.mute or node.type == "BSDF_TRANSPARENT" else inputs.get("Base Color") or inputs.get("Color")
    shown = color if name == "Base Color" else color and inputs.get(name)
    emission = tree.nodes.new("ShaderNodeEmission")
    emission.inputs[0].default_value = (*[float(node.type == "BSDF_METALLIC")] * 3, 1)
    if shown and shown.is_linked and not shown.links[0].is_muted:
        tree.links.new(shown.links[0].from_socket, emission.inputs[0])
    elif shown:
        emission.inputs[0].default_value = shown.default_value if shown == color else (*[shown.default_value] * 3, 1)
    tree.links.new(emission.outputs[0], socket)
    emission[_SHOWN] = kind = 0 if not color else 1 if node.type == "EMISSION" else 2
    return kind


def _twin(socket: Any, node: Any) -> Any:
    """The node's input for a socket on the other side of a group's boundary."""
    return next(other for other in node.inputs if other.identifier == socket.identifier)

"""The job that exports. Its scene is a copy, so it is rearranged to suit the format."""

from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.modes import enter_object_mode
from ...inspection.shading import color_sockets
from .formats import Format, format_of, operator, scale_all

RESULT_FOLDER = "exported"
_SHOWN_NAMES = 4


def export_objects(folder: Path, file_name: str, names: list[str], factor: float, animation: bool) -> Json:
    """Exports the named objects into the job's folder. `factor` converts the scene's unit to the file's."""
    scene: Any = bpy.context.scene
    entry, target = format_of(file_name), folder / RESULT_FOLDER / file_name
    enter_object_mode()
    items = [bpy.data.objects[name] for name in names]
    notes = _flatten_procedural_colors(items) if entry.name not in ("STL", "PLY") else []
    scene.unit_settings.scale_length = 1
    if abs(factor - 1) > 1e-6:
        items.append(scale_all([item for item in scene.objects if not item.library], factor, target.stem))
    _select(items)
    target.parent.mkdir()
    if "FINISHED" not in operator(entry.exporter)(filepath=str(target), **_options(entry, target, animation)):
        raise AxiomError(f"Blender's {entry.name} exporter gave up.")
    return {"notes": notes}


def _select(items: list[Any]) -> None:
    scene: Any = bpy.context.scene
    layer: Any = bpy.context.view_layer
    present = set(scene.collection.objects)
    for item in (item for item in items if item not in present):
        scene.collection.objects.link(item)  # Its own collection may be hidden or excluded.
    layer.update()
    for item in list(layer.objects.selected):
        item.select_set(False)
    for item in items:
        item.hide_viewport = item.hide_render = item.hide_select = False
        item.hide_set(False)
    layer.update()
    for item in items:
        item.select_set(True)


def _options(entry: Format, target: Path, animation: bool) -> Json:
    match entry.name:
        case "glTF":
            kind = "GLB" if target.suffix.lower() == ".glb" else "GLTF_SEPARATE"
            wanted = {"export_animations": animation, "export_cameras": True, "export_lights": True}
            return {
                "export_format": kind,
                "use_selection": True,
                "use_active_scene": True,
                "export_apply": True,
            } | wanted
        case "FBX":
            # The scale option avoids a scale of 100 in game engines.
            fixed = {
                "apply_scale_options": "FBX_SCALE_ALL",
                "add_leaf_bones": False,
                "bake_anim_use_all_actions": False,
            }
            return {"use_selection": True, "path_mode": "COPY", "embed_textures": True, "bake_anim": animation} | fixed
        case "USD":
            return {"selected_objects_only": True, "export_animation": animation, "convert_world_material": False}
        case "OBJ":
            return {"export_selected_objects": True, "path_mode": "COPY", "export_pbr_extensions": True}
    return {"export_selected_objects": True}


def _flatten_procedural_colors(items: list[Any]) -> list[str]:
    """Replaces procedural colours with plain ones, which exporters would write as white. Returns a note of it."""
    flattened = []
    for material in {slot.material for item in items for slot in item.material_slots} - {None}:
        for socket in color_sockets(material):
            if socket.is_linked and not _comes_from_stored_colors(socket):
                material.node_tree.links.remove(socket.links[0])
                socket.default_value = material.diffuse_color
                flattened.append(material.name)
    if not flattened:
        return []
    listing = ", ".join(sorted(set(flattened))[:_SHOWN_NAMES])
    return [f"Only image textures can be exported, so procedural ones became a plain colour: {listing}."]


def _comes_from_stored_colors(socket: Any) -> bool:
    nodes = [socket.links[0].from_node]
    for node in nodes:  # The list grows as the search goes upstream.
        if node.type in ("TEX_IMAGE", "VERTEX_COLOR", "ATTRIBUTE", "RGB", "GROUP"):
            return True
        nodes += {link.from_node for entry in node.inputs for link in entry.links}.difference(nodes)
    return False

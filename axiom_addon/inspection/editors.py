"""What is selected in each of Blender's editors. The panel asks at every redraw, so nothing here reads a whole mesh."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy

# Finding the selected keys takes about a millisecond for this many.
_MAX_COUNTED_KEYS = 1_500


class Chosen(NamedTuple):
    # Such as "objects", "faces", "nodes" or "lines".
    kind: str
    # None where counting would take too long.
    amount: int | None
    # The name of what holds them, such as the node tree, or of the first of them.
    name: str


def chosen_in_editor() -> Chosen | None:
    """For the context's editor. Any editor with no selection of its own has that of the 3D view."""
    context: Any = bpy.context
    space = context.space_data
    match space and space.type:
        case "NODE_EDITOR" if tree := space.edit_tree:
            if len(nodes := selected_nodes()) == 1:
                return Chosen("nodes", 1, nodes[0].label or nodes[0].name)
            return Chosen("nodes" if nodes else "tree", len(nodes or tree.nodes), owner_of_tree(space).name)
        case "GRAPH_EDITOR" | "DOPESHEET_EDITOR" if chosen := _chosen_keys():
            return chosen
        case "SEQUENCE_EDITOR":
            return Chosen("strips", len(strips), strips[0].name) if (strips := selected_strips()) else None
        case "TEXT_EDITOR":
            return _chosen_lines(space.text) if space.text else None
        case "IMAGE_EDITOR" if space.show_uvedit:
            return Chosen("uvs", None, context.edit_object.name)
        case "IMAGE_EDITOR":
            return Chosen("image", 1, space.image.name) if space.image else None
    return _chosen_in_scene()


def selected_nodes() -> list[Any]:
    context: Any = bpy.context
    return [node for node in context.space_data.edit_tree.nodes if node.select]


def owner_of_tree(space: Any) -> Any:
    """The material, world, light or scene that the shown tree is a part of, or else the node group itself."""
    return space.id if space.edit_tree.is_embedded_data and space.id else space.edit_tree


def selected_strips() -> Sequence[Any]:
    return getattr(bpy.context, "selected_strips", None) or getattr(bpy.context, "selected_sequences", None) or ()


def shown_curves() -> Sequence[Any]:
    context: Any = bpy.context
    return context.visible_fcurves or ()


def selected_span(text: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    """The line and the column, both from 0, of the selection's start and end. A line's very start ends the last one."""
    ends = (text.current_line_index, text.current_character), (text.select_end_line_index, text.select_end_character)
    start, end = sorted(ends)
    if end[0] > start[0] and not end[1]:
        end = (end[0] - 1, len(text.lines[end[0] - 1].body))
    return start, end


def _chosen_lines(text: Any) -> Chosen:
    start, end = selected_span(text)
    return Chosen("text", 1, text.name) if start == end else Chosen("lines", end[0] - start[0] + 1, text.name)


def _chosen_keys() -> Chosen | None:
    context: Any = bpy.context
    if not (curves := shown_curves()):
        return None
    if sum(len(curve.keyframe_points) for curve in curves) > _MAX_COUNTED_KEYS:
        return Chosen("keyframes", None, curves[0].id_data.name)
    if keys := context.selected_editable_keyframes:
        return Chosen("keyframes", len(keys), ", ".join(dict.fromkeys(key.id_data.name for key in keys)))
    channels = [curve for curve in curves if curve.select]
    return Chosen("channels", len(channels), channels[0].id_data.name) if channels else None


def _chosen_in_scene() -> Chosen | None:
    context: Any = bpy.context
    objects = context.view_layer.objects
    if context.mode == "EDIT_MESH":
        meshes = [item.data for item in context.objects_in_mode_unique_data if item.data.total_vert_sel]
        totals = {"faces": "total_face_sel", "edges": "total_edge_sel", "vertices": "total_vert_sel"}
        for kind, total in totals.items():
            if count := sum(getattr(mesh, total) for mesh in meshes):
                names = (item.name for item in context.objects_in_mode if item.data.total_vert_sel)
                return Chosen(kind, count, ", ".join(names))
    elif bones := context.selected_pose_bones or context.selected_bones:
        return Chosen("bones", len(bones), bones[0].name)
    if not (count := len(objects.selected)):
        return None
    first = objects.active if objects.active and objects.active.select_get() else objects.selected[0]
    return Chosen("objects", count, first.name)

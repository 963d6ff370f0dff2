"""What is selected in an editor other than the 3D view, in the detail that a model needs to work on it."""

from collections.abc import Callable
from typing import Any

import bmesh
import bpy
import numpy as np

from ....core.report import Json
from ....safety.truncation import cut_to
from ...inspection.animation import keyed_curves
from ...inspection.arrays import read_all
from ...inspection.context import in_area, window_manager
from ...inspection.details.paging import Part, Rows, few
from ...inspection.details.sequencer import describe_strip
from ...inspection.editors import (
    chosen_in_editor,
    owner_of_tree,
    selected_nodes,
    selected_span,
    selected_strips,
    shown_curves,
)
from ...inspection.space import rounded
from ...inspection.values import present
from ..nodes.reading import describe_link_state, describe_node
from ..nodes.trees import arguments_for

_MAX_BYTES = 9_000
_DESCRIBED, _NAMED = 12, 60
_TEXT_CHARACTERS = 4_000
_MAX_UV_FACES = 50_000


def describe_editor() -> Json:
    """For the context's editor. Empty if its selection is the 3D view's, which the scene's summary has."""
    context: Any = bpy.context
    if not (chosen := chosen_in_editor()) or chosen.kind not in _DESCRIBERS:
        return {}
    described: Json = cut_to(
        {"editor": context.area.ui_type} | present(_DESCRIBERS[chosen.kind](context.space_data)), _MAX_BYTES
    )
    return described


def editors_part() -> Part:
    described = []
    for window in window_manager().windows:
        for area in window.screen.areas:
            with in_area(window, area):
                described.append(describe_editor())
    return {"editors": Rows(list(filter(None, described)))}


def _nodes(space: Any) -> Json:
    tree, owner, nodes = space.edit_tree, owner_of_tree(space), selected_nodes()
    described = set(nodes[:_DESCRIBED])
    links = [link for link in tree.links if link.from_node in described or link.to_node in described]
    return {
        "for_node_tools": arguments_for(owner, tree),
        "python": repr(tree),
        "node_count": len(tree.nodes),
        "selected_nodes": few(nodes, lambda node: node.name, _NAMED),
        "active_node": tree.nodes.active in nodes and tree.nodes.active.name,
        "settings": list(map(describe_node, nodes[:_DESCRIBED])),
        "links": few(links, describe_link_state, _NAMED),
    }


def _keyframes(_: Any) -> Json:
    flags = [(curve, read_all(curve.keyframe_points, "select_control_point", "?")[:, 0]) for curve in shown_curves()]
    chosen = [pair for pair in flags if pair[1].any()] or [pair for pair in flags if pair[0].select]
    return {
        "selected_key_count": sum(int(selected.sum()) for _, selected in chosen),
        "curves": few(chosen, lambda pair: _curve(*pair), 2 * _DESCRIBED),
    }


def _curve(curve: Any, selected: Any) -> Json:
    frames, values = read_all(curve.keyframe_points, "co", "f4", 2)[selected].T
    users = (o for o in bpy.context.selected_objects or () if curve in keyed_curves(o))
    described = {"in": repr(curve.id_data), "data_path": curve.data_path, "index": curve.array_index}
    if len(frames) > _DESCRIBED:
        keys: Json = {"selected_keys": len(frames), "from_frame": float(frames[0]), "to_frame": float(frames[-1])}
    else:
        keys = {"selected_frames": rounded(frames), "values": rounded(values)}
    return described | present({"object": next((item.name for item in users), None), "keys": len(selected), **keys})


def _strips(_: Any) -> Json:
    strips = selected_strips()
    return {
        "selected_strips": few(strips, lambda strip: strip.name, _NAMED),
        "python_of_first": repr(strips[0]),
        "settings": [
            describe_strip((strip, strip.parent_meta() or strip.id_data.sequence_editor))
            for strip in strips[:_DESCRIBED]
        ],
    }


def _lines(space: Any) -> Json:
    text = space.text
    start, end = selected_span(text)
    part: Json
    whole = {"text": text.name, "python": repr(text), "line_count": len(text.lines)}
    if start == end:
        content, part = text.as_string(), {"cursor_line": start[0] + 1}
    else:
        content, part = text.region_as_string(range=(start, end)), {"selected_lines": [start[0] + 1, end[0] + 1]}
    more = len(content) > _TEXT_CHARACTERS and "read_text has the rest."
    return whole | part | {"content": content[:_TEXT_CHARACTERS], "more": more}


def _image(space: Any) -> Json:
    if not (image := space.image):
        return {}
    return {
        "image": image.name,
        "source": image.source,
        "file": image.filepath,
        "size": any(image.size) and list(image.size),
        "color_space": image.colorspace_settings.name,
        "has_unsaved_paint": image.is_dirty,
    }


def _uvs(space: Any) -> Json:
    context: Any = bpy.context
    return _image(space) | {"uvs": few(context.objects_in_mode_unique_data, _selected_uvs, 3)}


def _selected_uvs(item: Any) -> Json:
    settings: Any = bpy.context.tool_settings
    shape: Any = bmesh.from_edit_mesh(item.data)
    if not (layer := shape.loops.layers.uv.active) or len(shape.faces) > _MAX_UV_FACES:
        return {"object": item.name, "uv_map": layer and layer.name}

    def is_selected(corner: Any) -> bool:
        # From Blender 5.0, a synced selection can be finer than the mesh's.
        if settings.use_uv_select_sync and not getattr(shape, "uv_select_sync_valid", False):
            return bool(corner.face.select if settings.mesh_select_mode[2] else corner.vert.select)
        is_flagged = corner.uv_select_vert if bpy.app.version >= (5, 0) else corner[layer].select
        return bool(is_flagged and (corner.face.select or settings.use_uv_select_sync))

    points, faces = [], []
    for index, face in enumerate(shape.faces):
        points += (corners := [corner[layer].uv[:] for corner in face.loops if is_selected(corner)])
        if len(corners) == len(face.loops):
            faces.append(index)
    bounds = points and {"min": rounded(np.min(points, axis=0)), "max": rounded(np.max(points, axis=0))}
    described = {"object": item.name, "uv_map": layer.name, "selected_corners": len(points)}
    return described | present({"whole_faces": few(faces, limit=_NAMED), "bounds": bounds})


_DESCRIBERS: dict[str, Callable[[Any], Json]] = {
    **dict.fromkeys(("nodes", "tree"), _nodes),
    **dict.fromkeys(("keyframes", "channels"), _keyframes),
    **dict.fromkeys(("lines", "text"), _lines),
    "strips": _strips,
    "image": _image,
    "uvs": _uvs,
}

"""Descriptions of the scene and of one object, bounded so that they fit a model's context."""

import itertools
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bmesh
import bpy

from ...core.colors import to_hex
from ...core.report import Json
from .shading import describe_material
from .space import WITH_GEOMETRY, box_around, evaluate, extent, metres_per_unit, placement, rounded, world_box

MAX_NAMES = 20


def _face_count(item: Any) -> int:
    return len(item.data.polygons) if item.type == "MESH" else 0


SORT_KEYS: dict[str, Callable[[Any], Any]] = {
    "name": lambda item: item.name.casefold(),
    "height": lambda item: (item.type not in WITH_GEOMETRY, -world_box(item, item.matrix_world)[1].z),
    "size": lambda item: -item.dimensions.length,
    "faces": lambda item: -_face_count(item),
}


def _names(items: Any) -> list[str]:
    names = [item.name for item in itertools.islice(items, MAX_NAMES)]
    return [*names, f"... and {len(items) - MAX_NAMES} more"] if len(items) > MAX_NAMES else names


def describe_scene(
    keep: Callable[[Any], bool] | None = None, sort_by: str | None = None, offset: int = 0, limit: int = MAX_NAMES
) -> Json:
    evaluate()
    context: Any = bpy.context
    scene, objects = context.scene, context.view_layer.objects
    summary: Json = {
        "mode": context.mode,
        "active": objects.active and objects.active.name,
        "selected": _names(list(objects.selected)),
        **_selected_elements(),
        "blender": bpy.app.version_string,
        "file": Path(bpy.data.filepath).name or None,
        "frame": {"current": scene.frame_current, "start": scene.frame_start, "end": scene.frame_end},
        "engine": scene.render.engine,
        "camera": scene.camera and scene.camera.name,
        "counts": dict(Counter(item.type for item in scene.objects)),
    }
    if metres_per_unit() != 1:
        summary["metres_per_blender_unit"] = round(metres_per_unit(), 8)
    matching = list(filter(keep, scene.objects))
    if sort_by:
        matching.sort(key=SORT_KEYS[sort_by])
    else:  # The selection first, then the newest: those are what a request most often means.
        selected = set(objects.selected)
        matching.sort(key=lambda item: (item not in selected, -item.session_uid))
    summary["objects"] = [_brief(item) for item in matching[offset : offset + limit]]
    if (rest := len(matching) - offset - limit) > 0:
        summary["more"] = f"{rest} more objects match. Filter, or call get_scene with offset={offset + limit}."
    return summary


def _selected_elements() -> Json:
    context: Any = bpy.context
    if context.mode == "EDIT_MESH":
        mesh = context.view_layer.objects.active.data
        counts = {"vertices": mesh.total_vert_sel, "edges": mesh.total_edge_sel, "faces": mesh.total_face_sel}
        return {"selected_elements": counts}
    if context.mode in ("POSE", "EDIT_ARMATURE"):
        return {"selected_bones": _names(context.selected_pose_bones or context.selected_bones or [])}
    return {}


def _brief(item: Any) -> Json:
    unit = metres_per_unit()
    brief = {"name": item.name, "type": item.type, "location": rounded(item.matrix_world.translation, unit)}
    if item.type in WITH_GEOMETRY:
        low, high = world_box(item, item.matrix_world)
        brief["dimensions"] = rounded(high - low, unit)
    optional = {
        "faces": _face_count(item),
        "material": item.active_material and item.active_material.name,
        "parent": item.parent and item.parent.name,
        "hidden": not item.visible_get(),
    }
    return brief | {key: value for key, value in optional.items() if value}


def describe_object(item: Any) -> Json:
    evaluate()
    animation, keys = item.animation_data, keyframe_counts(item)
    action = animation and animation.action
    optional = {
        "parent": item.parent and item.parent.name,
        "children": _names(item.children),
        "with_children": _extent_with_children(item),
        "collections": _names(item.users_collection),
        "linked_from": item.library and Path(item.library.filepath).name,
        "materials": [describe_material(slot.material) for slot in item.material_slots[:MAX_NAMES] if slot.material],
        "modifiers": [{"name": modifier.name, "type": modifier.type} for modifier in item.modifiers[:MAX_NAMES]],
        "constraints": [{"name": entry.name, "type": entry.type} for entry in item.constraints[:MAX_NAMES]],
        "animation": action and {"action": action.name, "frames": rounded(action.frame_range), "keys": keys},
        "drivers": animation and [curve.data_path for curve in animation.drivers[:MAX_NAMES]],
    }
    return {
        **placement(item),
        "type": item.type,
        "visible": item.visible_get(),
        "renders": not item.hide_render,
        **_describe_data(item),
        **{key: value for key, value in optional.items() if value},
    }


def _extent_with_children(item: Any) -> Json | None:
    family = [item, *children] if (children := item.children_recursive) else []
    corners = [corner for part in family if part.type in WITH_GEOMETRY for corner in world_box(part, part.matrix_world)]
    return extent(*box_around(corners)) if corners else None


def _describe_data(item: Any) -> Json:
    data = item.data
    if item.type == "MESH":
        if item.mode == "EDIT":
            edited = bmesh.from_edit_mesh(data)
            counts = {"vertices": len(edited.verts), "edges": len(edited.edges), "faces": len(edited.faces)}
        else:
            counts = {"vertices": len(data.vertices), "edges": len(data.edges), "faces": len(data.polygons)}
        if item.modifiers:
            counts["faces_after_modifiers"] = _face_count(item.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        return {"mesh": {**counts, "users": data.users, "uv_maps": _names(data.uv_layers)}}
    if item.type == "LIGHT":
        return {"light": {"type": data.type, "energy": data.energy, "color": to_hex(data.color)}}
    if item.type == "CAMERA":
        return {"camera": {"type": data.type, "lens_mm": round(data.lens, 3)}}
    return {"bones": _names(data.bones)} if item.type == "ARMATURE" else {}


def keyframe_counts(item: Any) -> dict[str, int]:
    """The number of keyframes on each animated property."""
    action = item.animation_data and item.animation_data.action
    if action and (slot := getattr(item.animation_data, "action_slot", None)):  # Layered actions, from Blender 4.4 on.
        bags = [strip.channelbag(slot) for layer in action.layers for strip in layer.strips]
        curves = [curve for bag in bags if bag for curve in bag.fcurves]
    else:
        curves = getattr(action, "fcurves", [])
    counts: dict[str, int] = {}
    for curve in curves:
        counts[curve.data_path] = max(counts.get(curve.data_path, 0), len(curve.keyframe_points))
    return dict(itertools.islice(counts.items(), MAX_NAMES))

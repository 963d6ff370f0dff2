"""A description of one object, bounded so that it fits a model's context."""

import itertools
from pathlib import Path
from typing import Any

import bmesh
import bpy

from ...core.colors import to_hex
from ...core.report import Json
from .animation import keyed_curves
from .shading import describe_material
from .solid import face_count
from .space import WITH_GEOMETRY, box_around, evaluate, extent, placement, rounded, world_box

MAX_NAMES = 20


def some_names(items: Any, limit: int = MAX_NAMES) -> list[str]:
    names = [item.name for item in itertools.islice(items, limit)]
    return [*names, f"... and {len(items) - limit} more"] if len(items) > limit else names


def describe_object(item: Any) -> Json:
    evaluate()
    animation, keys = item.animation_data, keyframe_counts(item)
    action = animation and animation.action
    optional = {
        "parent": item.parent and item.parent.name,
        "children": some_names(item.children),
        "with_children": _extent_with_children(item),
        "collections": some_names(item.users_collection),
        "linked_from": item.library and Path(item.library.filepath).name,
        "materials": [describe_material(slot.material) for slot in item.material_slots[:MAX_NAMES] if slot.material],
        "modifiers": [{"name": modifier.name, "type": modifier.type} for modifier in item.modifiers[:MAX_NAMES]],
        "constraints": [{"name": entry.name, "type": entry.type} for entry in item.constraints[:MAX_NAMES]],
        "animation": action and {"action": action.name, "frames": rounded(action.frame_range), "keys": keys},
        "instances": _instance_count(item),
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


def _instance_count(item: Any) -> int:
    if not (item.is_instancer or any(modifier.type == "NODES" for modifier in item.modifiers)):
        return 0
    instances: Any = bpy.context.evaluated_depsgraph_get().object_instances
    return sum(1 for entry in instances if entry.is_instance and entry.parent.original == item)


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
            counts["faces_after_modifiers"] = face_count(item)
        return {"mesh": {**counts, "users": data.users, "uv_maps": some_names(data.uv_layers)}}
    if item.type == "LIGHT":
        return {"light": {"type": data.type, "energy": data.energy, "color": to_hex(data.color)}}
    if item.type == "CAMERA":
        return {"camera": {"type": data.type, "lens_mm": round(data.lens, 3)}}
    return {"bones": some_names(data.bones)} if item.type == "ARMATURE" else {}


def keyframe_counts(item: Any) -> dict[str, int]:
    """The number of keyframes on each animated property."""
    counts: dict[str, int] = {}
    for curve in keyed_curves(item):
        counts[curve.data_path] = max(counts.get(curve.data_path, 0), len(curve.keyframe_points))
    return dict(itertools.islice(counts.items(), MAX_NAMES))

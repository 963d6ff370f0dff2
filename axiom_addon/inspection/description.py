"""A description of one object, bounded so that it fits a model's context."""

import itertools
from pathlib import Path
from typing import Any

import bmesh

from ...core.colors import to_hex
from ...core.report import Json
from .details.bones import bones_of
from .details.builds import brief_build
from .details.object_parts import brief_parts
from .details.stacks import brief_entry
from .evaluated_geometry import geometry_of
from .face_counts import face_counts
from .geometry import Geometry, has_geometry
from .rest_pose import rest_extent
from .shading import describe_material
from .space import evaluate, extent, metres_per_unit, placement, world_box
from .visibility import RenderSwitches

MAX_NAMES = 20


def some_names(items: Any, limit: int = MAX_NAMES) -> list[str]:
    names = [item.name for item in itertools.islice(items, limit)]
    return [*names, f"... and {len(items) - limit} more"] if len(items) > limit else names


def describe_object(item: Any) -> Json:
    evaluate()
    drawn = geometry_of(item)
    optional = {
        "parent": item.parent and item.parent.name,
        "children": some_names(item.children),
        "with_children": _extent_with_children(item),
        "collections": some_names(item.users_collection),
        "linked_from": item.library and Path(item.library.filepath).name,
        "materials": [describe_material(slot.material) for slot in item.material_slots[:MAX_NAMES] if slot.material],
        "modifiers": list(map(brief_entry, item.modifiers[:MAX_NAMES])),
        "constraints": list(map(brief_entry, item.constraints[:MAX_NAMES])),
        "instances": drawn.instances,
        "build": brief_build(item),
        **brief_parts(item),
        "left_out": _left_out(materials=item.material_slots, modifiers=item.modifiers, constraints=item.constraints),
    }
    return {
        **placement(item, drawn),
        **rest_extent([item]),
        "type": item.type,
        "visible": item.visible_get(),
        **_rendering(item, drawn),
        **face_counts(item, drawn),
        **_describe_data(item),
        **{key: value for key, value in optional.items() if value},
    }


def _left_out(**lists: Any) -> dict[str, int]:
    return {name: len(items) - MAX_NAMES for name, items in lists.items() if len(items) > MAX_NAMES}


def _extent_with_children(item: Any) -> Json | None:
    family = [item, *item.children_recursive]
    box = world_box(family) if len(family) > 1 else None
    return box and extent(*box) | rest_extent(family)


def _rendering(item: Any, drawn: Geometry) -> Json:
    reason = RenderSwitches().reason_against(item)
    is_drawn = drawn.faces_in_render or drawn.renders_without_faces or drawn.instances or drawn.render_differences
    if not (reason or is_drawn or item.type == "LIGHT"):
        reason = "it has no faces" if has_geometry(item) else f"an object of type {item.type} draws nothing itself"
    if reason and any(collection.users_dupli_group for collection in item.users_collection):
        reason += ", though its collection has instances"
    return {"renders": not reason} | ({"not_rendered_because": reason} if reason else {})


def _depth_of_field(dof: Any) -> Json:
    unit = metres_per_unit()
    focus = dof.focus_object.name if dof.focus_object else round(dof.focus_distance * unit, 4)
    return {"depth_of_field": {"focus": focus, "f_stop": round(dof.aperture_fstop / unit, 2)}} if dof.use_dof else {}


def _describe_data(item: Any) -> Json:
    data = item.data
    if item.type == "MESH":
        if item.mode == "EDIT":
            edited = bmesh.from_edit_mesh(data)
            counts = {"vertices": len(edited.verts), "edges": len(edited.edges), "faces": len(edited.faces)}
        else:
            counts = {"vertices": len(data.vertices), "edges": len(data.edges), "faces": len(data.polygons)}
        described = {**counts, "users": data.users, "uv_maps": some_names(data.uv_layers)}
        if item.mode != "EDIT":
            described["triangles"] = len(data.loops) - 2 * len(data.polygons)
        described |= {"custom_normals": True} if data.has_custom_normals else {}
        return {"mesh": described | {"faults_and_elements": "see the tool mesh_analysis"}}
    if item.type == "LIGHT":
        return {"light": {"type": data.type, "energy": data.energy, "color": to_hex(data.color)}}
    if item.type == "CAMERA":
        return {"camera": {"type": data.type, "lens_mm": round(data.lens, 3), **_depth_of_field(data.dof)}}
    return {"bones": some_names(bones_of(item))} if item.type == "ARMATURE" else {}

"""What the artist has selected inside objects: where it is and what shape it has."""

from typing import Any

import bmesh
import bpy
import numpy as np

from ....core.report import Json
from ..arrays import Array, read_all
from ..meshes import positions
from ..own_mesh import boolean_attribute, in_world_metres, own_mesh
from ..space import rounded, world_matrix
from ..topology import Topology, joined_groups
from ..values import present
from .bones import bones_of
from .object_parts import slots_of_faces
from .paging import Part, Rows, few

_FEW_INDICES = 12
_INDICES_IN_A_ROW = 100
_BRIEF_OBJECTS = 3
# Reading a selection copies the whole mesh, so above this size the summary would no longer be quick.
_BRIEF_VERTICES = 100_000
# Normals that nearly cancel out, as those of a ring of faces do, have no direction worth giving.
_LEAST_MEAN_NORMAL = 0.05

# What is selected in one object, and for each kind of element the indices or the names.
_Found = tuple[Json, dict[str, Any]]


def _objects_in_mode() -> list[Any]:
    context: Any = bpy.context
    is_inside = context.mode.startswith("EDIT") or context.mode == "POSE"
    active = context.view_layer.objects.active
    return sorted(context.objects_in_mode or (), key=lambda item: item != active) if is_inside else []


def _select_mode() -> Json:
    context: Any = bpy.context
    chosen = zip(("VERTEX", "EDGE", "FACE"), context.tool_settings.mesh_select_mode, strict=True)
    return {"select_mode": [name for name, is_on in chosen if is_on]} if context.mode == "EDIT_MESH" else {}


def brief_selection() -> Json:
    """For the summary: empty outside Edit and Pose Mode."""
    if not (items := _objects_in_mode()):
        return {}

    def describe(item: Any) -> Json:
        if _has_selected_vertices(item) and len(bmesh.from_edit_mesh(item.data).verts) > _BRIEF_VERTICES:
            return _counts(item) | {"more": 'The mesh is large. Call get_scene with detail="selection".'}
        return _with_few_members(_read(item))

    items.sort(key=lambda item: item.type == "MESH" and not _has_selected_vertices(item))
    return {"selection": _select_mode() | {"objects": few(items, describe, _BRIEF_OBJECTS)}}


def selection_part() -> Part:
    layer: Any = bpy.context.view_layer
    found = list(map(_read, _objects_in_mode()))
    members = [
        (described["name"], kind, listed, start)
        for described, kinds in found
        for kind, listed in kinds.items()
        if len(listed) > _FEW_INDICES
        for start in range(0, len(listed), _INDICES_IN_A_ROW)
    ]
    return {
        "mode": bpy.context.mode,
        **_select_mode(),
        "objects": Rows(found, _with_few_members),
        "selected": Rows(layer.objects.selected.keys()),
        "indices": Rows(members, lambda row: _row_of_members(*row)),
    }


def _row_of_members(name: str, kind: str, listed: Any, start: int) -> Json:
    return {"object": name, kind: np.asarray(listed[start : start + _INDICES_IN_A_ROW]).tolist()}


def _with_few_members(found: _Found) -> Json:
    described, kinds = found
    short = {kind: np.asarray(listed).tolist() for kind, listed in kinds.items() if 0 < len(listed) <= _FEW_INDICES}
    return described | present({"indices": short})


def _has_selected_vertices(item: Any) -> bool:
    return bool(item.type == "MESH" and item.data.total_vert_sel)


def _counts(item: Any) -> Json:
    mesh = item.data
    return {
        "name": item.name,
        "vertices": mesh.total_vert_sel,
        "edges": mesh.total_edge_sel,
        "faces": mesh.total_face_sel,
    }


def _read(item: Any) -> _Found:
    match item.type:
        case "MESH":
            return _of_mesh(item) if _has_selected_vertices(item) else (_counts(item), {})
        case "CURVE" | "SURFACE":
            return _of_curve(item)
        case "ARMATURE":
            return _of_bones(item)
        case "LATTICE":
            chosen = {index: point.co_deform[:] for index, point in enumerate(item.data.points) if point.select}
            return {"name": item.name, "points": len(chosen), **_place(item, list(chosen.values()))}, {
                "points": [*chosen]
            }
    return {"name": item.name}, {}


def _place(item: Any, local_points: Any) -> Json:
    if not len(local_points):
        return {}
    points = in_world_metres(item, local_points)
    return {
        "centre": rounded(points.mean(axis=0)),
        "bounds": {"min": rounded(points.min(axis=0)), "max": rounded(points.max(axis=0))},
    }


def _of_mesh(item: Any) -> _Found:
    with own_mesh(item) as mesh:
        topology = Topology(mesh)
        counts = {"vert": len(mesh.vertices), "edge": len(mesh.edges), "poly": len(mesh.polygons)}
        chosen = [boolean_attribute(mesh, f".select_{name}", count) for name, count in counts.items()]
        vertices, edges, faces = map(np.flatnonzero, chosen)
        points = positions(mesh)[vertices]
        normals = read_all(mesh.polygon_normals if len(faces) else mesh.vertex_normals, "vector", "f4", 3)
        slots = np.unique(slots_of_faces(mesh, len(item.material_slots))[faces]).tolist() if item.material_slots else []
        # Numbered among the selected vertices, so that the cost follows the size of the selection.
        ends = (np.cumsum(chosen[0]) - 1)[topology.edges[edges]]
        pieces = joined_groups(len(vertices), ends)
        shape = _shape_of_faces(topology, chosen[2]) if len(faces) else _shape_of_edges(ends, len(vertices))
    active = bmesh.from_edit_mesh(item.data).select_history.active
    optional = {
        "normal": _mean_normal(item, normals[faces if len(faces) else vertices]),
        "pieces": int((pieces == np.arange(len(pieces))).sum()),
        "shape": shape,
        "materials": few(slots, lambda slot: item.material_slots[slot].name or None),
        "active": active and {type(active).__name__.removeprefix("BM").lower(): active.index},
    }
    indices = {"vertices": vertices, "edges": edges, "faces": faces}
    return _counts(item) | _place(item, points) | present(optional), indices


def _mean_normal(item: Any, normals: Array) -> list[float | None] | None:
    turned = normals @ np.array(world_matrix(item).to_3x3().inverted_safe(), "f4")
    mean = (turned / np.maximum(np.linalg.norm(turned, axis=1, keepdims=True), 1e-20)).mean(axis=0, dtype="f8")
    length = np.linalg.norm(mean)
    return rounded((mean / length).round(4)) if length > _LEAST_MEAN_NORMAL else None


def _shape_of_edges(ends: Array, vertex_count: int) -> str | None:
    """Says so if every piece is a closed loop, or if none branches."""
    edges_at_vertex = np.bincount(ends.ravel(), minlength=vertex_count)
    if (edges_at_vertex == 2).all():
        return "closed edge loop"
    return "open edge path" if ((edges_at_vertex == 1) | (edges_at_vertex == 2)).all() else None


def _shape_of_faces(topology: Topology, is_selected: Array) -> str | None:
    """Says so if the faces are quads in a single row: each touches the others only on opposite sides."""
    if is_selected.sum() < 2 or (topology.sides[is_selected] != 4).any():
        return None
    edges = topology.corner_edges[topology.face_starts[is_selected][:, None] + np.arange(4)]
    is_shared = np.bincount(edges.ravel())[edges] > 1
    across, along = is_shared[:, ::2].any(axis=1), is_shared[:, 1::2].any(axis=1)
    if (across == along).any():
        return None
    return "closed face loop" if (is_shared.sum(axis=1) == 2).all() else "open face strip"


def _is_point_selected(point: Any) -> bool:
    if isinstance(point, bpy.types.BezierSplinePoint):
        return point.select_control_point or point.select_left_handle or point.select_right_handle
    return bool(point.select)


def _of_curve(item: Any) -> _Found:
    chosen: list[list[int]] = []
    places: list[Any] = []
    whole: list[int] = []
    for number, spline in enumerate(item.data.splines):
        points = spline.bezier_points or spline.points
        selected = {index: point.co[:3] for index, point in enumerate(points) if _is_point_selected(point)}
        chosen += [[number, index] for index in selected]
        places += selected.values()
        whole += [number] * (0 < len(selected) == len(points))
    described = {"name": item.name, "points": len(chosen), **_place(item, places)}
    return described | present({"whole_splines": few(whole)}), {"spline_and_point": chosen}


def _of_bones(item: Any) -> _Found:
    active = bones_of(item).active
    if item.data.is_editmode:
        bones = [bone for bone in item.data.edit_bones if not bone.hide]
        chosen = [bone for bone in bones if bone.select]
        joints = [(bone, end) for bone in bones for end in ("head", "tail") if getattr(bone, f"select_{end}")]
    else:
        chosen = [bone for bone in bpy.context.selected_pose_bones or () if bone.id_data == item]
        joints = [(bone, end) for bone in chosen for end in ("head", "tail")]
    names = {bone.name for bone in chosen}
    parents = [bone.parent.name for bone in chosen if bone.parent and bone.parent.name in names]
    optional = {
        "active": active and active.name,
        "pieces": len(chosen) - len(parents) or None,
        "shape": len(chosen) - 1 == len(set(parents)) > 0 and "chain",
    }
    described = {"name": item.name, "bones": len(chosen), **_place(item, [getattr(*joint)[:] for joint in joints])}
    lone = [] if chosen else [f"{end} of {bone.name}" for bone, end in joints]
    return described | present(optional), {"bones": [bone.name for bone in chosen], "joints": lone}

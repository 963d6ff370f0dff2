"""Binding meshes to an armature."""

from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.registry import note, tool
from ...inspection.meshes import positions, triangles
from ...inspection.space import world_matrix
from ...inspection.topology import Topology
from ..common.arguments import find_object, named_or_selected, refuse_instances, to_change, with_descendants
from ..common.editing import edited_mesh, own_data
from .loops import cut_loops, stiff_joints
from .skeleton import (
    find_bone,
    invertible_matrix,
    parent_in_place,
    pose_of,
    posed_bones,
    self_and_ancestors,
    transformed,
)
from .skin import Skeleton, Weights, by_distance, by_heat, by_part

Method = Annotated[
    Literal["AUTOMATIC", "DISTANCE", "RIGID", "KEEP"],
    "RIGID gives each loose part to one bone, for robots; KEEP fills in only the vertices that have no weight yet",
]
AddLoops = Annotated[bool, "cut edge loops where the mesh has too few to bend"]
_MAX_LISTED = 10
# Bone heat cannot be interrupted, and takes half a minute at either limit: vertices, or vertices times bones.
_MAX_HEAT_VERTICES = 100_000
_MAX_HEAT_WORK = 5_000_000


@tool("changes")
def auto_rig_weight(
    armature_object_name: str,
    object_names: Annotated[list[str] | None, "the meshes; default the selected ones"] = None,
    method: Method = "AUTOMATIC",
    bone_names: Annotated[list[str] | None, "only these bones; default all that deform"] = None,
    add_loops: AddLoops = True,
) -> Json:
    """Bind or skin meshes to an armature with automatic weights, so that they deform with its bones. It parents them
    without a jump, adds the Armature modifier, replaces earlier bone weights and leaves no vertex unweighted. The
    bones should lie inside the mesh at rest. A mesh with too few edge loops to bend, such as a cylinder, gets more.
    One of over 100,000 vertices is weighted by distance, which is rougher."""
    rig = find_object(armature_object_name, "ARMATURE")
    items = [item for item in named_or_selected(object_names) if item != rig]
    return {"armature": rig.name} | bind(rig, meshes_among(items), method, bone_names, add_loops)


def meshes_among(items: list[Any]) -> list[Any]:
    """Returns the mesh objects to bind, with each Empty replaced by the meshes under it."""
    refuse_instances(items)
    meshes = []
    for item in items:
        parts = [part for part in with_descendants([item]) if part.type == "MESH"] if item.type == "EMPTY" else []
        meshes += parts or [find_object(item.name, "MESH")]
    if not meshes:
        raise AxiomError("There is no mesh to bind. Name the meshes in object_names.")
    for item in meshes:
        invertible_matrix(to_change(item))
        if not item.data.vertices:
            raise AxiomError(f"{item.name!r} has no vertices to bind.")
        if not np.isfinite(positions(item.data)).all():
            raise AxiomError(f"{item.name!r} has vertices at NaN or infinity. Move or delete those first.")
    return list(dict.fromkeys(meshes))


def bind(rig: Any, meshes: list[Any], method: str, bone_names: list[str] | None, add_loops: bool) -> Json:
    invertible_matrix(rig)
    skeleton = Skeleton(rig, _deforming_bones(rig, bone_names))
    if posed_bones(rig, [pose_of(rig).bones[name] for name in skeleton.names]):
        note("The rig is posed. Weights are for its rest pose, and the mesh now takes the pose; reset_pose clears it.")
    reports, used = [], set[str]()
    for item in meshes:
        current_call().deadline.check()
        own_data(item)
        loops = 0 if method == "RIGID" else _make_bendable(item, skeleton, add_loops)
        weights, guessed = _weights(item, skeleton, method)
        _store_weights(item, skeleton, weights)
        _attach(item, rig)
        vertex_bones = _bones_by_vertex(item, rig)
        names = set[str]().union(*vertex_bones)
        used.update(names)
        if any(modifier.type == "MIRROR" and modifier.use_mirror_vertex_groups for modifier in item.modifiers):
            used.update(map(bpy.utils.flip_name, names))
        measured = {"vertices": len(vertex_bones), "unweighted": vertex_bones.count([])}
        reports.append({"name": item.name, **measured, "weighted_by_distance": guessed, "loops_added": loops})
    return {
        "meshes": reports[:_MAX_LISTED],
        "mesh_count": len(reports),
        "bones_without_vertices": [name for name in skeleton.names if name not in used][:_MAX_LISTED],
    }


def _deforming_bones(rig: Any, names: list[str] | None) -> list[str]:
    bones = [find_bone(rig, name).bone for name in dict.fromkeys(names or ())]
    if control := next((bone for bone in bones if not bone.use_deform), None):
        raise AxiomError(f"The bone {control.name!r} does not deform. Leave it out, or switch on its use_deform.")
    if not (found := [bone.name for bone in bones or rig.data.bones if bone.use_deform]):
        raise AxiomError(f"{rig.name!r} has no deforming bone. Add one with add_bone.")
    return found


def _make_bendable(item: Any, skeleton: Skeleton, add_loops: bool) -> int:
    if not (joints := stiff_joints(item, skeleton)):
        return 0
    places = ", ".join(skeleton.names[child] for _, child in joints[:3])
    if len(joints) > 3:
        places += " and more"
    # Multiresolution levels and bound modifiers break if the vertices change.
    depends_on_vertices = any(m.type == "MULTIRES" or getattr(m, "is_bound", False) for m in item.modifiers)
    if not add_loops or depends_on_vertices:
        note(f"{item.name} has too few edge loops to bend at {places}. Add some with loop_cut, then bind it again.")
        return 0
    count = cut_loops(item, skeleton, joints)
    is_smoothed = any(modifier.type == "SUBSURF" for modifier in item.modifiers)
    effect = ", which tightens its subdivided shape" if is_smoothed else ""
    note(f"{item.name} had too few edge loops to bend at {places}, so {count} were cut{effect}.")
    return count


def _weights(item: Any, skeleton: Skeleton, method: str) -> tuple[Weights, int]:
    """Returns the new weights, and how many vertices were weighted by distance.

    A vertex that keeps its existing weights gets an empty entry.
    """
    mesh = item.data
    points = transformed(positions(mesh), world_matrix(item))
    _note_if_apart(item, points, skeleton)
    if method == "RIGID":
        return by_part(points, Topology(mesh).islands, skeleton), 0
    is_too_large = len(points) > _MAX_HEAT_VERTICES or len(points) * len(skeleton.names) > _MAX_HEAT_WORK
    uses_heat = method == "AUTOMATIC" and not is_too_large
    weights: Weights = by_heat(points, triangles(mesh), skeleton) if uses_heat else [{} for _ in points]
    settled = _bones_by_vertex(item, skeleton.rig) if method == "KEEP" else weights
    missing = [index for index, row in enumerate(settled) if not row]
    for index, row in zip(missing, by_distance(points[missing], skeleton), strict=True):
        weights[index] = row
    if missing and method == "AUTOMATIC":
        cause = "would take too long" if is_too_large else "failed"
        note(f"Bone heat {cause} for {len(missing):,} vertices of {item.name}, so they were weighted by distance.")
    return weights, len(missing)


def _note_if_apart(item: Any, points: Any, skeleton: Skeleton) -> None:
    low, high = points.min(axis=0), points.max(axis=0)
    reach = max(np.linalg.norm(high - low), skeleton.lengths.max())
    if skeleton.distances(((low + high) / 2)[None]).min() > reach:
        note(f"{item.name} is far from every bone, so it will swing rather than bend. Bones belong inside the mesh.")


def _bone_groups(item: Any, rig: Any) -> dict[int, str]:
    """Returns the names of the deforming bones' vertex groups, by group index."""
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    return {group.index: group.name for group in item.vertex_groups if group.name in deforming}


def _bones_by_vertex(item: Any, rig: Any) -> list[list[str]]:
    """Returns, for each vertex, the names of the bones that move it."""
    bones = _bone_groups(item, rig)
    return [[bones[e.group] for e in vertex.groups if e.weight and e.group in bones] for vertex in item.data.vertices]


def _store_weights(item: Any, skeleton: Skeleton, weights: Weights) -> None:
    """Writes the weights. Every bone gets a vertex group, even if empty, since a Mirror modifier needs both sides."""
    groups = item.vertex_groups
    indices = [(groups.get(name) or groups.new(name=name)).index for name in skeleton.names]
    stale = set(_bone_groups(item, skeleton.rig))
    with edited_mesh(item) as bm:
        layer = bm.verts.layers.deform.verify()
        for vertex, row in zip(bm.verts, weights, strict=True):
            if not row:
                continue
            entries = vertex[layer]
            for index in stale.intersection(entries.keys()):
                del entries[index]
            for bone, weight in row.items():
                entries[indices[bone]] = weight


def _attach(item: Any, rig: Any) -> None:
    present = [modifier for modifier in item.modifiers if modifier.type == "ARMATURE"]
    modifier = next((m for m in present if m.object == rig), None) or next(iter(present), None) or _new_modifier(item)
    if modifier.object not in (None, rig):
        note(f"{item.name} no longer follows {modifier.object.name}.")
    modifier.object, modifier.use_vertex_groups = rig, True
    if item in self_and_ancestors(rig):
        note(f"{rig.name} is a child of {item.name}, and stays so.")
    # Parented to a bone, the mesh would be moved twice.
    elif rig not in self_and_ancestors(item) or item.parent_type != "OBJECT":
        if item.parent and item.parent not in self_and_ancestors(rig):
            note(f"{item.name} left its parent {item.parent.name}.")
        parent_in_place(item, rig)


def _new_modifier(item: Any) -> Any:
    """Adds an Armature modifier before any subdivision that ends the stack, so that subdivision smooths the bend."""
    modifier = item.modifiers.new("Armature", "ARMATURE")
    modifier.use_deform_preserve_volume = True  # Otherwise a sharp bend pinches.
    start = index = item.modifiers.find(modifier.name)
    while index and item.modifiers[index - 1].type == "SUBSURF":
        index -= 1
    item.modifiers.move(start, index)
    return modifier

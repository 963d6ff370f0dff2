"""An object's shape keys and vertex groups, and how well its vertices are weighted to its rig."""

from typing import Any

import numpy as np

from ....core.report import Json
from ..arrays import Array, read_all
from ..meshes import positions
from ..own_mesh import in_world_metres, own_mesh
from ..space import rounded
from ..values import present
from .paging import Part, Rows, few

# Game engines take four bones for a vertex unless they are told otherwise.
_USUAL_INFLUENCES = 4


def shape_keys_of(item: Any) -> list[Any]:
    keys = getattr(item.data, "shape_keys", None)
    return list(keys.key_blocks) if keys else []


def shape_keys_part(item: Any) -> Part:
    if not (blocks := shape_keys_of(item)):
        return {"shape_keys": []}
    if item.mode == "EDIT":
        item.update_from_editmode()
    return {
        "relative": item.data.shape_keys.use_relative,
        "active": item.active_shape_key and item.active_shape_key.name,
        "shape_keys": Rows(blocks, lambda block: _describe_key(item, block)),
    }


def _describe_key(item: Any, block: Any) -> Json:
    keys = block.id_data
    if block == keys.reference_key:
        return {"name": block.name, "basis": True}
    shape, base = (in_world_metres(item, read_all(key.data, "co", "f4", 3)) for key in (block, block.relative_key))
    moves = np.linalg.norm(shape - base, axis=1)
    animation = keys.animation_data
    return present(
        {
            "name": block.name,
            "value": round(block.value, 5),
            "range": rounded((block.slider_min, block.slider_max)),
            "relative_to": block.relative_key.name,
            "vertex_group": block.vertex_group,
            "mute": block.mute,
            "driven": bool(animation and animation.drivers.find(block.path_from_id("value"))),
            "moved_vertices": int((moves > 1e-6).sum()),
            "largest_move": rounded([moves.max(initial=0)])[0],
        }
    )


def _rigs_of(item: Any) -> list[Any]:
    rigs = [modifier.object for modifier in item.modifiers if modifier.type == "ARMATURE"]
    rigs.append(item.parent if item.parent_type == "ARMATURE" else None)
    return [rig for rig in dict.fromkeys(rigs) if rig and rig.type == "ARMATURE"]


def vertex_groups_part(item: Any) -> Part:
    groups = list(item.vertex_groups)
    if item.type != "MESH":
        return {"vertex_groups": Rows(groups, lambda group: {"name": group.name})}
    with own_mesh(item) as mesh:
        points = positions(mesh)
        vertices = mesh.vertices if groups else ()
        found = ((vertex.index, entry.group, entry.weight) for vertex in vertices for entry in vertex.groups)
        entries = np.fromiter(found, [("vertex", "i4"), ("group", "i4"), ("weight", "f4")])
    entries = entries[(entries["weight"] > 0) & (entries["group"] < len(groups))]
    sizes, largest = np.bincount(entries["group"], minlength=len(groups)), np.zeros(len(groups))
    np.maximum.at(largest, entries["group"], entries["weight"])
    rigs = _rigs_of(item)
    bones = dict.fromkeys(bone.name for rig in rigs for bone in rig.data.bones if bone.use_deform)

    def describe(group: Any) -> Json:
        figures = {"vertices": int(sizes[group.index]), "largest_weight": rounded([largest[group.index]])[0]}
        role = {"deforms": group.name in bones} if rigs else {}
        return {"name": group.name, **figures, **role} | present({"locked": group.lock_weight})

    deforming = [group.index for group in groups if group.name in bones or not rigs]
    weighted = {group.name for group in groups if sizes[group.index]}
    return {
        "rigs": few(rigs, lambda rig: rig.name),
        "weights": {"of": "the groups of deforming bones" if rigs else "all groups, since it has no rig"}
        | _weights(item, points, entries[np.isin(entries["group"], deforming)]),
        "vertex_groups": Rows(groups, describe),
        "deforming_bones_without_weights": Rows([name for name in bones if name not in weighted]),
    }


def _weights(item: Any, points: Array, entries: Array) -> Json:
    influences = np.bincount(entries["vertex"], minlength=len(points))
    totals = np.bincount(entries["vertex"], entries["weight"], len(points))
    unweighted = np.flatnonzero(influences == 0).tolist()
    examples = few(unweighted, lambda index: {"index": index, "at": rounded(in_world_metres(item, points[index]))})
    return {
        "vertices": len(points),
        "unweighted_vertices": len(unweighted),
        **present({"unweighted_examples": examples}),
        "most_influences": int(influences.max(initial=0)),
        f"vertices_over_{_USUAL_INFLUENCES}_influences": int((influences > _USUAL_INFLUENCES).sum()),
        "vertices_not_normalised": int(((influences > 0) & (np.abs(totals - 1) > 0.01)).sum()),
    }

"""An armature's bones: their hierarchy, their places and their poses."""

import math
from typing import Any

import numpy as np

from ....core.report import Json
from ..own_mesh import in_world_metres
from ..space import rounded
from ..values import present
from .paging import Part, Rows, few
from .stacks import brief_entry

_MAX_PARENTS = 20


def bones_of(item: Any) -> Any:
    """In Edit Mode, `bones` is out of date."""
    return item.data.edit_bones if item.data.is_editmode else item.data.bones


def brief_armature(item: Any) -> Json:
    bones = list(bones_of(item))
    return {
        "bone_count": len(bones),
        "deforming": sum(bone.use_deform for bone in bones),
        "parents": {bone.name: bone.parent and bone.parent.name for bone in bones[:_MAX_PARENTS]},
        "pose_position": item.data.pose_position,
    }


def bones_part(item: Any) -> Part:
    if item.type != "ARMATURE":
        return {"bones": []}
    return {
        "bones": Rows(list(bones_of(item)), lambda bone: _describe_bone(item, bone)),
        "bone_collections": Rows(list(item.data.collections_all), _describe_collection),
    }


def _describe_collection(collection: Any) -> Json:
    parent = collection.parent and collection.parent.name
    return present({"name": collection.name, "parent": parent, "hidden": not collection.is_visible_effectively})


def _describe_bone(item: Any, bone: Any) -> Json:
    is_edited = item.data.is_editmode
    rest = in_world_metres(item, (bone.head, bone.tail) if is_edited else (bone.head_local, bone.tail_local))
    roll = bone.roll if is_edited else bone.AxisRollFromMatrix(bone.matrix_local.to_3x3())[1]
    described = {
        "name": bone.name,
        "parent": bone.parent and bone.parent.name,
        "head": rounded(rest[0]),
        "tail": rounded(rest[1]),
        "deform": bone.use_deform,
    }
    optional = {
        "roll": round(math.degrees(roll), 2) or None,
        "connected": bone.use_connect,
        "collections": few(bone.collections, lambda collection: collection.name),
    }
    if posed := item.pose and item.pose.bones.get(bone.name):
        now = in_world_metres(item, (posed.head, posed.tail))
        is_moved = not (is_edited or np.allclose(now, rest, atol=1e-4))
        optional |= {
            "posed_head": is_moved and rounded(now[0]),
            "posed_tail": is_moved and rounded(now[1]),
            "has_pose": not np.allclose(posed.matrix_basis, np.eye(4), atol=1e-5),
            "rotation_mode": posed.rotation_mode != "QUATERNION" and posed.rotation_mode,
            "custom_shape": posed.custom_shape and posed.custom_shape.name,
            "constraints": few(posed.constraints, brief_entry),
        }
    return described | present(optional)

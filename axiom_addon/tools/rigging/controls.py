"""The Empties that steer IK chains, and where they belong. Points are in the armature's own space."""

import math
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

from mathutils import Matrix, Vector

from ..common.arguments import to_change
from ..common.editing import new_object
from .skeleton import across, ancestors, inverse, invertible_matrix, parent_in_place

_SIDE = re.compile(r"[._ -][LRlr]$")
_LONGEST_STEM = 24  # Twice this leaves room for the side in a name of 63 bytes.


def chain_of(last: Any, count: int) -> list[Any]:
    """From its root to `last`. A count of 0 is all the way, as in Blender."""
    return list(islice(ancestors(last), count or None))[::-1]


def rest_joints(chain: Sequence[Any]) -> list[Any]:
    return [*(bone.bone.head_local.copy() for bone in chain), chain[-1].bone.tail_local.copy()]


def posed_joints(chain: Sequence[Any]) -> list[Any]:
    return [*(bone.head.copy() for bone in chain), chain[-1].tail.copy()]


def span(joints: Sequence[Any]) -> float:
    return float(sum((second - first).length for first, second in pairwise(joints)))


def pole_place(joints: Sequence[Any], direction: Any) -> Any:
    """Well clear of the chain, which would flip if its elbow or its target came past the pole."""
    return (joints[0] + joints[-1]) / 2 + across(direction, joints[-1] - joints[0]).normalized() * span(joints)


def pole_side(root_matrix: Any, angle: float) -> Any:
    """The direction, fixed to the chain's first bone, that Blender's solver turns towards the pole."""
    return root_matrix.to_3x3().normalized() @ Vector((math.cos(angle), 0, math.sin(angle)))


def pole_angle(root_matrix: Any, joints: Sequence[Any], pole: Any) -> float:
    """The angle at which a pole here leaves the chain as it is."""
    axis = joints[-1] - joints[0]
    towards = across(pole - joints[0], axis).normalized()
    normal = axis.normalized().cross(towards)
    angle = math.atan2(-pole_side(root_matrix, 0).dot(normal), pole_side(root_matrix, math.pi / 2).dot(normal))
    return angle if pole_side(root_matrix, angle).dot(towards) > 0 else angle - math.copysign(math.pi, angle)


def control_name(rig: Any, bone_name: str, role: str) -> str:
    """The side stays at the end, where mirroring looks for it."""
    stem = _SIDE.sub("", bone_name)
    side = bone_name[len(stem) :]
    return f"{rig.name[:_LONGEST_STEM]}_{stem[:_LONGEST_STEM]}_{role}{side}"


def new_control(rig: Any, name: str, point: Any, size: float, shape: str) -> Any:
    """An object and not a bone, so that the tools which move and animate objects can steer it."""
    matrix = invertible_matrix(rig)
    control = new_object(name, None, beside=rig)
    control.empty_display_type, control.empty_display_size = shape, size * matrix.median_scale
    control.location, control.show_in_front = matrix @ point, True
    parent_in_place(control, rig)
    return control


def is_control(rig: Any, item: Any) -> bool:
    is_own = item and item.type == "EMPTY" and item.parent == rig and item.parent_type == "OBJECT"
    return bool(is_own and not item.library)


def turn_like(control: Any, bone: Any) -> None:
    """Gives it the bone's rotation at rest."""
    location, _, scale = control.matrix_basis.decompose()
    rotation = (inverse(control.matrix_parent_inverse) @ bone.bone.matrix_local).to_quaternion()
    control.matrix_basis = Matrix.LocRotScale(location, rotation, scale)


def _move(control: Any, point: Any) -> None:
    control.location = inverse(control.matrix_parent_inverse) @ point - control.delta_location


def return_controls(rig: Any, bones: Sequence[Any]) -> list[Any]:
    """Puts the rig's own controls where they leave these bones at rest, and returns them."""
    returned = []
    for bone in bones:
        for constraint in bone.constraints:
            if constraint.type == "IK":
                returned += _return_ik_controls(rig, bone, constraint)
    for bone in bones:
        for constraint in bone.constraints:
            if constraint.type == "COPY_ROTATION" and constraint.target in returned:
                turn_like(constraint.target, bone)
    return list(dict.fromkeys(returned))


def _return_ik_controls(rig: Any, bone: Any, ik: Any) -> list[Any]:
    if not (chain := chain_of(bone if ik.use_tail else bone.parent, ik.chain_count)):
        return []
    joints = rest_joints(chain)
    pole = pole_place(joints, pole_side(chain[0].bone.matrix_local, ik.pole_angle))
    places = {item: point for item, point in ((ik.pole_target, pole), (ik.target, joints[-1])) if is_control(rig, item)}
    for control, point in places.items():
        _move(to_change(control), point)
    return list(places)

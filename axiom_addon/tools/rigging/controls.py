"""Controls: the Empties that are an IK chain's target and pole. Points are in the armature's own space."""

import math
import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

from mathutils import Matrix, Vector

from ..common.arguments import to_change
from ..common.editing import new_object
from .skeleton import inverse, invertible_matrix, parent_in_place, perpendicular_part, self_and_ancestors

_SIDE = re.compile(r"[._ -][LRlr]$")
_LONGEST_STEM = 24  # Two stems of this length leave room for the side suffix in a name of 63 bytes.


def chain_of(last: Any, count: int) -> list[Any]:
    """Returns `count` bones, from the chain's root to `last`. A count of 0 takes all ancestors, as in Blender."""
    return list(islice(self_and_ancestors(last), count or None))[::-1]


def rest_joints(chain: Sequence[Any]) -> list[Any]:
    return [*(bone.bone.head_local.copy() for bone in chain), chain[-1].bone.tail_local.copy()]


def posed_joints(chain: Sequence[Any]) -> list[Any]:
    return [*(bone.head.copy() for bone in chain), chain[-1].tail.copy()]


def chain_span(joints: Sequence[Any]) -> float:
    return float(sum((second - first).length for first, second in pairwise(joints)))


def pole_position(joints: Sequence[Any], direction: Any) -> Any:
    """Returns a position for the pole, far from the chain, which flips if its elbow or target passes the pole."""
    return (joints[0] + joints[-1]) / 2 + perpendicular_part(
        direction, joints[-1] - joints[0]
    ).normalized() * chain_span(joints)


def pole_side(root_matrix: Any, angle: float) -> Any:
    """Returns the direction, fixed to the chain's first bone, that Blender's solver turns towards the pole."""
    return root_matrix.to_3x3().normalized() @ Vector((math.cos(angle), 0, math.sin(angle)))


def pole_angle(root_matrix: Any, joints: Sequence[Any], pole: Any) -> float:
    """Returns the pole angle at which a pole at this position leaves the chain's pose unchanged."""
    axis = joints[-1] - joints[0]
    towards = perpendicular_part(pole - joints[0], axis).normalized()
    normal = axis.normalized().cross(towards)
    angle = math.atan2(-pole_side(root_matrix, 0).dot(normal), pole_side(root_matrix, math.pi / 2).dot(normal))
    return angle if pole_side(root_matrix, angle).dot(towards) > 0 else angle - math.copysign(math.pi, angle)


def control_name(rig: Any, bone_name: str, role: str) -> str:
    """Returns a name for a bone's control, with the side suffix kept at the end, where mirroring looks for it."""
    stem = _SIDE.sub("", bone_name)
    side = bone_name[len(stem) :]
    return f"{rig.name[:_LONGEST_STEM]}_{stem[:_LONGEST_STEM]}_{role}{side}"


def new_control(rig: Any, name: str, point: Any, size: float, shape: str) -> Any:
    """Adds a control. It is an object rather than a bone, so that the tools for objects can move and animate it."""
    matrix = invertible_matrix(rig)
    control = new_object(name, None, beside=rig)
    control.empty_display_type, control.empty_display_size = shape, size * matrix.median_scale
    control.location, control.show_in_front = matrix @ point, True
    parent_in_place(control, rig)
    return control


def is_control(rig: Any, item: Any) -> bool:
    is_own = item and item.type == "EMPTY" and item.parent == rig and item.parent_type == "OBJECT"
    return bool(is_own and not item.library)


def match_rest_rotation(control: Any, bone: Any) -> None:
    """Gives the control the bone's rest rotation."""
    location, _, scale = control.matrix_basis.decompose()
    rotation = (inverse(control.matrix_parent_inverse) @ bone.bone.matrix_local).to_quaternion()
    control.matrix_basis = Matrix.LocRotScale(location, rotation, scale)


def _move(control: Any, point: Any) -> None:
    control.location = inverse(control.matrix_parent_inverse) @ point - control.delta_location


def reset_controls(rig: Any, bones: Sequence[Any]) -> list[Any]:
    """Moves the rig's own controls to where they leave these bones at rest, and returns those controls."""
    moved = []
    for bone in bones:
        for constraint in bone.constraints:
            if constraint.type == "IK":
                moved += _reset_ik_controls(rig, bone, constraint)
    for bone in bones:
        for constraint in bone.constraints:
            if constraint.type == "COPY_ROTATION" and constraint.target in moved:
                match_rest_rotation(constraint.target, bone)
    return list(dict.fromkeys(moved))


def _reset_ik_controls(rig: Any, bone: Any, ik: Any) -> list[Any]:
    if not (chain := chain_of(bone if ik.use_tail else bone.parent, ik.chain_count)):
        return []
    joints = rest_joints(chain)
    pole = pole_position(joints, pole_side(chain[0].bone.matrix_local, ik.pole_angle))
    places = {item: point for item, point in ((ik.pole_target, pole), (ik.target, joints[-1])) if is_control(rig, item)}
    for control, point in places.items():
        _move(to_change(control), point)
    return list(places)

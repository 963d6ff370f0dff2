"""Inverse kinematics."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from mathutils import Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.context import borrowed
from ...inspection.description import some_names
from ...inspection.space import evaluate, metres_per_unit, rounded, world_matrix
from ...inspection.visibility import temporarily_visible
from ..common.arguments import Vector3, find_object_to_change, to_change
from .controls import (
    chain_of,
    chain_span,
    control_name,
    new_control,
    pole_angle,
    pole_position,
    posed_joints,
    rest_joints,
)
from .skeleton import edited_bones, find_bone, inverse, invertible_matrix, perpendicular_part
from .targets import ConstraintTarget, find_target, refuse_cycle

# Both are fractions of the chain's length.
_STRAIGHT = 0.003
_PRE_BEND = 0.01


@tool("changes")
def setup_ik_chain(
    object_name: Annotated[str, "the armature"],
    bone_name: Annotated[str, "the last bone that bends, such as the forearm or shin; its tail reaches the target"],
    chain_length: Annotated[int | None, Between(1, 255), "how many bones bend, counting this one; default 2"] = None,
    target_object_name: Annotated[str | None, "default a new Empty at the chain's tip"] = None,
    target_bone_name: Annotated[str | None, "a bone of the target, or of this armature"] = None,
    pole_object_name: Annotated[str | None, "what the elbow or knee points at; default a new Empty"] = None,
    pole_bone_name: str | None = None,
    use_pole: bool = True,
    bend_direction: Annotated[
        Vector3 | None, "the world direction in which a straight chain's elbow goes; default to the pole, or -Y"
    ] = None,
) -> Json:
    """Set up inverse kinematics (IK), so that an arm, leg or tentacle bends to reach a target: a hand or foot
    controller. It makes the target and a pole for the elbow or knee unless you name them, and the pose stays as it
    is. Then move the returned target with transform_object; the limb bends when that comes nearer to its root."""
    rig = find_object_to_change(object_name, "ARMATURE")
    chain = chain_of(find_bone(rig, bone_name), chain_length or 2)
    if chain_length and len(chain) < chain_length:
        raise AxiomError(f"chain_length is {chain_length}, but {bone_name!r} and its parents are only {len(chain)}.")
    target = find_target(rig, target_object_name, target_bone_name)
    pole = find_target(rig, pole_object_name, pole_bone_name)
    if pole and (not use_pole or pole == target):
        raise AxiomError("A pole needs use_pole to be true, and cannot be the target as well.")
    if bend_direction and not any(bend_direction):
        raise AxiomError("bend_direction cannot be 0, 0, 0.")
    for named in filter(None, (target, pole)):
        refuse_cycle(rig, chain[0], named)
    if rig.data.pose_position == "REST":
        note("The armature shows its rest position, so nothing moves until its data.pose_position is POSE.")
    return add_ik(rig, bone_name, len(chain), target, pole, use_pole, bend_direction)


def add_ik(
    rig: Any,
    bone_name: str,
    count: int,
    target: ConstraintTarget | None = None,
    pole: ConstraintTarget | None = None,
    use_pole: bool = True,
    bend_direction: Vector3 | None = None,
) -> Json:
    to_rig = inverse(invertible_matrix(rig))
    if earlier := next((entry for entry in rig.pose.bones[bone_name].constraints if entry.type == "IK"), None):
        note(f"{bone_name} already had IK, which was updated.")
        target = target or (ConstraintTarget(earlier.target, earlier.subtarget) if earlier.target else None)
        if use_pole and not pole and earlier.pole_target:
            pole = ConstraintTarget(earlier.pole_target, earlier.pole_subtarget)
    with temporarily_visible([rig]), borrowed(rig.data, pose_position="POSE"):
        evaluate()
        chain = chain_of(rig.pose.bones[bone_name], count)
        joints = posed_joints(chain)
        if (joints[-1] - joints[0]).length < _STRAIGHT * chain_span(joints):
            raise AxiomError("The chain ends where it starts, so it has no direction. Choose another chain_length.")
        wanted = to_rig.to_3x3() @ Vector(bend_direction) if bend_direction else None
        if pole:
            towards_pole = _sideways(to_rig @ pole.place() - joints[0], joints, "The pole")
            wanted = wanted or towards_pole
        bend = _ensure_bend(rig, chain, wanted, to_rig, bool(bend_direction)) if count > 1 else None

        chain = chain_of(rig.pose.bones[bone_name], count)  # Editing the armature has rebuilt its pose.
        joints = posed_joints(chain)
        size = chain_span(joints) / 12
        target = target or ConstraintTarget(
            new_control(rig, control_name(rig, bone_name, "IK"), joints[-1], size, "CUBE")
        )
        if use_pole and bend and not pole:
            place = pole_position(joints, bend)
            pole = ConstraintTarget(new_control(rig, control_name(rig, bone_name, "Pole"), place, size / 2, "SPHERE"))
        angle = pole_angle(chain[0].matrix, joints, to_rig @ pole.place()) if pole else 0
        _constrain(chain, target, pole, angle)
        return _measure(rig, chain, joints, target, pole)


def _sideways(direction: Any, joints: Sequence[Any], what: str) -> Any:
    side = perpendicular_part(direction, joints[-1] - joints[0])
    if side.length <= 0.01 * direction.length:
        raise AxiomError(f"{what} lies along the chain, so it gives no side to bend to. Put it to one side.")
    return side


def _bend_offset(joints: Sequence[Any]) -> Any:
    """Returns the direction in which the chain is bent, or None if it is straight."""
    offsets = [perpendicular_part(joint - joints[0], joints[-1] - joints[0]) for joint in joints]
    farthest = max(offsets, key=lambda offset: offset.length)
    return farthest if farthest.length > _STRAIGHT * chain_span(joints) else None


def _ensure_bend(rig: Any, chain: Sequence[Any], wanted: Any, to_rig: Any, is_stated: bool) -> Any:
    """Returns the direction in which the chain bends.

    The solver cannot fold a straight chain, so a straight one first gets a slight bend in its rest pose.
    """
    joints = posed_joints(chain)
    rest_to_pose = (chain[0].matrix @ chain[0].bone.matrix_local.inverted()).to_3x3()
    at_rest = _bend_offset(rest_joints(chain))
    bend = _bend_offset(joints)
    if bend is None and at_rest is not None:
        bend = rest_to_pose @ at_rest
    if bend is not None:
        if is_stated and bend.angle(_sideways(wanted, joints, "bend_direction")) > math.radians(20):
            note("The chain is already bent another way than bend_direction, and keeps that. Move the pole to turn it.")
        return bend
    if wanted is None:
        front, up = (to_rig.to_3x3() @ Vector(direction) for direction in ((0, -1, 0), (0, 0, 1)))
        wanted = front if perpendicular_part(front.normalized(), joints[-1] - joints[0]).length > 0.5 else up
    bend = _sideways(wanted, joints, "bend_direction").normalized()
    _bend_rest_pose(rig, chain, (rest_to_pose.inverted_safe() @ bend).normalized())
    note(f"The chain was straight, so its joints were moved {_PRE_BEND:.0%} of its length to the side it bends to.")
    return bend


def _bend_rest_pose(rig: Any, chain: Sequence[Any], direction: Any) -> None:
    """Bends the chain's rest pose slightly towards `direction`.

    A skinned mesh stays where it is, since it follows only the change from rest to pose. Objects that are parented to
    the bones are moved back to where they were.
    """
    joints, names = rest_joints(chain), [bone.name for bone in chain]
    length = chain_span(joints)
    arcs = [math.sin(math.pi * chain_span(joints[: index + 1]) / length) for index in range(1, len(names))]
    children = [item for item in rig.children if item.parent_type == "BONE" and item.parent_bone in names]
    before = {item: _child_space(rig, item.parent_bone) for item in children if not item.library}
    with edited_bones(rig) as bones:
        for index, arc in enumerate(arcs, 1):
            shift = direction * (_PRE_BEND * length * arc / max(arcs))
            upper, lower = bones[names[index - 1]], bones[names[index]]
            tail, head, ups = upper.tail + shift, lower.head + shift, (upper.z_axis.copy(), lower.z_axis.copy())
            upper.tail, lower.head = tail, head
            for bone, up in zip((upper, lower), ups, strict=True):
                # For a bone that points near -Y, the same roll value can give a very different twist.
                bone.align_roll(up)
    evaluate()
    for item, old_space in before.items():
        correction = _child_space(rig, item.parent_bone).inverted_safe() @ old_space
        to_change(item).matrix_parent_inverse = correction @ item.matrix_parent_inverse


def _child_space(rig: Any, name: str) -> Any:
    """Returns the matrix that a bone's child objects are relative to."""
    bone = rig.pose.bones[name]
    matrix = bone.matrix.copy()
    matrix.translation = bone.tail
    return matrix


def _constrain(chain: Sequence[Any], target: ConstraintTarget, pole: ConstraintTarget | None, angle: float) -> None:
    constraints = chain[-1].constraints
    ik = next((entry for entry in constraints if entry.type == "IK"), None) or constraints.new("IK")
    ik.target, ik.subtarget = target
    ik.pole_target, ik.pole_subtarget = pole or (None, "")
    ik.chain_count, ik.pole_angle, ik.use_tail = len(chain), angle, True


def _measure(
    rig: Any, chain: Sequence[Any], before: Sequence[Any], target: ConstraintTarget, pole: ConstraintTarget | None
) -> Json:
    evaluate()
    matrix, unit = world_matrix(rig), metres_per_unit()
    joints, goal = [matrix @ joint for joint in posed_joints(chain)], target.place()
    moved = max((joint - matrix @ earlier).length for joint, earlier in zip(joints, before, strict=True))
    return {
        "armature": rig.name,
        "bones": some_names(chain),
        "target": target.bone or target.item.name,
        "target_location": rounded(goal, unit),
        "pole": (pole.bone or pole.item.name) if pole else None,
        "root_location": rounded(joints[0], unit),
        "reach": round(chain_span(joints) * unit, 5),
        "gap_to_target": round((joints[-1] - goal).length * unit, 5),
        "pose_moved_by": round(moved * unit, 5),
    }

"""Copying one side of a rig to the other."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Any

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...inspection.context import borrowed
from ...inspection.description import some_names
from ...inspection.space import evaluate, world_matrix
from ...inspection.visibility import temporarily_visible
from ..common.arguments import find_object_to_change, to_change
from ..common.editing import new_object
from .controls import control_name, is_control
from .skeleton import (
    MAX_LISTED_BONES,
    describe_bone,
    edited_bones,
    find_bone,
    inverse,
    invertible_matrix,
    parent_in_place,
)

_FLIP = Matrix.Diagonal((-1, 1, 1, 1))
_ROLES = {"target": "IK", "pole_target": "Pole"}


@tool("changes")
def mirror_bones(
    object_name: Annotated[str, "the armature"],
    bone_names: Annotated[
        list[str] | None, "the bones to copy, replacing their counterparts; default every sided bone that has none"
    ] = None,
) -> Json:
    """Symmetrize a rig: copy the left arm or leg to the right side, or right to left, across the armature's own X
    axis. Parents, bone collections, constraints and IK targets are mirrored too, and weights are not. Only bones
    whose names give a side, such as Arm.L or Arm.R, can be mirrored."""
    rig = find_object_to_change(object_name, "ARMATURE")
    invertible_matrix(rig)
    sources = _named_sources(rig, bone_names) if bone_names else _unpaired(rig)
    _symmetrize(rig, sources)
    copies = [rig.pose.bones[bpy.utils.flip_name(name)] for name in sources]
    controls: dict[Any, Any] = {}
    for name, copy in zip(sources, copies, strict=True):
        copy.rotation_mode = rig.pose.bones[name].rotation_mode
        for constraint in copy.constraints:
            _retarget(rig, copy, constraint, controls)
        if max(abs(copy.bone.head_local.x), abs(copy.bone.tail_local.x)) < 1e-3 * copy.bone.length:
            note(f"{name} lies on the mirror plane, the armature's own X = 0, so its copy is in the same place.")
    with temporarily_visible([rig]):
        evaluate()
    return {
        "armature": rig.name,
        "mirrored": some_names(copies, MAX_LISTED_BONES),
        "first": describe_bone(rig, copies[0].name),
        "controls": some_names(list(controls.values())),
        "bone_count": len(rig.data.bones),
    }


def _named_sources(rig: Any, names: Sequence[str]) -> list[str]:
    sources = dict.fromkeys(find_bone(rig, name).name for name in names)
    for name in sources:
        if (other := bpy.utils.flip_name(name)) == name:
            raise AxiomError(f"The bone {name!r} has no side. Its name must end in .L or .R.")
        if other in sources:
            raise AxiomError(f"Both {name!r} and {other!r} are named. Name only the side to copy from.")
    return list(sources)


def _unpaired(rig: Any) -> list[str]:
    bones = rig.data.bones
    if sources := [bone.name for bone in bones if bpy.utils.flip_name(bone.name) not in bones]:
        return sources
    if any(bpy.utils.flip_name(bone.name) != bone.name for bone in bones):
        raise AxiomError(
            "Every sided bone has its counterpart. To replace those, give the bones to copy in bone_names."
        )
    raise AxiomError(f"No bone of {rig.name!r} has a side. The names of those to mirror must end in .L or .R.")


def _symmetrize(rig: Any, sources: Sequence[str]) -> None:
    """Mirrors the bones with Blender's operator, which knows how each constraint's limits and angles flip.

    The operator skips hidden bones, so all bones are shown while it runs.
    """
    with edited_bones(rig) as bones, ExitStack() as stack:
        for collection in rig.data.collections_all:
            stack.enter_context(borrowed(collection, is_visible=True, is_solo=False))
        states = {bone.name: (bone.hide, bone.select, bone.select_head, bone.select_tail) for bone in bones}
        for bone in bones:
            bone.hide = False
            bone.select = bone.select_head = bone.select_tail = False
        connected = [name for name in sources if bones[name].use_connect]
        for name in sources:
            bones[name].use_connect = False  # A connected bone counts as selected only if its parent's tail is.
            bones[name].select = bones[name].select_head = bones[name].select_tail = True
        bpy.ops.armature.symmetrize()
        for bone in bones:
            state = states.get(bone.name, (False,) * 4)
            bone.hide, bone.select, bone.select_head, bone.select_tail = state
        if missing := [name for name in sources if bpy.utils.flip_name(name) not in bones]:
            raise AxiomError(f"Blender could not mirror {missing[0]!r}. Give it a shorter name that ends in .L or .R.")
        for name in connected:
            bones[name].use_connect = bones[bpy.utils.flip_name(name)].use_connect = True


def _retarget(rig: Any, bone: Any, constraint: Any, controls: dict[Any, Any]) -> None:
    """Points a mirrored constraint at the other side's control.

    Blender does not mirror targets that are objects, so both hands would reach for the same one.
    """
    for slot, role in _ROLES.items():
        target = getattr(constraint, slot, None)
        if not target or target == rig:
            continue
        if target not in controls:
            name = bpy.utils.flip_name(target.name)
            if name == target.name and constraint.type != "IK":
                continue
            name = control_name(rig, bone.name, role) if name == target.name else name
            if not (counterpart := _counterpart(rig, target, name)):
                note(f"{bone.name} has the same target as the other side, {target.name}.")
                continue
            controls[target] = counterpart
        setattr(constraint, slot, controls[target])
    if constraint.type == "CHILD_OF":
        constraint.set_inverse_pending = True


def _counterpart(rig: Any, source: Any, name: str) -> Any:
    control = bpy.data.objects.get(name)
    if source.type != "EMPTY" or (control and not is_control(rig, control)):
        return control
    if not control:
        control = new_object(name, None, beside=rig)
        for setting in ("empty_display_type", "empty_display_size", "show_in_front"):
            setattr(control, setting, getattr(source, setting))
        parent_in_place(control, rig)
    in_rig = _FLIP @ inverse(world_matrix(rig)) @ world_matrix(source) @ _FLIP
    to_change(control).matrix_basis = inverse(control.matrix_parent_inverse) @ in_rig
    return control

"""Making an armature and its bones, and clearing its pose."""

from typing import Annotated, cast

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...inspection.animation import animated_paths
from ...inspection.description import some_names
from ..common.arguments import Vector3, find_object_to_change
from ..common.costs import one_object
from ..common.editing import in_units
from .controls import reset_controls
from .skeleton import BonePlan, add_bones, describe_bone, describe_rig, find_bone, new_rig, pose_of, posed_bones


@tool("changes", cost=one_object)
def create_armature(
    name: str = "Armature",
    bones: Annotated[list[BonePlan] | None, "default one upright bone, 1 m long"] = None,
    location: Annotated[
        Vector3 | None, "its origin and mirror plane, in world metres; default the head of its first middle bone"
    ] = None,
) -> Json:
    """Make a skeleton (armature) from a list of bones, each with a head and a tail in world metres, a parent and a
    bone collection. Name one side's bones with .L for mirror_bones. It moves no mesh until auto_rig_weight binds
    one; to fit a skeleton to an existing mesh without coordinates, use rig_from_scratch."""
    if bones is None:
        x, y, z = location or (0, 0, 0)
        bones = [{"name": "Bone", "head": (x, y, z), "tail": (x, y, z + 1)}]
    if not bones:
        raise AxiomError("create_armature needs at least one bone in bones. Leave bones out for a single one.")
    middle = (plan["head"] for plan in bones if "head" in plan and bpy.utils.flip_name(plan["name"]) == plan["name"])
    rig = new_rig(name.strip() or "Armature", in_units(location or next(middle, (0, 0, 0))))
    add_bones(rig, bones)
    return describe_rig(rig)


@tool("changes")
def add_bone(
    object_name: Annotated[str, "the armature"],
    name: str,
    tail: Annotated[Vector3, "its far end, in world metres"],
    head: Annotated[Vector3 | None, "the joint it turns about, in world metres; default its parent's tail"] = None,
    parent: Annotated[str | None, "a bone's name"] = None,
    collection: Annotated[str | None, "a bone collection, made if it is missing"] = None,
    deform: Annotated[bool, "false for a control that moves no vertices"] = True,
    connected: Annotated[bool | None, "default true where its head is on its parent's tail"] = None,
    roll: Annotated[float, "degrees"] = 0,
) -> Json:
    """Add one bone or joint to an existing armature, or extrude one from a parent bone: a finger, a jaw, a tail or a
    control. Positions are those of the rest pose. A mesh that is already bound ignores it until it gets weights."""
    rig = find_object_to_change(object_name, "ARMATURE")
    optional = {"head": head, "parent": parent, "collection": collection, "connected": connected}
    plan = {"name": name, "tail": tail, "deform": deform, "roll": roll}
    plan |= {key: value for key, value in optional.items() if value is not None}
    (made,) = add_bones(rig, [cast(BonePlan, plan)])
    measured = {"connected": rig.data.bones[made].use_connect, "bone_count": len(rig.data.bones)}
    return describe_bone(rig, made) | {"armature": rig.name} | measured


@tool("changes", cost=free)
def reset_pose(
    object_name: Annotated[str, "the armature"],
    bone_names: Annotated[list[str] | None, "default all"] = None,
) -> Json:
    """Clear a rig's pose, back to its rest pose, bind pose or T-pose. The IK targets and poles that are parented to
    the rig go back too. Keyframes are kept, so keyed bones move again when the frame changes."""
    rig = find_object_to_change(object_name, "ARMATURE")
    bones = [find_bone(rig, name) for name in dict.fromkeys(bone_names)] if bone_names else list(pose_of(rig).bones)
    for bone in bones:
        bone.matrix_basis = Matrix()
    controls = reset_controls(rig, bones)
    animated = {path.rpartition(".")[0] for path in animated_paths(rig)}
    if any(bone.path_from_id() in animated for bone in bones) or any(map(animated_paths, controls)):
        note("It has keyframes or drivers, which pose it again when the frame changes.")
    if posed := posed_bones(rig, bones):
        note("The bones in still_posed are held by a constraint, a driver or a posed parent.")
    return {
        "name": rig.name,
        "reset_bones": len(bones),
        "returned_controls": some_names(controls),
        "still_posed": some_names(posed),
    }

"""Finding, making and measuring bones, for all rigging tools."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, NotRequired, TypedDict

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note
from ...inspection.arrays import Array
from ...inspection.context import borrowed
from ...inspection.description import some_names
from ...inspection.rest_pose import are_posed
from ...inspection.space import evaluate, metres_per_unit, rounded, world_matrix
from ...inspection.visibility import temporarily_visible
from ..common.arguments import Vector3, find_in, to_change, unknown_name_error
from ..common.editing import in_units, new_object, operating_on, own_data
from ..common.rebasing import staying_in_place

MAX_BONES = 2_000
MAX_LISTED_BONES = 40
# Blender deletes a bone shorter than a millionth of a unit, or too short for its coordinates' precision.
_SHORTEST_BONE = 2e-6
_SAME_PLACE = 1e-4


class BonePlan(TypedDict):
    name: str
    head: NotRequired[Annotated[Vector3, "the joint it turns about, in world metres; default its parent's tail"]]
    tail: Annotated[Vector3, "its far end, in world metres"]
    parent: NotRequired[Annotated[str, "a bone's name"]]
    collection: NotRequired[Annotated[str, "a bone collection, made if it is missing"]]
    deform: NotRequired[Annotated[bool, "false for a control that moves no vertices"]]
    connected: NotRequired[Annotated[bool, "default true where its head is on its parent's tail"]]
    roll: NotRequired[Annotated[float, "degrees"]]


def find_bone(rig: Any, name: str) -> Any:
    """Returns the pose bone of this name."""
    if rig.type != "ARMATURE":
        raise AxiomError(f"{rig.name!r} is of type {rig.type}, so it has no bone {name[:100]!r}. Name the armature.")
    return find_in(pose_of(rig).bones, name, f"bone in {rig.name!r}")


def pose_of(rig: Any) -> Any:
    if rig.pose is None:  # An armature has no pose until it is first evaluated.
        with temporarily_visible([rig]):
            evaluate()
    return rig.pose


def invertible_matrix(item: Any) -> Any:
    matrix = world_matrix(item)
    if not np.isfinite(matrix).all() or np.linalg.cond(np.array(matrix)[:3, :3]) > 1e7:
        raise AxiomError(f"{item.name!r} has a scale of 0. Give it a real scale with transform_object first.")
    return matrix


def inverse(matrix: Any) -> Any:
    """Inverts in double precision, since mathutils fails on a matrix with a very small scale."""
    return Matrix(np.linalg.inv(np.array(matrix, "f8")).tolist())


def transformed(points: Array, matrix: Any) -> Array:
    rows = np.array(matrix)
    moved: Array = points @ rows[:3, :3].T + rows[:3, 3]
    return moved


def self_and_ancestors(item: Any) -> Iterator[Any]:
    """Yields an object or a bone, then its parent, and so on."""
    while item:
        yield item
        item = item.parent


def parent_in_place(item: Any, parent: Any, bone: str = "") -> None:
    with staying_in_place([item]):
        item.parent, item.parent_type, item.parent_bone = parent, "BONE" if bone else "OBJECT", bone


def new_rig(name: str, origin: Any, beside: Any = None) -> Any:
    rig = new_object(name, bpy.data.armatures.new(name), beside=beside)
    rig.location, rig.show_in_front = origin, True
    return rig


@contextmanager
def edited_bones(rig: Any) -> Iterator[Any]:
    """Yields the rig's edit bones. They are valid only inside the block, so keep their names for use after it."""
    if rig.override_library:
        raise AxiomError(f"{rig.name!r} is a library override, so its bones can be posed but not edited.")
    armature = to_change(own_data(rig))
    with borrowed(armature, use_mirror_x=False), operating_on([rig], "EDIT"):
        yield armature.edit_bones


def add_bones(rig: Any, plans: Sequence[BonePlan]) -> list[str]:
    """Adds the planned bones, and returns the names that Blender gave them."""
    to_rig = inverse(invertible_matrix(rig))
    ordered = _parents_first(plans, rig)
    made: dict[str, str] = {}
    with edited_bones(rig) as bones:
        for plan in ordered:
            parent_name = plan.get("parent")
            parent = bones[made.get(parent_name, parent_name)] if parent_name else None
            made[plan["name"]] = _add_bone(rig.data, plan, parent, to_rig).name
    for wanted, name in made.items():
        # In Blender's default quaternion mode, rotation_euler would do nothing.
        rig.pose.bones[name].rotation_mode = "XYZ"
        if name != wanted:
            note(f"The name {wanted[:100]!r} was taken or too long, so the bone is {name!r}.")
    return list(made.values())


def _parents_first(plans: Sequence[BonePlan], rig: Any) -> list[BonePlan]:
    if len(plans) > MAX_BONES:
        raise AxiomError(f"That is {len(plans):,} bones, and the limit is {MAX_BONES:,}.")
    waiting: dict[str, BonePlan] = {}
    for plan in plans:
        if not plan["name"].strip() or plan["name"] in waiting:
            raise AxiomError(f"Each bone needs a name of its own, and {plan['name'][:100]!r} is empty or repeated.")
        waiting[plan["name"]] = plan
    ordered, known = [], {"", *rig.data.bones.keys()}
    for plan in plans:
        if (parent := plan.get("parent", "")) not in known and parent not in waiting:
            raise unknown_name_error("parent bone", parent, [*rig.data.bones.keys(), *waiting])
    while waiting:
        if not (ready := [name for name, plan in waiting.items() if plan.get("parent", "") in known]):
            raise AxiomError(f"The parents of {next(iter(waiting))[:100]!r} form a loop. One bone must have no parent.")
        ordered += [waiting.pop(name) for name in ready]
        known.update(ready)
    return ordered


def _add_bone(armature: Any, plan: BonePlan, parent: Any, to_rig: Any) -> Any:
    name = repr(plan["name"][:100])
    if "head" not in plan and not parent:
        raise AxiomError(f"The bone {name} needs a head, or a parent whose tail it starts from.")
    head = to_rig @ in_units(plan["head"]) if "head" in plan else parent.tail.copy()
    tail = to_rig @ in_units(plan["tail"])
    length = (tail - head).length
    if length < _SHORTEST_BONE * max(1, head.length):
        raise AxiomError(f"The bone {name} has no length, so Blender would delete it. Move its tail from its head.")
    touches = bool(parent) and (parent.tail - head).length < _SAME_PLACE * length
    if plan.get("connected") and not touches:
        raise AxiomError(f"The bone {name} can be connected only if its head is on its parent's tail. Leave head out.")
    bone = armature.edit_bones.new(plan["name"])
    bone.head, bone.tail, bone.roll = head, tail, math.radians(plan.get("roll", 0))
    bone.parent, bone.use_connect, bone.use_deform = parent, plan.get("connected", touches), plan.get("deform", True)
    bone.head_radius = bone.tail_radius = bone.bbone_x = bone.bbone_z = length / 10
    bone.envelope_distance = length / 4
    if group := plan.get("collection", "").strip():
        (armature.collections_all.get(group) or armature.collections.new(group)).assign(bone)
    return bone


def describe_bone(rig: Any, name: str) -> Json:
    """Describes the bone in its rest pose, in world metres."""
    bone, matrix, unit = rig.data.bones[name], world_matrix(rig), metres_per_unit()
    return {
        "name": bone.name,
        "head": rounded(matrix @ bone.head_local, unit),
        "tail": rounded(matrix @ bone.tail_local, unit),
        "parent": bone.parent.name if bone.parent else None,
    }


def describe_rig(rig: Any) -> Json:
    armature = rig.data
    return {
        "name": rig.name,
        "location": rounded(world_matrix(rig).translation, metres_per_unit()),
        "bone_count": len(armature.bones),
        "bones": some_names(armature.bones, MAX_LISTED_BONES),
        "bone_collections": some_names(armature.collections_all),
    }


def posed_bones(rig: Any, bones: Iterable[Any]) -> list[Any]:
    """Returns the pose bones that are away from their rest pose, whatever the cause."""
    with temporarily_visible([rig]):
        evaluate()
    posed = set(itertools.compress(rig.pose.bones, are_posed(rig)))
    return [bone for bone in bones if bone in posed]


def perpendicular_part(vector: Any, axis: Any) -> Any:
    """Returns the component of `vector` at right angles to `axis`."""
    direction = Vector(axis).normalized()
    return vector - direction * vector.dot(direction)

"""Which objects depend on which: as parents, rigs, targets and sources of instances."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy

# The kinds of data through which one object can act on another.
_CARRIERS = {"OBJECT", "COLLECTION", "NODETREE", "KEY", "MESH", "CURVE", "ARMATURE", "LATTICE"}


def with_dependents(items: Iterable[Any]) -> list[Any]:
    """The objects, and then all that use them, directly or through others."""
    reached = dict.fromkeys(items)
    latest = list(reached)
    while latest:
        users = set().union(*bpy.data.user_map(subset=latest, value_types=_CARRIERS).values())
        latest = sorted(users.difference(reached), key=lambda user: user.session_uid)
        reached |= dict.fromkeys(latest)
    return [item for item in reached if isinstance(item, bpy.types.Object)]


def with_inputs(items: Iterable[Any]) -> list[Any]:
    """The objects, and then their parents, rigs and targets. Objects that only nodes or drivers read are not found."""
    reached = dict.fromkeys(items)
    pending = list(reached)
    for item in pending:
        found = [item.parent, *(getattr(owner, name) for owner, name in object_settings(item))]
        if item.instance_type == "COLLECTION" and item.instance_collection:
            found += item.instance_collection.all_objects
        pending += (new := [other for other in dict.fromkeys(found) if other and other not in reached])
        reached |= dict.fromkeys(new)
    return pending


def object_settings(item: Any) -> Iterator[tuple[Any, str]]:
    """Yields the owner and name of each modifier or constraint setting that points to an object."""
    bone_constraints = [entry for bone in item.pose.bones for entry in bone.constraints] if item.pose else []
    for owner in (*item.modifiers, *item.constraints, *bone_constraints):
        for setting in owner.bl_rna.properties:
            if setting.type == "POINTER" and not setting.is_readonly and setting.fixed_type.identifier == "Object":
                yield owner, setting.identifier


def point_at_each_other(copies: dict[Any, Any]) -> None:
    """Makes copies of objects use each other as parents and targets, where their originals do."""
    for item, copy in copies.items():
        if item.parent in copies:
            copy.parent = copies[item.parent]
            # Setting a parent resets these.
            copy.parent_type, copy.parent_bone = item.parent_type, item.parent_bone
            copy.matrix_parent_inverse = item.matrix_parent_inverse
        for owner, name in object_settings(copy):
            if target := copies.get(getattr(owner, name)):
                setattr(owner, name, target)

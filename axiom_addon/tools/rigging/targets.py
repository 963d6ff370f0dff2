"""Finding a constraint's target, and refusing one that would make a dependency cycle."""

from typing import Any, NamedTuple

from ....core.errors import AxiomError
from ...inspection.space import world_matrix
from ..common.arguments import find_in, find_object
from .skeleton import find_bone, self_and_ancestors


class ConstraintTarget(NamedTuple):
    item: Any
    # A bone's name, or a vertex group's if the object is a mesh.
    bone: str = ""

    def place(self) -> Any:
        """Returns the target's world position, as last evaluated."""
        matrix = world_matrix(self.item)
        is_bone = self.bone and self.item.type == "ARMATURE"
        return matrix @ find_bone(self.item, self.bone).head if is_bone else matrix.translation


def find_target(owner: Any, object_name: str | None, bone_name: str | None) -> ConstraintTarget | None:
    """Returns the named target, or None. A bone name without an object name means a bone of `owner`."""
    if not (object_name or bone_name):
        return None
    item = find_object(object_name) if object_name else owner
    if bone_name and object_name and item.type in ("MESH", "LATTICE"):
        find_in(item.vertex_groups, bone_name, f"vertex group in {item.name!r}")
    elif bone_name:
        find_bone(item, bone_name)
    return ConstraintTarget(item, bone_name or "")


def refuse_cycle(item: Any, bone: Any, target: ConstraintTarget) -> None:
    """Refuses a target that follows the constraint's owner. Blender accepts one, and the two jitter or fly apart."""
    if bone is None:
        follows = _follows(target.item, item) or item in _bone_constraint_targets(target)
    elif target.item == item and not target.bone:
        raise AxiomError(f"The target is the bone's own armature. Name one of the bones of {item.name!r} as well.")
    else:
        parent_bones = [
            o.parent_bone for o in self_and_ancestors(target.item) if o.parent == item and o.parent_type == "BONE"
        ]
        names = [target.bone] if target.item == item else parent_bones
        follows = any(bone in self_and_ancestors(item.pose.bones.get(name)) for name in names)
    if follows:
        raise AxiomError(
            f"{target.bone or target.item.name!r} is or follows {(bone or item).name!r}, so each would depend on the "
            "other. Choose another target, or clear its parent or constraint."
        )


def _bone_constraint_targets(target: ConstraintTarget) -> set[Any]:
    """Returns the objects that are targets of constraints on the target bone or on its ancestors."""
    bones = self_and_ancestors(target.item.pose.bones.get(target.bone)) if target.item.pose else ()
    constraints = [constraint for bone in bones for constraint in bone.constraints]
    return {getattr(constraint, slot, None) for constraint in constraints for slot in ("target", "pole_target")}


def _follows(item: Any, leader: Any) -> bool:
    pending, seen = [item], {item}
    for current in pending:
        targets = (getattr(constraint, "target", None) for constraint in current.constraints if constraint.enabled)
        found = {current.parent, *targets} - seen - {None}
        pending += found
        seen |= found
    return leader in seen

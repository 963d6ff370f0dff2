"""Modifiers, constraints and drivers that have nothing to work with."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..inspection.animation import animated_paths, moves_by_itself
from ..inspection.arrays import Array, box_gaps
from ..inspection.meshes import positions
from ..inspection.space import follows_plainly, world_matrix
from .registry import Fault, check, check_each
from .step import StepChanges, remembered
from .wording import metres, quoted

_NEEDED_POINTERS = {
    **dict.fromkeys(("ARMATURE", "CURVE", "DATA_TRANSFER", "HOOK", "LATTICE", "MESH_DEFORM"), "object"),
    **dict.fromkeys(("SHRINKWRAP", "SURFACE_DEFORM", "VERTEX_WEIGHT_PROXIMITY"), "target"),
    "NODES": "node_group",
    "PARTICLE_INSTANCE": "object",
    "WARP": "object_to",
}
# With all of these values, a modifier leaves the mesh as it is.
_IDLE_SETTINGS: dict[str, dict[str, Any]] = {
    "ARRAY": {"fit_type": "FIXED_COUNT", "count": 1, "start_cap": None, "end_cap": None},
    "BEVEL": {"width": 0},
    "DECIMATE": {"decimate_type": "COLLAPSE", "ratio": 1},
    "DISPLACE": {"strength": 0},
    "SIMPLE_DEFORM": {"angle": 0},
    "SMOOTH": {"iterations": 0},
    "SOLIDIFY": {"thickness": 0},
    "SUBSURF": {"levels": 0, "render_levels": 0},
}
_NEEDS_NO_TARGET = ("PIVOT", "ACTION", "GEOMETRY_ATTRIBUTE")
TARGET_TYPES = {"FOLLOW_PATH": "CURVE", "CLAMP_TO": "CURVE", "SPLINE_IK": "CURVE", "SHRINKWRAP": "MESH"}
_MAX_SAMPLED_VERTICES = 4_000


def _idle_cause(item: Any, modifier: Any) -> str | None:
    kind = modifier.type
    needed = modifier.operand_type.lower() if kind == "BOOLEAN" else _NEEDED_POINTERS.get(kind)
    if needed and not getattr(modifier, needed):
        return f"it has no {needed}. Set modifier.{needed}"
    if (group := getattr(modifier, "vertex_group", "")) and group not in item.vertex_groups:
        return f"there is no vertex group {quoted(group)}. Make that group, or clear modifier.vertex_group"
    if group and _is_empty_group(item, modifier):
        return f"its vertex group {quoted(group)} is empty. Add vertices to that group"
    if not getattr(modifier, "is_bound", True):
        return "it is not bound. Run its Bind operator"
    if kind == "MIRROR" and not any(modifier.use_axis):
        return "it has no axis. Set modifier.use_axis"
    idle = _IDLE_SETTINGS.get(kind)
    if idle and all(getattr(modifier, name) == value for name, value in idle.items()):
        name = next(name for name, value in idle.items() if isinstance(value, int))
        is_animated = any(path.startswith(modifier.path_from_id()) for path in animated_paths(item))
        return None if is_animated else f"its {name} is {idle[name]}. Change modifier.{name}"
    if kind == "BOOLEAN" and needed == "object" and modifier.operation != "UNION":
        return _cutter_misses(item, modifier.object)
    return None


def _is_empty_group(item: Any, modifier: Any) -> bool:
    gets_weights_from_modifier = any(
        other.type.startswith(("VERTEX_WEIGHT", "DATA_TRANSFER", "NODES", "DYNAMIC")) for other in item.modifiers
    )
    if item.type != "MESH" or gets_weights_from_modifier or getattr(modifier, "invert_vertex_group", False):
        return False
    index, vertices = item.vertex_groups[modifier.vertex_group].index, item.data.vertices
    return len(vertices) <= _MAX_SAMPLED_VERTICES and all(e.group != index for v in vertices for e in v.groups)


def _world_bounds(item: Any) -> tuple[Array, Array]:
    """Returns a box that holds the mesh both before and after its modifiers."""
    points = np.concatenate([positions(item.data), np.array(item.bound_box)])
    matrix = np.array(world_matrix(item))
    points = points @ matrix[:3, :3].T + matrix[:3, 3]
    return points.min(axis=0), points.max(axis=0)


def _cutter_misses(item: Any, cutter: Any) -> str | None:
    if any(part.type != "MESH" or moves_by_itself(part) or not follows_plainly(part) for part in (item, cutter)):
        return None
    apart = float(box_gaps(*_world_bounds(item), *_world_bounds(cutter)))
    is_apart = apart > 1e-3 * max(item.dimensions)
    return f"its cutter {quoted(cutter)} is at least {metres(apart)} away. Make them overlap" if is_apart else None


@check_each("inactive_modifier", "objects")
def idle_modifier(item: Any) -> Iterator[Fault]:
    for modifier in item.modifiers:
        if cause := _idle_cause(item, modifier):
            message = f"The modifier {quoted(modifier)} on {quoted(item)} does nothing: {cause}, or remove it."
            yield Fault(item, message, modifier.persistent_uid)


@remembered("objects")
def _modifier_ids(item: Any) -> frozenset[int]:
    return frozenset(modifier.persistent_uid for modifier in item.modifiers)


@check("inactive_modifier")
def new_modifier_off_in_renders(step: StepChanges) -> Iterator[Fault]:
    """Only new modifiers are reported, since switching off an existing one is an ordinary request."""
    for item in step.comparable("objects"):
        for modifier in item.modifiers:
            is_new = modifier.persistent_uid not in (step.earlier(_modifier_ids, item) or ())
            if is_new and not modifier.show_render and modifier.path_from_id("show_render") not in animated_paths(item):
                message = f"The modifier {quoted(modifier)} on {quoted(item)} is off in renders. Set its show_render."
                yield Fault(item, message, modifier.persistent_uid)


def _constraint_cause(item: Any, constraint: Any) -> str | None:
    kind, target = constraint.type, getattr(constraint, "target", None)
    if hasattr(constraint, "target") and not target and kind not in _NEEDS_NO_TARGET:
        return "it has no target. Set constraint.target"
    if target and target.type != TARGET_TYPES.get(kind, target.type):
        return f"its target must be a {TARGET_TYPES[kind]}, and {quoted(target)} is a {target.type}. Choose another"
    bone = getattr(constraint, "subtarget", "")
    if bone and target and target.type == "ARMATURE" and bone not in target.data.bones:
        return f"{quoted(target)} has no bone {quoted(bone)}. Correct constraint.subtarget"
    if target == item and not bone:
        return "its target is its own object. Choose another target, or name a bone in constraint.subtarget"
    fixed_axis = getattr(constraint, "up_axis", None) or getattr(constraint, "lock_axis", "")
    if kind in ("TRACK_TO", "LOCKED_TRACK") and constraint.track_axis[-1] == fixed_axis[-1]:
        return "it tracks along the axis that it holds fixed. For a camera use TRACK_NEGATIVE_Z with UP_Y"
    return None if constraint.is_valid or target else "Blender marks it as invalid. Check its settings"


@check_each("broken_constraint", "objects")
def broken_constraint(item: Any) -> Iterator[Fault]:
    for owner in (item, *(item.pose.bones if item.pose else ())):
        for number, constraint in enumerate(owner.constraints):
            if constraint.enabled and (cause := _constraint_cause(item, constraint)):
                place = quoted(item) if owner == item else f"the bone {quoted(owner)} of {quoted(item)}"
                message = f"The constraint {quoted(constraint)} on {place} does nothing: {cause}."
                yield Fault(item, message, (owner != item and owner.name, constraint.type, number))
    joint = item.rigid_body_constraint
    if joint and not (joint.object1 and joint.object2):
        yield Fault(item, f"The rigid body constraint {quoted(item)} joins nothing. Set its object1 and object2.")


@check_each("broken_constraint", "objects")
def driver_without_target(item: Any) -> Iterator[Fault]:
    for curve in item.animation_data.drivers if item.animation_data else ():
        for variable in curve.driver.variables:
            if variable.type != "CONTEXT_PROP" and not all(target.id for target in variable.targets):
                message = (
                    f"The driver of {quoted(curve.data_path)} on {quoted(item)} does nothing: its variable "
                    f"{quoted(variable)} has no target. Set variable.targets[0].id."
                )
                yield Fault(item, message, (curve.data_path, curve.array_index))


def _unweighted(item: Any) -> tuple[int, int] | None:
    """Returns how many sampled vertices no deforming bone moves, and the sample's size. None if it does not apply."""
    rigs = [m for m in item.modifiers if m.type == "ARMATURE" and m.object] if item.type == "MESH" else []
    if not rigs or any(rig.use_bone_envelopes or rig.vertex_group for rig in rigs):
        return None
    if any(modifier.type in ("DATA_TRANSFER", "NODES") for modifier in item.modifiers):  # These can supply weights.
        return None
    bones = {bone.name for rig in rigs for bone in rig.object.data.bones if bone.use_deform}
    groups = {group.index for group in item.vertex_groups if group.name in bones}
    vertices = item.data.vertices
    sample = range(0, len(vertices), len(vertices) // _MAX_SAMPLED_VERTICES + 1)
    weighted = sum(any(entry.weight and entry.group in groups for entry in vertices[i].groups) for i in sample)
    return len(sample) - weighted, len(sample)


@remembered("objects")
def _had_unweighted(item: Any) -> bool:
    return bool((counts := _unweighted(item)) and counts[0])


@check("unweighted_vertices")
def unweighted_vertices(step: StepChanges) -> Iterator[Fault]:
    for item in step.comparable("objects"):
        if not step.earlier(_had_unweighted, item) and (counts := _unweighted(item)) and counts[0]:
            sampled = " sampled" if counts[1] < len(item.data.vertices) else ""
            yield Fault(
                item,
                f"{counts[0]:,} of {counts[1]:,}{sampled} vertices of {quoted(item)} have no weight on a deforming "
                "bone, so they stay behind when it is posed. Add them to a vertex group named exactly as a bone.",
            )

"""Constraints on objects and bones."""

import re
from typing import Annotated, Any, Literal

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...findings.modifiers import TARGET_TYPES
from ...inspection.animation import animated_paths
from ...inspection.space import evaluate, metres_per_unit, rounded
from ...inspection.visibility import temporarily_visible
from ..common.arguments import Settings, find_object_to_change
from ..common.properties import apply_settings
from .controls import chain_of
from .skeleton import find_bone, invertible_matrix
from .targets import ConstraintTarget, find_target, refuse_cycle

Kind = Literal[
    "COPY_LOCATION", "COPY_ROTATION", "COPY_SCALE", "COPY_TRANSFORMS", "LIMIT_DISTANCE", "LIMIT_LOCATION",
    "LIMIT_ROTATION", "LIMIT_SCALE", "MAINTAIN_VOLUME", "TRANSFORM", "TRANSFORM_CACHE", "CLAMP_TO", "DAMPED_TRACK",
    "IK", "LOCKED_TRACK", "SPLINE_IK", "STRETCH_TO", "TRACK_TO", "ACTION", "ARMATURE", "CHILD_OF", "FLOOR",
    "FOLLOW_PATH", "GEOMETRY_ATTRIBUTE", "PIVOT", "SHRINKWRAP", "CAMERA_SOLVER", "FOLLOW_TRACK", "OBJECT_SOLVER",
]  # fmt: skip
_TARGET_TYPES = TARGET_TYPES | {"ARMATURE": "ARMATURE"}
_NEEDED_SETTINGS = {"ACTION": "action", "TRANSFORM_CACHE": "cache_file", "FOLLOW_TRACK": "track"}
_LIMITS = ("LIMIT_LOCATION", "LIMIT_ROTATION", "LIMIT_SCALE")
# Cameras and lights look along -Z, and bones point along Y.
_AIMING_LIKE_A_CAMERA: dict[str, dict[str, Any]] = {
    "DAMPED_TRACK": {"track_axis": "TRACK_NEGATIVE_Z"},
    "LOCKED_TRACK": {"track_axis": "TRACK_NEGATIVE_Z", "lock_axis": "LOCK_Y"},
    "TRACK_TO": {"track_axis": "TRACK_NEGATIVE_Z", "up_axis": "UP_Y"},
}
_FOR_BONES: dict[str, dict[str, Any]] = {
    "TRACK_TO": {"track_axis": "TRACK_Y", "up_axis": "UP_Z"},
    **{kind: {"owner_space": "LOCAL"} for kind in _LIMITS},
}


@tool("changes")
def add_constraint(
    object_name: str,
    type: Kind,
    target_object_name: str | None = None,
    bone_name: Annotated[str | None, "constrain this bone of the armature, and not the object"] = None,
    target_bone_name: Annotated[str | None, "a bone of the target or of this armature, or a vertex group"] = None,
    settings: Settings | None = None,
    name: str | None = None,
) -> Json:
    """Add a constraint to an object or a bone: look at or aim at a target (TRACK_TO, DAMPED_TRACK), copy or follow
    its movement, attach to it or be held by a hand without a jump (CHILD_OF), stick to a surface or a path, or limit
    a hinge or joint, as in LIMIT_ROTATION with settings {"min_x": 0, "max_x": 90}. Most types need a target.
    For limbs that reach, use setup_ik_chain."""
    item = find_object_to_change(object_name)
    bone = find_bone(item, bone_name) if bone_name else None
    _check_kind(type, bone)
    constraint = (bone or item).constraints.new(type)
    if name and name.strip():
        constraint.name = name.strip()
    with temporarily_visible([item]):
        constraint.enabled = False
        before = _evaluated_matrix(item, bone)
        constraint.enabled = True
        if target := find_target(item, target_object_name, target_bone_name):
            _set_target(constraint, target)
        _set_defaults(constraint, item, bone)
        applied = apply_settings(constraint, _with_enabling_flags(type, settings or {}))
        target = _checked_target(constraint, item, bone)
        _check_settings(constraint)
        if type == "CHILD_OF" and target:
            invertible_matrix(target.item)
            constraint.set_inverse_pending = True
        after = _evaluated_matrix(item, bone)
    if not constraint.is_valid:
        raise AxiomError(f"Blender marks this {type} constraint as invalid. Check its target and its settings.")
    _note_if_no_effect(constraint, bone or item, applied)
    unit = metres_per_unit()
    return {
        "name": constraint.name,
        "type": type,
        "object": item.name,
        "bone": bone.name if bone else None,
        "target": target.item.name if target else None,
        "settings": applied,
        "location": rounded(after.translation, unit),
        "moved_by": rounded([(after.translation - before.translation).length], unit)[0],
    }


def _evaluated_matrix(item: Any, bone: Any) -> Any:
    evaluate()
    return item.matrix_world @ bone.matrix if bone else item.matrix_world.copy()


def _check_kind(kind: str, bone: Any) -> None:
    kinds: Any = bpy.types.Constraint.bl_rna.properties["type"]
    if kind not in kinds.enum_items:
        raise AxiomError(f"Blender {bpy.app.version_string} has no {kind} constraint. It needs a newer Blender.")
    if kind in ("IK", "SPLINE_IK") and not bone:
        raise AxiomError(f"{kind} works only on a bone. Give the armature in object_name, and bone_name.")


def _set_target(constraint: Any, target: ConstraintTarget) -> None:
    kind = constraint.type
    if target.item.type != _TARGET_TYPES.get(kind, target.item.type):
        raise AxiomError(
            f"{kind} needs a {_TARGET_TYPES[kind]} as its target, and {target.item.name!r} is a {target.item.type}."
        )
    holder = constraint.targets.new() if kind == "ARMATURE" else constraint
    if not hasattr(holder, "target"):
        raise AxiomError(f"{kind} takes no target. Leave it out.")
    if target.bone and not hasattr(holder, "subtarget"):
        raise AxiomError(f"{kind} takes no target_bone_name. Leave it out.")
    if kind == "ARMATURE" and not target.bone:
        raise AxiomError("ARMATURE needs target_bone_name.")
    holder.target = target.item
    if target.bone:
        holder.subtarget = target.bone


def _set_defaults(constraint: Any, item: Any, bone: Any) -> None:
    kind = constraint.type
    defaults = {}
    if bone:
        defaults = _FOR_BONES.get(kind, {})
    elif item.type in ("CAMERA", "LIGHT"):
        defaults = _AIMING_LIKE_A_CAMERA.get(kind, {})
    for setting, value in defaults.items():
        setattr(constraint, setting, value)
    if kind == "IK":
        constraint.chain_count = len(chain_of(bone, 2))  # Blender's default of 0 would bend every bone up to the root.
    elif kind == "SPLINE_IK":
        chain = chain_of(bone, 255)[::-1]
        constraint.chain_count = next((n for n, link in enumerate(chain, 1) if not link.bone.use_connect), len(chain))


def _with_enabling_flags(kind: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Adds the `use_*` flags that these settings need, since Blender ignores a value whose flag is off."""
    flags = {}
    for setting in settings:
        if kind in _LIMITS and re.fullmatch("(min|max)_[xyz]", str(setting)):
            flags[f"use_limit_{setting[-1]}" if kind == "LIMIT_ROTATION" else f"use_{setting}"] = True
    if kind == "FOLLOW_PATH" and "offset_factor" in settings:
        flags["use_fixed_location"] = True
    if kind == "ACTION" and "eval_time" in settings:
        flags["use_eval_time"] = True
    return flags | settings


def _checked_target(constraint: Any, item: Any, bone: Any) -> ConstraintTarget | None:
    """Validates and returns the target. It is read from the constraint, since `settings` can set it too."""
    kind = constraint.type
    holder: Any = next(iter(constraint.targets), None) if kind == "ARMATURE" else constraint
    if not getattr(holder, "target", None):
        is_optional = kind == "PIVOT" or getattr(constraint, "use_eval_time", False)
        if (holder is None or hasattr(holder, "target")) and not is_optional:
            raise AxiomError(f"{kind} does nothing without a target. Give target_object_name.")
        return None
    target = find_target(item, holder.target.name, getattr(holder, "subtarget", ""))
    if target:
        moved = chain_of(bone, constraint.chain_count)[0] if kind in ("IK", "SPLINE_IK") else bone
        refuse_cycle(item, moved, target)
    return target


def _check_settings(constraint: Any) -> None:
    kind = constraint.type
    if (needed := _NEEDED_SETTINGS.get(kind)) and not getattr(constraint, needed):
        raise AxiomError(f'{kind} does nothing without its {needed}. Give settings {{"{needed}": NAME}}.')
    if hasattr(constraint, "use_active_clip"):
        scene: Any = bpy.context.scene
        constraint.use_active_clip = not constraint.clip
        if not (constraint.clip or scene.active_clip):
            raise AxiomError(f'{kind} needs a tracked movie clip. Give settings {{"clip": NAME}}.')
    if kind in ("TRACK_TO", "LOCKED_TRACK"):
        fixed = "up_axis" if kind == "TRACK_TO" else "lock_axis"
        if constraint.track_axis[-1] == getattr(constraint, fixed)[-1]:
            raise AxiomError(
                f"track_axis and {fixed} are both {constraint.track_axis[-1]}. Set them to different axes."
            )
    if kind in _LIMITS:
        for axis in "xyz":
            flags = [f"use_limit_{axis}"] if kind == "LIMIT_ROTATION" else [f"use_min_{axis}", f"use_max_{axis}"]
            is_crossed = getattr(constraint, f"min_{axis}") > getattr(constraint, f"max_{axis}")
            if is_crossed and all(getattr(constraint, flag) for flag in flags):
                raise AxiomError(f"min_{axis} is above max_{axis}. Give both, with the lower one as min_{axis}.")
    if kind == "ACTION" and getattr(constraint, "action_suitable_slots", None) and not constraint.action_slot:
        constraint.action_slot = constraint.action_suitable_slots[0]


def _note_if_no_effect(constraint: Any, owner: Any, applied: Json) -> None:
    kind = constraint.type
    if kind in _LIMITS and not any(name.startswith(("use_limit", "use_min", "use_max")) for name in applied):
        note("It limits nothing yet. Its settings are min_x, max_x and so on.")
    if kind == "ACTION" and constraint.frame_start == constraint.frame_end:
        note("It plays nothing until its frame_start and frame_end differ, and min and max give the target's range.")
    if kind == "FOLLOW_PATH":
        if any(owner.location):
            note("Its own location is added to the path's. Set that to 0, 0, 0 to put it on the path.")
        if constraint.use_fixed_location or "eval_time" not in animated_paths(constraint.target.data):
            note("It travels only once the constraint's offset_factor is animated, with use_fixed_location.")

"""Blender's undo history, as the few operations that a transaction needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..inspection.context import borrowed, in_viewport
from . import undo_relink, undo_reload

CHECKPOINT = "Before Axiom"
_SPARE_STEPS = 8
_MAX_STEPS = 256


class AXIOM_OT_drop_checkpoint(bpy.types.Operator):
    """Used by Axiom to keep the undo history free of empty steps"""

    bl_idname = "axiom.drop_checkpoint"
    bl_label = CHECKPOINT
    bl_options = {"UNDO_GROUPED", "INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        return {"FINISHED"}


def _preferences() -> Any:
    preferences: Any = bpy.context.preferences
    return preferences.edit


def is_switched_on() -> bool:
    return bool(_preferences().use_global_undo and _preferences().undo_steps)


def keeps_no_steps() -> bool:
    return not _preferences().undo_steps


@contextmanager
def switched_on() -> Iterator[None]:
    """Turns undo on for the duration, since with undo off a push reports success and stores nothing.

    The history also gets extra room, so that Axiom's temporary steps do not push out the user's oldest ones.
    """
    steps = min(_preferences().undo_steps + _SPARE_STEPS, _MAX_STEPS)
    with borrowed(_preferences(), use_global_undo=True, undo_steps=steps, undo_memory_limit=0):
        yield


def push(name: str) -> None:
    undo_reload.before_push(ends_a_step=name != CHECKPOINT)
    with in_viewport(), undo_relink.users_of_new_data_marked():
        bpy.ops.ed.undo_push(message=name)


def can_step_back() -> bool:
    return _can(bpy.ops.ed.undo)


def can_step_forward() -> bool:
    return _can(bpy.ops.ed.redo)


def _can(operator: Any) -> bool:
    with in_viewport():
        return bool(operator.poll())


def step_back() -> bool:
    return _step(bpy.ops.ed.undo)


def step_forward() -> bool:
    return _step(bpy.ops.ed.redo)


def _step(operator: Any) -> bool:
    with in_viewport():
        return bool(operator.poll()) and operator() == {"FINISHED"}


def drop_checkpoint() -> None:
    """Removes the current step, if it is a checkpoint, with every step after it. The scene is not touched.

    Blender has no call for this. But a grouped operator first removes a current step that bears its own name, and
    with Undo Steps at 0 it then pushes nothing in its place.
    """
    if not AXIOM_OT_drop_checkpoint.is_registered:
        bpy.utils.register_class(AXIOM_OT_drop_checkpoint)
    operators: Any = bpy.ops
    with in_viewport(), borrowed(_preferences(), undo_steps=0):
        operators.axiom.drop_checkpoint("EXEC_DEFAULT", True)


def unregister() -> None:
    undo_relink.unregister()
    undo_reload.unregister()
    if AXIOM_OT_drop_checkpoint.is_registered:
        bpy.utils.unregister_class(AXIOM_OT_drop_checkpoint)

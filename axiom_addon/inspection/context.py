"""Blender's context: the 3D view that operators need, and whether the user is in the middle of something."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from .screen import largest_area

_JOBS = {"RENDER": "a render", "OBJECT_BAKE": "a bake"}
_TP_CLEAR = 51  # Py_tp_clear, in Python's stable ABI.
_EDITING_OPTIONS = {"UNDO", "UNDO_GROUPED", "BLOCKING", "GRAB_CURSOR", "MACRO"}


def window_manager() -> Any:
    return bpy.data.window_managers[0]


def user_activity() -> str | None:
    """What the user is in the middle of, if a step now would collide with it."""
    for job, description in _JOBS.items():
        if bpy.app.is_job_running(job):  # type: ignore[arg-type]
            return description
    if window_manager().is_interface_locked:
        return "a job"
    for window in window_manager().windows:
        for operator in window.modal_operators:
            # Some add-ons keep a passive modal operator running all day. Those claim none of these options.
            is_built_in = type(operator) is bpy.types.Operator or isinstance(operator, bpy.types.Macro)
            if is_built_in or operator.bl_options & _EDITING_OPTIONS:
                return str(operator.name)
    return None


@contextmanager
def in_viewport() -> Iterator[None]:
    """Makes the largest 3D view the context. A timer's own context has no area, and most operators need one."""
    window, area = largest_area() or (next(iter(window_manager().windows), None), None)
    if area and bpy.app.background and bpy.app.version < (5, 0):
        # With no window the regions are never set up, and any transform crashes. Showing one sets all up.
        for _ in range(2):
            area.spaces.active.show_region_ui ^= True
    with in_area(window, area):
        yield


@contextmanager
def in_area(window: Any, area: Any) -> Iterator[None]:
    members = {"window": window} if window else {}
    if area:
        members |= {"area": area, "region": next(region for region in area.regions if region.type == "WINDOW")}
    context: Any = bpy.context
    with _safe_beside_threads(context.temp_override(**members)):
        forget_freed_scene()
        yield


def forget_freed_scene() -> None:
    """Blender 4.2 takes the scene whose tool settings were read last for the owner of `context.window`, and writes to
    it even once it is freed, as glTF's import and export do. Reading them again makes that the present scene."""
    _ = bpy.context.tool_settings


def _safe_beside_threads(override: Any) -> Any:
    """Drops the override's dictionary of further members, which is empty, as the garbage collector would.

    With Python 3.11, an operator reads that dictionary without the GIL whenever another thread holds it. So any
    add-on's background thread would crash Blender in the middle of a step.
    """
    if sys.version_info < (3, 12):
        get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
            ("PyType_GetSlot", ctypes.pythonapi)
        )
        if clear := get_slot(type(override), _TP_CLEAR):
            ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object)(clear)(override)
    return override


@contextmanager
def borrowed(owner: Any, **values: Any) -> Iterator[None]:
    """Sets properties for the duration. Preferences are not left marked as changed, or Blender would save them."""
    preferences: Any = bpy.context.preferences
    was_dirty = preferences.is_dirty
    originals = {name: getattr(owner, name) for name, value in values.items() if getattr(owner, name) != value}
    try:
        for name in originals:
            setattr(owner, name, values[name])
        yield
    finally:
        for name, value in originals.items():
            setattr(owner, name, value)
        preferences.is_dirty = was_dirty


def layer_objects() -> Any:
    layer: Any = bpy.context.view_layer
    return layer.objects

"""The context that steps run in: a 3D view, a known mode, and a user who is not in the middle of something."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.errors import AxiomError
from ..inspection.screen import largest_area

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
    """A timer's own context has no area, and most operators need one."""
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


@dataclass(frozen=True)
class Mode:
    """An interaction mode, with the objects that are in it."""

    name: str = "OBJECT"
    active: int | None = None
    objects: frozenset[int] = frozenset()

    @classmethod
    def current(cls) -> "Mode":
        objects = layer_objects()
        if not objects.active or objects.active.mode == "OBJECT":
            return cls()
        name = objects.active.mode
        return cls(name, objects.active.session_uid, frozenset(o.session_uid for o in objects if o and o.mode == name))

    def enter(self) -> None:
        """Returns to this mode, unless its object is gone or hidden."""
        objects = layer_objects()
        members = [] if self.name == "OBJECT" else [o for o in objects if o and o.session_uid in self.objects]
        active = next((o for o in members if o.session_uid == self.active and o.visible_get()), None)
        if active is None:
            return
        # Blender takes every selected object into the mode, so the selection is lent to it.
        selected = list(objects.selected)
        select_only(members)
        objects.active = active
        with suppress(RuntimeError, TypeError):  # The step may have changed the object's type.
            bpy.ops.object.mode_set(mode=self.name)  # type: ignore[arg-type]
        select_only(selected)


def layer_objects() -> Any:
    layer: Any = bpy.context.view_layer
    return layer.objects


def select_only(wanted: list[Any]) -> None:
    for item in set(layer_objects().selected) - set(wanted):
        item.select_set(False)
    for item in wanted:
        item.select_set(True)


def enter_object_mode() -> None:
    """Takes every object out of its mode. A script can leave one in Edit Mode and then make another active."""
    objects = layer_objects()
    active = objects.active
    in_modes = [item for item in objects if item and item.mode not in ("OBJECT", "POSE") and item != active]
    for item in (active, *in_modes):
        if item and item.mode != "OBJECT":
            objects.active = item
            try:
                with borrowed(item, hide_viewport=False):
                    bpy.ops.object.mode_set(mode="OBJECT")
            except RuntimeError as error:
                raise AxiomError(f"{item.name} cannot leave {item.mode} mode: {error}") from None
            finally:
                objects.active = active


def flush_edit_mode() -> None:
    """Copies what is being edited into the objects' data, where it can be read."""
    if bpy.context.mode.startswith("EDIT"):
        for item in bpy.context.objects_in_mode or ():
            item.update_from_editmode()

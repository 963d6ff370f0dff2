"""Leaving and re-entering Blender's interaction modes, such as Edit Mode."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.errors import AxiomError
from ..inspection.context import borrowed, layer_objects, user_activity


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


@contextmanager
def out_of_mesh_editing() -> Iterator[None]:
    """Leaves a mesh's Edit Mode for the duration, which adds nothing to the undo history."""
    if bpy.context.mode != "EDIT_MESH":
        yield
        return
    if activity := user_activity():
        raise AxiomError(f"Blender is busy with {activity}, so the mesh was not read. Try again afterwards.")
    mode = Mode.current()
    enter_object_mode()
    try:
        yield
    finally:
        mode.enter()


def flush_edit_mode() -> None:
    """Copies what is being edited into the objects' data, where it can be read."""
    if bpy.context.mode.startswith("EDIT"):
        for item in bpy.context.objects_in_mode or ():
            item.update_from_editmode()

"""What tools share when they make or edit an object."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Vector

from ....core.errors import AxiomError
from ...execution.call import current_call
from ...execution.modes import enter_object_mode
from ...execution.registry import note
from ...inspection.context import borrowed
from ...inspection.layout import Array
from ...inspection.solid import WITH_SURFACE, Solid
from ...inspection.space import evaluate, metres_per_unit, world_matrix
from .arguments import to_change


def in_units(metres: Any) -> Any:
    """A length, or a Vector of them, in the scene's own units."""
    return (metres if isinstance(metres, int | float) else Vector(metres)) / metres_per_unit()


def usable_collection(beside: Any = None) -> Any:
    """That of `beside`, or else the active one, unless something new could not be seen or stored there."""
    context: Any = bpy.context
    call, bodies = current_call(), getattr(context.scene.rigidbody_world, "collection", None)  # No part of the scene.
    if beside:
        collection = next((home for home in beside.users_collection if home != bodies), None)
    else:
        # After each new object, asking for it makes Blender go through the whole scene. Only a script can change it.
        if call.active_collection is None or call.scripts:
            active = context.view_layer.active_layer_collection
            call.active_collection = active.is_visible and active.collection
        collection = call.active_collection
    is_usable = collection and not (collection.hide_render or collection.library or collection.override_library)
    return collection if is_usable else context.scene.collection


def new_object(name: str, data: Any, *, beside: Any = None) -> Any:
    item = bpy.data.objects.new(name, data)
    usable_collection(beside).objects.link(item)
    return item


def new_group(name: str, low: Any, high: Any, *, beside: Any = None) -> Any:
    """An empty under the middle of this box, to be the parent of what is in it."""
    group = new_object(name, None, beside=beside)
    group.location = ((low.x + high.x) / 2, (low.y + high.y) / 2, low.z)
    group.empty_display_size = max(high - low) / 4 or 1
    return group


def is_shared(data: Any) -> bool:
    return bool(data.users - data.use_fake_user > 1 or data.library)


def own_data(item: Any) -> Any:
    """The object's mesh, curve, light or the like, copied first if anything else uses it."""
    if is_shared(to_change(item).data):
        note(f"The data of {item.name} was shared, so it got a copy of its own.")
        item.data = item.data.copy()
        item.data.use_fake_user = False
    return item.data


@contextmanager
def edited_mesh(item: Any) -> Iterator[Any]:
    """A bmesh of the object's own mesh, which is written back unless the block fails."""
    mesh, shape = own_data(item), bmesh.new()
    try:
        shape.from_mesh(mesh)
        yield shape
        shape.normal_update()
        shape.to_mesh(mesh)
        mesh.update()
    finally:
        shape.free()


@contextmanager
def shown(items: Sequence[Any]) -> Iterator[None]:
    """Blender neither evaluates nor operates on what is hidden or excluded, so these are lent to the scene."""
    context: Any = bpy.context
    with ExitStack() as stack:
        for item in (item for item in items if not item.visible_get()):
            if item.library:
                raise AxiomError(f"{item.name!r} is linked from {item.library.name} and hidden. Show it first.")
            if context.scene.collection not in item.users_collection:
                context.scene.collection.objects.link(item)
                stack.callback(_unless_removed, context.scene.collection.objects.unlink, item)
            stack.callback(_unless_removed, _set_hidden, item, item.hide_viewport, item.hide_get())
            _set_hidden(item, False, False)
        yield


def _set_hidden(item: Any, everywhere: bool, here: bool) -> None:
    item.hide_viewport = everywhere
    item.hide_set(here)


def _unless_removed(restore: Any, item: Any, *values: Any) -> None:
    with suppress(ReferenceError):
        restore(item, *values)


@contextmanager
def operating_on(items: Sequence[Any], mode: str = "OBJECT") -> Iterator[None]:
    """For operators: exactly these are selected and in `mode`, and the first is active. All is put back afterwards.

    An operator takes half a second in a large scene, so this is for what bpy.data and bmesh cannot do.
    """
    layer: Any = bpy.context.view_layer
    enter_object_mode()
    selected, active = list(layer.objects.selected), layer.objects.active
    with shown(items), ExitStack() as stack:
        stack.callback(_select, selected, active)
        for item in (item for item in items if item.hide_select):
            stack.enter_context(borrowed(item, hide_select=False))
        _select(items, items[0] if items else None)
        stack.callback(enter_object_mode)
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)  # type: ignore[arg-type]
        yield


def _select(items: Iterable[Any], active: Any) -> None:
    layer: Any = bpy.context.view_layer
    for item in filter(None, list(layer.objects.selected)):
        item.select_set(False)
    for item in items:
        with suppress(ReferenceError, RuntimeError):  # The operator has removed it, or moved it out of this layer.
            item.select_set(True)
    with suppress(ReferenceError, RuntimeError):
        layer.objects.active = active


def world_solid(item: Any, frame: Any = None) -> Solid:
    """Its surface as it really is, in the scene's units. `frame` takes the world into other axes."""
    is_plain = item.type == "MESH" and not (item.modifiers or item.data.shape_keys or item.data.is_editmode)
    matrix = np.array(frame @ world_matrix(item) if frame else world_matrix(item))
    if is_plain or item.type not in WITH_SURFACE:  # Evaluating a large scene takes a second.
        return Solid(item, matrix, item.data if is_plain else None)
    with shown([item]):
        evaluate()
        return Solid(item, matrix)


def world_points(item: Any, frame: Any = None) -> Array:
    """An object with no surface gives its origin."""
    solid = world_solid(item, frame)
    points: Array = solid.points if len(solid.points) else solid.low[None]
    return points


def bounds(items: Iterable[Any], frame: Any = None) -> tuple[Any, Any]:
    """The lowest and highest corner of them all, in the scene's units. Empties count only if there is nothing else."""
    listed = list(items)
    clouds = [world_points(item, frame) for item in [item for item in listed if item.type in WITH_SURFACE] or listed]
    lows, highs = [cloud.min(axis=0) for cloud in clouds], [cloud.max(axis=0) for cloud in clouds]
    return Vector(np.min(lows, axis=0)), Vector(np.max(highs, axis=0))

"""Helpers for tools that make, edit or measure an object."""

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
    """Converts a length or a vector from metres to the scene's units."""
    return (metres if isinstance(metres, int | float) else Vector(metres)) / metres_per_unit()


def usable_collection(beside: Any = None) -> Any:
    """Returns the collection for a new object: that of `beside`, or else the active one.

    Falls back to the scene's root collection if the chosen one is hidden or comes from a library.
    """
    context: Any = bpy.context
    call = current_call()
    if beside:
        # The rigid body collection is not part of the scene, so a new object must not go there.
        bodies = getattr(context.scene.rigidbody_world, "collection", None)
        collection = next((candidate for candidate in beside.users_collection if candidate != bodies), None)
    else:
        # Cached for the call, since Blender searches the whole scene for the active collection after each new object. A
        # call that runs a script skips the cache, because only a script can change the active collection.
        if call.active_collection is None or call.scripts:
            active = context.view_layer.active_layer_collection
            call.active_collection = active.collection if active.is_visible else False
        collection = call.active_collection
    is_usable = collection and not (collection.hide_render or collection.library or collection.override_library)
    return collection if is_usable else context.scene.collection


def new_object(name: str, data: Any, *, beside: Any = None) -> Any:
    item = bpy.data.objects.new(name, data)
    usable_collection(beside).objects.link(item)
    return item


def new_group(name: str, low: Any, high: Any, *, beside: Any = None) -> Any:
    """Returns a new empty at the bottom centre of the box from `low` to `high`, to parent the box's contents to."""
    group = new_object(name, None, beside=beside)
    group.location = ((low.x + high.x) / 2, (low.y + high.y) / 2, low.z)
    group.empty_display_size = max(high - low) / 4 or 1
    return group


def is_shared(data: Any) -> bool:
    return bool(data.users - data.use_fake_user > 1 or data.library)


def own_data(item: Any) -> Any:
    """Returns the object's mesh, curve or other data, after making it single-user if it was shared."""
    if is_shared(to_change(item).data):
        note(f"The data of {item.name} was shared, so it got a copy of its own.")
        item.data = item.data.copy()
        item.data.use_fake_user = False
    return item.data


@contextmanager
def edited_mesh(item: Any) -> Iterator[Any]:
    """Yields a bmesh of the object's single-user mesh, and writes it back unless the block raises."""
    mesh, bm = own_data(item), bmesh.new()
    try:
        bm.from_mesh(mesh)
        yield bm
        bm.normal_update()
        bm.to_mesh(mesh)
        mesh.update()
    finally:
        bm.free()


@contextmanager
def temporarily_visible(items: Sequence[Any]) -> Iterator[None]:
    """Makes the objects visible during the block, since Blender neither evaluates nor operates on hidden ones.

    An object in a hidden or excluded collection is linked to the scene's root collection for that time.
    """
    context: Any = bpy.context
    with ExitStack() as stack:
        for item in items:
            if item.visible_get():
                continue
            if item.library:
                raise AxiomError(f"{item.name!r} is linked from {item.library.name} and hidden. Show it first.")
            if context.scene.collection not in item.users_collection:
                context.scene.collection.objects.link(item)
                stack.callback(_unless_removed, context.scene.collection.objects.unlink, item)
            stack.callback(_unless_removed, _set_hidden, item, item.hide_viewport, item.hide_get())
            _set_hidden(item, False, False)
        yield


def _set_hidden(item: Any, everywhere: bool, in_view_layer: bool) -> None:
    item.hide_viewport = everywhere
    item.hide_set(in_view_layer)


def _unless_removed(restore: Any, item: Any, *values: Any) -> None:
    with suppress(ReferenceError):
        restore(item, *values)


@contextmanager
def operating_on(items: Sequence[Any], mode: str = "OBJECT") -> Iterator[None]:
    """Sets up for an operator: only `items` are selected, they are in `mode`, and the first is active.

    Afterwards the selection is restored, in Object Mode. An operator takes half a second in a large scene, so use this
    only for what bpy.data and bmesh cannot do.
    """
    layer: Any = bpy.context.view_layer
    enter_object_mode()
    selected, active = list(layer.objects.selected), layer.objects.active
    with temporarily_visible(items), ExitStack() as stack:
        stack.callback(_select, selected, active)
        for item in items:
            if item.hide_select:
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
        # The operator removed the object, or moved it out of this view layer.
        with suppress(ReferenceError, RuntimeError):
            item.select_set(True)
    with suppress(ReferenceError, RuntimeError):
        layer.objects.active = active


def world_solid(item: Any, frame: Any = None) -> Solid:
    """Returns the object's evaluated surface in world space and scene units, transformed by `frame` if given."""
    is_plain = item.type == "MESH" and not (item.modifiers or item.data.shape_keys or item.data.is_editmode)
    matrix = np.array(frame @ world_matrix(item) if frame else world_matrix(item))
    if is_plain or item.type not in WITH_SURFACE:  # Evaluating a large scene takes a second.
        return Solid(item, matrix, item.data if is_plain else None)
    with temporarily_visible([item]):
        evaluate()
        return Solid(item, matrix)


def world_points(item: Any, frame: Any = None) -> Array:
    """Returns the object's evaluated vertices in world space, or its origin if it has none."""
    solid = world_solid(item, frame)
    points: Array = solid.points if len(solid.points) else solid.low[None]
    return points


def bounds(items: Iterable[Any], frame: Any = None) -> tuple[Any, Any]:
    """Returns the low and high corner of the objects' world bounding box, in the scene's units.

    Objects with no surface, such as empties, count only if no object has one.
    """
    listed = list(items)
    with_surface = [item for item in listed if item.type in WITH_SURFACE]
    clouds = [world_points(item, frame) for item in with_surface or listed]
    lows, highs = [cloud.min(axis=0) for cloud in clouds], [cloud.max(axis=0) for cloud in clouds]
    return Vector(np.min(lows, axis=0)), Vector(np.max(highs, axis=0))

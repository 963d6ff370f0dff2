"""An object's own mesh, before modifiers: the one that the artist edits, and whose indices tools take."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from .arrays import Array, read_all
from .space import metres_per_unit, world_matrix


@contextmanager
def own_mesh(item: Any, *, in_active_shape: bool = True) -> Iterator[Any]:
    """In Edit Mode this is a copy of the mesh as it is being edited, in the shape of the active shape key."""
    if not item.data.is_editmode:
        yield item.data
        return
    # An object that shares the mesh can be in Object Mode while another edits it.
    editors = (other for other in (item, *(bpy.context.objects_in_mode or ())) if other.mode == "EDIT")
    item = next((other for other in editors if other.data == item.data), item)
    item.update_from_editmode()
    mesh = item.to_mesh()
    try:
        if in_active_shape and item.active_shape_key_index and (key := item.active_shape_key):
            mesh.vertices.foreach_set("co", read_all(key.data, "co", "f4", 3).ravel())
            mesh.update()
        yield mesh
    finally:
        item.to_mesh_clear()


def boolean_attribute(mesh: Any, attribute: str, count: int) -> Array:
    """A boolean attribute such as .select_vert, which Blender leaves out while it is false everywhere."""
    found = mesh.attributes.get(attribute)
    return read_all(found.data, "value", "?").ravel() if found else np.zeros(count, bool)


def in_world_metres(item: Any, points: Any) -> Array:
    matrix = np.array(world_matrix(item)) * metres_per_unit()
    moved: Array = np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]
    return moved

"""An object's own mesh, before or after its modifiers. For all that an object draws, see evaluated_geometry.py."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from .arrays import Array, integers, read_all
from .mesh_faults import is_readable

WITH_SURFACE = ("MESH", "CURVE", "SURFACE", "META", "FONT")


def positions(mesh: Any) -> Array:
    """`mesh` may be None, which is what Blender makes of a curve or a text that draws nothing."""
    attribute = mesh.attributes.get("position") if mesh else None
    return read_all(attribute.data, "vector", "f4", 3).astype("f8") if attribute else np.empty((0, 3))


def triangles(mesh: Any) -> Array:
    if not is_readable(mesh):
        return np.empty((0, 3), "i4")
    # Through the corners, which Blender can copy in one go.
    found: Array = integers(mesh, ".corner_vert").ravel()[read_all(mesh.loop_triangles, "loops", "u4", 3)]
    return found


def evaluated(item: Any, graph: Any = None) -> Any:
    return item.evaluated_get(graph or bpy.context.evaluated_depsgraph_get())


def is_plain(item: Any) -> bool:
    """Whether the object draws just its stored data. It then needs no evaluation, which can take a second."""
    if item.modifiers or item.is_instancer or item.mode == "EDIT" or item.instance_type != "NONE":
        return False
    data = item.data
    if item.type in ("CURVE", "FONT", "SURFACE"):
        uses_others = data.bevel_object or data.taper_object or getattr(data, "follow_curve", None)
        return not (uses_others or data.shape_keys)
    return item.type == "MESH" and not (data.shape_keys or data.is_editmode)


@contextmanager
def final_mesh(item: Any, *, with_modifiers: bool = True, graph: Any = None) -> Iterator[Any]:
    """Yields the object's evaluated mesh, also for a curve or a text. None for an object that has no surface."""
    if item.type not in WITH_SURFACE:
        yield None
        return
    # Given an evaluation, a curve has its mesh already.
    is_stored = not with_modifiers or (is_plain(item) and (item.type == "MESH" or not graph))
    source = item if is_stored else evaluated(item, graph)
    if item.type == "MESH" and not item.data.is_editmode:
        yield source.data
    else:
        try:
            yield source.to_mesh()
        finally:
            source.to_mesh_clear()


def face_count(item: Any) -> int:
    """The faces of the object's own mesh after modifiers, as in the viewport. Costs are estimated from this."""
    if item.type == "MESH" and not item.modifiers:
        return len(item.data.polygons)
    with final_mesh(item) as mesh:
        return len(mesh.polygons) if mesh else 0

"""Measuring an object for the results of the modeling tools."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from mathutils import Vector

from ....core.report import Json
from ...inspection.solid import WITH_SURFACE, Solid, final_mesh
from ...inspection.space import extent, world_matrix
from ..common.editing import temporarily_visible


@contextmanager
def mesh_after_modifiers(item: Any) -> Iterator[Any]:
    """Yields the object's evaluated mesh, even if the object is hidden. Evaluates the scene only when needed."""
    data = item.data
    is_plain = not (item.modifiers or item.type == "META" or item.mode == "EDIT" or getattr(data, "shape_keys", None))
    is_plain &= not (getattr(data, "bevel_object", None) or getattr(data, "taper_object", None))
    with ExitStack() as stack:
        if not is_plain:
            stack.enter_context(temporarily_visible([item]))
        yield stack.enter_context(final_mesh(item, with_modifiers=not is_plain))


def solid_of(item: Any) -> Solid:
    with mesh_after_modifiers(item) as mesh:
        return Solid(item, np.array(world_matrix(item)), mesh)


def measured(item: Any) -> Json:
    if item.type not in WITH_SURFACE:
        return {"name": item.name}
    with mesh_after_modifiers(item) as mesh:
        solid = Solid(item, np.array(world_matrix(item)), mesh)
        counts = {"vertices": len(solid.points), "faces": len(mesh.polygons) if mesh else 0}
    return {"name": item.name} | counts | extent(Vector(solid.low), Vector(solid.high))

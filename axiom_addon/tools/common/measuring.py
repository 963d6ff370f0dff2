"""Measuring an object for the result of a tool."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....core.report import Json
from ...inspection.evaluated_geometry import geometry_of
from ...inspection.face_counts import face_counts
from ...inspection.geometry import has_geometry
from ...inspection.meshes import final_mesh, is_plain
from ...inspection.solid import Solid
from ...inspection.space import drawn_extent, world_matrix
from ...inspection.visibility import temporarily_visible


@contextmanager
def mesh_after_modifiers(item: Any) -> Iterator[Any]:
    """Yields the object's evaluated mesh, even if the object is hidden. Evaluates the scene only when needed."""
    with temporarily_visible([] if is_plain(item) else [item]), final_mesh(item) as mesh:
        yield mesh


def solid_of(item: Any) -> Solid:
    """The object's own surface, without its instances."""
    with mesh_after_modifiers(item) as mesh:
        return Solid.of_mesh(mesh, world_matrix(item))


def measured(item: Any) -> Json:
    """The counts are those of the viewport."""
    if not has_geometry(item):
        return {"name": item.name}
    drawn, matrix = geometry_of(item), world_matrix(item)
    counts = {"vertices": sum(copies.point_count for copies in drawn.copies), "faces": drawn.faces}
    return {"name": item.name} | counts | face_counts(item, drawn) | drawn_extent(drawn, matrix)

"""An object's evaluated surface in world space, and the true distance between two of them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from .digest import read_all
from .layout import Array, box_gaps
from .mesh_faults import is_readable

WITH_SURFACE = ("MESH", "CURVE", "SURFACE", "META", "FONT")
_MAX_TRIED_VERTICES = 400
_REFINED_STARTS = 3
_MAX_REFINEMENTS = 24
# Not along any axis, so that a ray does not run down an edge.
_SKEW_DIRECTIONS = ((0.21, 0.13, 0.97), (0.93, -0.31, -0.17), (-0.37, 0.89, -0.23))
_MAX_CROSSINGS = 64


def positions(mesh: Any) -> Array:
    attribute = mesh.attributes.get("position")
    return read_all(attribute.data, "vector", "f4", 3).astype("f8") if attribute else np.empty((0, 3))


def triangles(mesh: Any) -> Array:
    if not is_readable(mesh):
        return np.empty((0, 3), "i4")
    # Through the corners, which Blender can copy in one go.
    corners = read_all(mesh.loop_triangles, "loops", "u4", 3)
    if not len(corners):
        return corners
    found: Array = read_all(mesh.attributes[".corner_vert"].data, "value", "i4").ravel()[corners]
    return found


def evaluated(item: Any) -> Any:
    return item.evaluated_get(bpy.context.evaluated_depsgraph_get())


@contextmanager
def final_mesh(item: Any, *, with_modifiers: bool = True) -> Iterator[Any]:
    """Yields the object's evaluated mesh, also for a curve or a text. None for an object that has no surface."""
    if item.type not in WITH_SURFACE:
        yield None
    elif item.type == "MESH" and not item.data.is_editmode:
        yield (evaluated(item) if with_modifiers else item).data
    else:
        source = evaluated(item) if with_modifiers else item
        try:
            yield source.to_mesh()
        finally:
            source.to_mesh_clear()


def face_count(item: Any) -> int:
    """The object's number of faces, after modifiers."""
    if item.type == "MESH" and not item.modifiers:
        return len(item.data.polygons)
    with final_mesh(item) as mesh:
        return len(mesh.polygons) if mesh else 0


class Solid:
    """An object's surface in world space. `matrix` and `mesh`, if given, replace the object's own."""

    def __init__(self, item: Any, matrix: Array | None = None, mesh: Any = None) -> None:
        with nullcontext(mesh) if mesh else final_mesh(item) as shape:
            local = positions(shape) if shape else np.empty((0, 3))
            self.faces = triangles(shape) if shape else np.empty((0, 3), "i4")
        matrix = np.array(item.matrix_world) if matrix is None else matrix
        self.points = local @ matrix[:3, :3].T + matrix[:3, 3]
        # An object with no surface is measured at its origin.
        outline = self.points if len(self.points) else matrix[None, :3, 3]
        self.low, self.high = outline.min(axis=0), outline.max(axis=0)

    @cached_property
    def tree(self) -> Any:
        return BVHTree.FromPolygons(self.points.tolist(), self.faces.tolist(), all_triangles=True)

    @cached_property
    def fills_its_box(self) -> bool:
        """Whether it is a box or a rectangle that lies along the world's axes."""
        if (len(self.points), len(self.faces)) not in ((8, 12), (4, 2)):
            return False
        size = self.high - self.low
        at_corners = np.minimum(self.points - self.low, self.high - self.points).max() <= 1e-6 * size.max()
        return bool(at_corners and (len(self.points) == 8 or size.min() <= 1e-6 * size.max()))

    @cached_property
    def area_and_volume(self) -> tuple[float, float]:
        """The volume means something only if the surface is closed."""
        first, second, third = (self.points - self.low)[self.faces].transpose(1, 0, 2)
        normals = np.cross(second - first, third - first)
        return float(np.linalg.norm(normals, axis=1).sum() / 2), abs(float((first * normals).sum()) / 6)

    def contains(self, point: Array) -> bool:
        if not len(self.faces) or (point < self.low).any() or (point > self.high).any():
            return False
        return all(self._crossings(Vector(point.tolist()), Vector(direction)) % 2 for direction in _SKEW_DIRECTIONS)

    def _crossings(self, start: Any, direction: Any) -> int:
        nudge = direction * 1e-5 * float(max((self.high - self.low).max(), np.abs(self.high).max()))
        for count in range(_MAX_CROSSINGS):
            if (hit := self.tree.ray_cast(start, direction)[0]) is None:
                return count
            start = hit + nudge
        return 0


def gap(first: Solid, second: Solid, enough: float = 0.0) -> float:
    """The shortest distance between two surfaces: 0 if they cross, or if one is inside the other.

    The search ends as soon as it finds a distance of `enough` or less.
    """
    apart = float(box_gaps(first.low, first.high, second.low, second.high))
    if first.fills_its_box and second.fills_its_box:
        return apart
    if not (len(first.faces) and len(second.faces)):
        surface, other = (first, second) if len(first.faces) else (second, first)
        points = other.points if len(other.points) else other.low[None]
        return min(_nearest_vertices(points, surface, np.inf))[0] if len(surface.faces) else apart
    between = (np.maximum(first.low, second.low) + np.minimum(first.high, second.high)) / 2
    best = _alternate_nearest(Vector(between), first, second, enough)
    if best <= enough:
        return best
    if not apart and (
        first.tree.overlap(second.tree) or first.contains(second.points[0]) or second.contains(first.points[0])
    ):
        return 0.0
    # That is exact for convex shapes. On others it can stop at a local minimum, so vertices are tried as well.
    for own, other in ((first, second), (second, first)):
        for _, point in sorted(_nearest_vertices(own.points, other, best))[:_REFINED_STARTS]:
            if (best := min(best, _alternate_nearest(point, other, own, enough))) <= enough:
                return best
    return best


def _alternate_nearest(point: Any, first: Solid, second: Solid, enough: float) -> float:
    """Steps from one surface to the nearest point of the other and back, until the steps stop getting shorter."""
    best = np.inf
    for _ in range(_MAX_REFINEMENTS):
        on_first = first.tree.find_nearest(point)[0]
        point, _, _, distance = second.tree.find_nearest(on_first) if on_first else (None, None, None, None)
        if distance is None or distance > best * 0.9999:
            break
        if (best := distance) <= enough:
            break
    return float(best)


def _nearest_vertices(points: Array, surface: Solid, within: float) -> list[tuple[float, list[float]]]:
    """Each point's distance to the surface, for the points that could be nearer than `within`."""
    candidates = points[box_gaps(surface.low, surface.high, points, points) < within]
    tried = candidates[:: len(candidates) // _MAX_TRIED_VERTICES + 1].tolist()
    return [(found, point) for point in tried if (found := surface.tree.find_nearest(point)[3]) is not None]

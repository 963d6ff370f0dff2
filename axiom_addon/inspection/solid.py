"""An object's evaluated surface in world space, and the true distance between two of them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from .arrays import Array, box_gaps
from .evaluated_geometry import geometry_of
from .geometry import Copies, Shape, box_of
from .meshes import positions, triangles
from .space import world_matrix

# Instances are realised up to about this many points. Of more, only those near the place in question are.
MAX_REALISED_POINTS = 200_000
# The nearest instances are tried in batches that grow to these numbers of points, since the first is usually enough.
_BATCHES = (2_000, 20_000, MAX_REALISED_POINTS)
_MAX_TRIED_VERTICES = 400
_REFINED_STARTS = 3
_MAX_REFINEMENTS = 24
# Not along any axis, so that a ray does not run down an edge.
_SKEW_DIRECTIONS = ((0.21, 0.13, 0.97), (0.93, -0.31, -0.17), (-0.37, 0.89, -0.23))
_MAX_CROSSINGS = 64


class Solid:
    """Shapes in world space. One that has none is measured at `origin`."""

    def __init__(self, placed: list[Copies], origin: Array) -> None:
        self._placed = placed
        self.low, self.high = box_of(placed) or (origin, origin)
        self._instanced_points = sum(copies.point_count for copies in placed if len(copies.matrices) > 1)

    @classmethod
    def of(cls, item: Any, matrix: Any = None) -> "Solid":
        """All that the object draws. `matrix`, if given, replaces the object's own."""
        matrix = np.array(world_matrix(item) if matrix is None else matrix)
        return cls(geometry_of(item, "triangles").moved(matrix), matrix[:3, 3])

    @classmethod
    def of_mesh(cls, mesh: Any, matrix: Any) -> "Solid":
        shapes = [Shape(positions(mesh), triangles(mesh))] if mesh and mesh.vertices else []
        return cls([Copies(shape).moved(np.array(matrix)) for shape in shapes], np.array(matrix)[:3, 3])

    @property
    def is_whole(self) -> bool:
        """Whether `points` and `faces` have every instance. Otherwise they have an even sample."""
        return self._instanced_points <= MAX_REALISED_POINTS

    @property
    def is_closed(self) -> bool:
        return bool(self._placed) and all(copies.shape.is_closed for copies in self._placed)

    @property
    def has_faces(self) -> bool:
        return any(len(copies.shape.triangles) for copies in self._placed)

    @cached_property
    def _realised(self) -> list[Copies]:
        step = 1 if self.is_whole else self._instanced_points // MAX_REALISED_POINTS + 1
        return [copies.only(slice(None, None, step)) for copies in self._placed]

    @cached_property
    def points(self) -> Array:
        return np.concatenate([np.empty((0, 3)), *(copies.points() for copies in self._realised)])

    @cached_property
    def faces(self) -> Array:
        found, start = [np.empty((0, 3), "i4")], 0
        for copies in self._realised:
            found.append(copies.triangles() + start)
            start += copies.point_count
        return np.concatenate(found)

    def nearest_parts(self, low: Array, high: Array) -> Iterator[tuple[float, "Solid"]]:
        """Yields the solid in parts, from the nearest to this box, each with the least distance that it can have."""
        if self._instanced_points <= _BATCHES[0]:
            yield float(box_gaps(low, high, self.low, self.high)), self
            return
        gaps = np.concatenate([box_gaps(low, high, *copies.boxes) for copies in self._placed])
        counts = [len(copies.matrices) for copies in self._placed]
        owners, firsts = np.repeat(np.arange(len(counts)), counts), np.cumsum([0, *counts])
        sizes = np.array([len(copies.shape.points) * (len(copies.matrices) > 1) for copies in self._placed])
        order = np.argsort(gaps)
        ends = np.unique(np.searchsorted(sizes[owners[order]].cumsum(), _BATCHES) + 1)
        for rows in filter(len, np.split(order, ends)[:-1]):
            chosen = [self._placed[n].only(rows[owners[rows] == n] - firsts[n]) for n in np.unique(owners[rows])]
            yield float(gaps[rows[0]]), Solid(chosen, self.low)

    @cached_property
    def tree(self) -> Any:
        return BVHTree.FromPolygons(self.points.tolist(), self.faces.tolist(), all_triangles=True)

    @cached_property
    def fills_its_box(self) -> bool:
        """Whether it is a box or a rectangle that lies along the world's axes."""
        if len(self._placed) != 1 or (len(self.points), len(self.faces)) not in ((8, 12), (4, 2)):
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
    best = np.inf
    for least, one in first.nearest_parts(second.low, second.high):
        for apart, other in second.nearest_parts(one.low, one.high) if least < best else ():
            if apart >= best:
                break
            if (best := min(best, _gap_of_parts(one, other, enough))) <= enough:
                return best
    return best


def _gap_of_parts(first: Solid, second: Solid, enough: float) -> float:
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

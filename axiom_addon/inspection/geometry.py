"""What an object draws, as shapes and the places of their copies. Instances are measured without being realised."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, Box, box_around, corners_of
from .meshes import WITH_SURFACE

WITH_GEOMETRY = (*WITH_SURFACE, "CURVES", "POINTCLOUD", "VOLUME", "GREASEPENCIL", "GPENCIL")
# Beyond this many instances within instances, the inner ones are measured as one box.
MAX_NESTED_COPIES = 2_000_000
_MAX_POINTS_AT_ONCE = 500_000
# For each side of a box, the outermost copies are measured point by point, up to about this many points.
_MAX_POINTS_FOR_A_SIDE = 3_000_000
_LEAST_COPIES_FOR_A_SIDE = 64
_IN_PLACE = np.eye(4)[None]


def has_geometry(item: Any) -> bool:
    return item.type in WITH_GEOMETRY or (item.instance_type == "COLLECTION" and bool(item.instance_collection))


@dataclass(frozen=True)
class Shape:
    """One mesh, or the points along something that has no faces, such as hair."""

    points: Array
    triangles: Array = field(default_factory=lambda: np.empty((0, 3), "i4"))
    is_closed: bool = False

    @cached_property
    def box(self) -> Box:
        return box_around(self.points)

    @cached_property
    def radius(self) -> float:
        """From the middle of its box."""
        return float(np.linalg.norm(self.points - sum(self.box) / 2, axis=1).max())


@dataclass(frozen=True)
class Copies:
    shape: Shape
    # A matrix for each copy. They are transposed, as Blender stores them, so that points multiply from the left.
    matrices: Array = field(default_factory=lambda: _IN_PLACE)

    @property
    def point_count(self) -> int:
        return len(self.matrices) * len(self.shape.points)

    def moved(self, matrix: Array) -> "Copies":
        return Copies(self.shape, (self.matrices.reshape(-1, 4) @ matrix.T).reshape(-1, 4, 4))

    def only(self, rows: Array | slice) -> "Copies":
        return Copies(self.shape, self.matrices[rows])

    def points(self) -> Array:
        placed: Array = self.shape.points @ self.matrices[:, :3, :3] + self.matrices[:, None, 3, :3]
        return placed.reshape(-1, 3)

    def triangles(self) -> Array:
        """Indices into `points`. The triangles of a mirrored copy are turned, so that they face outwards."""
        if len(self.matrices) == 1 and np.linalg.det(self.matrices[0]) >= 0:
            return self.shape.triangles
        own, is_mirrored = self.shape.triangles, np.linalg.det(self.matrices[:, :3, :3]) < 0
        starts = np.arange(len(self.matrices), dtype="i4") * len(self.shape.points)
        placed: Array = np.where(is_mirrored[:, None, None], own[:, ::-1], own) + starts[:, None, None]
        return placed.reshape(-1, 3)

    @cached_property
    def boxes(self) -> Box:
        """A box that holds each copy. A turned copy may not reach its sides."""
        low, high = self.shape.box
        # By axis first, which keeps numpy's loops long.
        x, y, z, origins = np.ascontiguousarray(self.matrices[:, :, :3].transpose(1, 2, 0), "f4")
        middle, half = (low + high).astype("f4") / 2, (high - low).astype("f4") / 2
        centres = origins + x * middle[0] + y * middle[1] + z * middle[2]
        reach = np.abs(x) * half[0] + np.abs(y) * half[1] + np.abs(z) * half[2]
        reach = np.minimum(reach, np.sqrt(x * x + y * y + z * z) * self.shape.radius)
        return (centres - reach).T, (centres + reach).T

    def box(self) -> Box:
        if len(self.matrices) == 1 and np.count_nonzero(self.matrices[0, :3, :3]) <= 3:
            return box_around(Copies(Shape(np.array(self.shape.box)), self.matrices).points())
        if len(self.matrices) == 1 or self.point_count <= _MAX_POINTS_AT_ONCE // 10:
            return box_around(self.points())
        low, high = (np.array([sign * self._furthest(axis, sign) for axis in range(3)]) for sign in (-1, 1))
        return low, high

    def _furthest(self, axis: int, sign: int) -> float:
        """How far the copies reach in one direction. Only those whose boxes reach further are read point by point."""
        points, limits = self.shape.points, sign * self.boxes[sign > 0][:, axis]

        def reach(rows: Array) -> float:
            directions = sign * self.matrices[rows, :, axis]
            return float(((points @ directions[:, :3].T).max(axis=0) + directions[:, 3]).max())

        best = reach(limits.argmax(keepdims=True))
        rows = np.flatnonzero(limits > best + 1e-5 * (abs(best) + self.shape.radius))
        most = max(_MAX_POINTS_FOR_A_SIDE // len(points), _LEAST_COPIES_FOR_A_SIDE)
        rows, step = rows[np.argsort(-limits[rows])[:most]], _MAX_POINTS_AT_ONCE // len(points) + 1
        for start in range(0, len(rows), step):
            if limits[rows[start]] > best:
                best = max(best, reach(rows[start : start + step]))
        return best


@dataclass
class Geometry:
    """All that one object draws in the viewport, in its own space."""

    copies: list[Copies] = field(default_factory=list)
    faces: int = 0
    faces_in_render: int = 0
    # What makes `faces_in_render` only an estimate, such as a modifier that is on only in renders.
    render_differences: set[str] = field(default_factory=set)
    instances: int = 0
    # Whether there is anything besides instances.
    has_own: bool = False
    # Whether it has something without faces that renders all the same, such as hair or a volume.
    renders_without_faces: bool = False

    def add_instances(self, source: "Geometry", matrices: Array) -> None:
        """`matrices` are transposed, like those of `Copies`."""
        count, inner = len(matrices), source.copies
        if count > 1 and count * sum(len(copies.matrices) for copies in inner) > MAX_NESTED_COPIES and source.instances:
            inner = [Copies(Shape(corners_of(*source.own_box)))] if source.own_box else []
        for copies in inner:
            placed = matrices if copies.matrices is _IN_PLACE else copies.matrices[None] @ matrices[:, None]
            self.copies.append(Copies(copies.shape, placed.reshape(-1, 4, 4)))
        self.faces += count * source.faces
        self.faces_in_render += count * source.faces_in_render
        self.render_differences |= source.render_differences
        self.instances += count * (source.has_own + source.instances)
        self.renders_without_faces |= source.renders_without_faces

    def moved(self, matrix: Any) -> list[Copies]:
        return [copies.moved(np.array(matrix)) for copies in self.copies]

    def box(self, matrix: Any) -> Box | None:
        """The box around it once it is placed by `matrix`. None if it draws nothing."""
        return box_of(self.moved(matrix))

    @cached_property
    def own_box(self) -> Box | None:
        return box_of(self.copies)

    def outline(self, matrix: Any) -> Array:
        """Points that enclose it once it is placed by `matrix`: its own, unless instances make those too many."""
        placed = self.moved(matrix)
        if sum(copies.point_count for copies in placed if len(copies.matrices) > 1) > _MAX_POINTS_AT_ONCE:
            placed = [Copies(Shape(corners_of(*self.own_box))).moved(np.array(matrix))] if self.own_box else []
        return np.concatenate([np.empty((0, 3)), *(copies.points() for copies in placed)])


def box_of(placed: list[Copies]) -> Box | None:
    return box_around(np.concatenate([copies.box() for copies in placed])) if placed else None

"""A small record of where an object is drawn, by which to tell later whether it still is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Array, read_all
from .evaluated_geometry import GeometryReader
from .geometry import Copies, Shape, has_geometry
from .meshes import evaluated
from .solid import Solid

_SAMPLES = 200
_MAX_MEASURED_MISSES = 8
# A difference counts if it is more than this share of the object's size, and more than rounding could explain.
_TOLERANCE = 2e-4
_ROUNDING = 4e-6
# Along no axis or diagonal, so that different points seldom project to the same number.
_SKEW = np.array([0.31, 0.57, 0.76])


def drawn(items: list[Any], graph: Any, reader: GeometryReader) -> Solid:
    """What the objects draw, as one. Bones stand for an armature, and its place and aim for a camera or a light."""
    placed = []
    for item in items:
        source = evaluated(item, graph)
        matrix = np.array(source.matrix_world)
        if has_geometry(item):
            placed += reader.read(item).moved(matrix)
        elif source.pose and source.pose.bones:
            ends = np.concatenate([read_all(source.pose.bones, end, "f4", 3) for end in ("head", "tail")])
            placed.append(Copies(Shape(ends)).moved(matrix))
        else:
            aim = np.array(source.matrix_world.col[2].xyz.normalized()) * (item.type != "EMPTY")
            placed.append(Copies(Shape(np.array([matrix[:3, 3], matrix[:3, 3] + aim]))))
    return Solid(placed, np.zeros(3))


def tolerance_of(box: Array) -> float:
    return float(_TOLERANCE * np.linalg.norm(box[1] - box[0]) + _ROUNDING * (1 + np.abs(box).max()))


@dataclass(frozen=True)
class Imprint:
    samples: Array
    box: Array

    @classmethod
    def of(cls, solid: Solid) -> "Imprint":
        rows = np.linspace(0, len(solid.points) - 1, min(_SAMPLES, len(solid.points)), dtype=int)
        return cls(solid.points[rows], np.array([solid.low, solid.high]))

    def distance_from(self, solid: Solid, *, as_a_part: bool = False) -> float:
        """How far it is from being this solid, or a part of it. 0 if it is, in whatever order the points now come."""
        tolerance = tolerance_of(self.box)
        outward = (self.box - [solid.low, solid.high]) * [[-1], [1]]
        distance = float((outward if as_a_part else np.abs(outward)).max()) if len(self.samples) else 0.0
        if len(points := solid.points):
            # Points that lie together have nearly the same projection, so a search in that order finds them.
            points = points[np.argsort(points @ _SKEW)]
            starts, ends = np.searchsorted(points @ _SKEW, self.samples @ _SKEW + [[-tolerance], [tolerance]])
            rows = zip(self.samples, starts, ends, strict=True)
            misses = [point for point, start, end in rows if _nearest(point, points[start:end]) > tolerance]
            distance = max([distance, *(_nearest(point, points) for point in misses[:_MAX_MEASURED_MISSES])])
        return distance if distance > tolerance else 0.0


def _nearest(point: Array, points: Array) -> float:
    return float(np.linalg.norm(points - point, axis=1).min(initial=np.inf))

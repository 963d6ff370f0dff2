"""Copies in a line, a grid, a circle, an arc, an arch or a spiral."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import Estimate
from ...execution.registry import note, tool
from ...execution.schema import MAX_NUMBER, Between
from ...inspection.description import some_names
from ...inspection.space import extent, metres_per_unit, rounded, world_matrix
from ..common.arguments import Vector3, find_object, to_change, with_descendants
from ..common.copying import MAX_COPIES, copy_family
from ..common.costs import cost_of_copies
from ..common.editing import bounds, edited_mesh, in_units
from ..common.moving import about, move, require_real_scale

Pattern = Literal["LINE", "GRID", "CIRCLE", "ARC", "ARCH", "SPIRAL"]
Count = Annotated[int, Between(1, MAX_COPIES)]
Length = Annotated[float | None, Between(0, MAX_NUMBER)]
_ROUND = {"radius", "center", "center_object_name", "upright", "gap"}
_ARGUMENTS = {
    "LINE": {"offset", "relative_offset", "gap"},
    "GRID": {"offset", "relative_offset", "gap", "grid"},
    "CIRCLE": _ROUND,
    "ARC": {*_ROUND, "angle"},
    "ARCH": {*_ROUND, "angle"},
    "SPIRAL": {*_ROUND, "turns", "height", "end_radius"},
}


@dataclass(frozen=True)
class _Source:
    family: list[Any]
    centre: Any
    size: Any


def _duplicates_cost(object_name: str, count: int | None, grid: tuple[int, ...] | None, **_: Any) -> list[Estimate]:
    return cost_of_copies(find_object(object_name), (math.prod(grid) if grid else count or 2) - 1)


@tool("changes", cost=_duplicates_cost)
def duplicate_object(
    object_name: str,
    count: Annotated[int | None, "how many there are afterwards, with the original", Between(2, MAX_COPIES)] = None,
    pattern: Pattern = "LINE",
    offset: Annotated[Vector3 | None, "LINE, GRID: metres from one to the next"] = None,
    relative_offset: Annotated[
        Vector3 | None, "the same in its own sizes: [0, 1, 1] is stairs, [0, 0, 1] a stack"
    ] = None,
    gap: Annotated[float | None, "metres between neighbours, instead of an offset or a radius"] = None,
    grid: Annotated[tuple[Count, Count, Count] | None, "GRID: how many along X, Y and Z"] = None,
    radius: Annotated[Length, "metres to the copies' centres"] = None,
    center: Annotated[Vector3 | None, "default the world's Z axis"] = None,
    center_object_name: str | None = None,
    angle: Annotated[float | None, "ARC, ARCH: degrees, default 180", Between(1, 360)] = None,
    upright: Annotated[bool | None, "stand the ring up, facing the front"] = None,
    turns: Annotated[float | None, "SPIRAL: default 2"] = None,
    height: Annotated[float | None, "SPIRAL: metres of rise from first to last"] = None,
    end_radius: Annotated[Length, "SPIRAL: to widen or narrow"] = None,
    rotate: Annotated[bool, "turn each with the curve, so that its front (-Y) faces the centre"] = True,
    linked: Annotated[bool, "share one mesh, so that editing one edits all"] = False,
) -> Json:
    """Copy an object, with its children, once or many times: in a row, a stack or a staircase (LINE), in rows and
    columns (GRID), in a ring around a point (CIRCLE), along part of one (ARC), or winding upward (SPIRAL). ARCH stands
    a half circle up where the object is, and cuts it into wedge stones that touch. The original becomes the first of
    the pattern. A level ring keeps the object's height."""
    given = {name: value for name, value in locals().items() if value is not None}
    if unused := sorted(given.keys() & set().union(*_ARGUMENTS.values()) - _ARGUMENTS[pattern]):
        takes = ", ".join(sorted(_ARGUMENTS[pattern]))
        raise AxiomError(f"The pattern {pattern} has no use for {' or '.join(unused)}. It takes {takes}.")
    item = find_object(object_name)
    family = with_descendants([item])
    low, high = bounds(family)
    source = _Source(family, (low + high) / 2, high - low)
    if pattern in ("LINE", "GRID"):
        places = _lattice(source, pattern, count, grid, offset, relative_offset, gap)
        measured = {}
    else:
        if not count:
            raise AxiomError(f"The pattern {pattern} needs a count.")
        ring = _Ring(source, pattern, count, angle, turns, is_upright=pattern == "ARCH" if upright is None else upright)
        ring.fit(center_object_name or center, radius, gap)
        if pattern == "ARCH":
            ring.cut_wedge(in_units(gap or 0))
        places = ring.places(height, end_radius, rotate)
        measured = {
            "center": rounded(ring.centre, metres_per_unit()),
            "radius": rounded([ring.radius], metres_per_unit())[0],
        }
    items = [item, *copy_family(family, len(places) - 1, linked=linked)]
    for each, motion in zip(items, places, strict=True):
        if motion != Matrix():
            move(each, motion)
    return {"count": len(items), "names": some_names(items), **measured, **extent(*bounds(with_descendants(items)))}


def _lattice(
    source: _Source,
    pattern: str,
    count: int | None,
    grid: tuple[int, int, int] | None,
    offset: Vector3 | None,
    relative: Vector3 | None,
    gap: float | None,
) -> list[Any]:
    if offset is None and relative is None:
        relative = (1, 0, 0) if pattern == "LINE" else (1, 1, 1)
        gap = gap if gap is not None else (max(source.size.xy) * metres_per_unit() / 4 or 1)
    step = in_units(offset or (0, 0, 0)) + source.size * Vector(relative or (0, 0, 0))
    step += Vector([math.copysign(1, part) * in_units(gap or 0) if part else 0 for part in relative or step])
    if pattern == "LINE":
        return [Matrix.Translation(step * index) for index in range(count or 2)]
    if not grid:
        if not count:
            raise AxiomError("The pattern GRID needs grid, such as [4, 3, 1], or a count.")
        columns = math.ceil(math.sqrt(count))
        grid = (columns, math.ceil(count / columns), 1)
    if (total := count or math.prod(grid)) > min(math.prod(grid), MAX_COPIES):
        raise AxiomError(f"A grid of {list(grid)} cannot hold {total:,} objects. The limit is {MAX_COPIES:,}.")
    if flat := [axis for axis, cells, length in zip("XYZ", grid, step, strict=True) if cells > 1 and not length]:
        raise AxiomError(f"The grid's step along {flat[0]} is 0, so copies would coincide. Give it in offset.")
    cells = itertools.islice(itertools.product(*map(range, reversed(grid))), total)
    return [Matrix.Translation(step * Vector(cell[::-1])) for cell in cells]


class _Ring:
    """Lays out the round patterns.

    The original's orientation is that of the copy at the far side (+Y) of a level ring, or the top of an upright one.
    """

    def __init__(
        self, source: _Source, pattern: str, count: int, angle: float | None, turns: float | None, *, is_upright: bool
    ) -> None:
        self._source, self._pattern, self._count, self._is_upright = source, pattern, count, is_upright
        self._axis: Any = Vector((0, 1, 0) if is_upright else (0, 0, 1))
        self._outward = Vector((0, 0, 1) if is_upright else (0, 1, 0))
        sweep = math.radians(angle or 180)
        self._step = {
            "CIRCLE": math.tau / count,
            "ARC": sweep / (count if angle == 360 else count - 1),
            "ARCH": sweep / count,  # The stones' outer faces end the sweep, so the first lies flat on the ground.
            "SPIRAL": math.tau * (2 if turns is None else turns) / count,
        }[pattern]
        self._first = -self._step * (count - 1) / 2 if pattern in ("ARC", "ARCH") else 0

    def fit(self, center: Vector3 | str | None, radius: float | None, gap: float | None) -> None:
        source = self._source
        if isinstance(center, str):
            self.centre: Any = sum(bounds(with_descendants([find_object(center)])), Vector()) / 2
        elif center or not self._is_upright:
            self.centre = in_units(center or (0, 0, 0))
        else:
            self.centre = source.centre.copy()
            if self._pattern in ("ARC", "ARCH"):
                bottom = source.centre.z - source.size.z / 2
                self.centre.z = 0 if bottom < 0 < bottom + source.size.z else bottom
        if not self._is_upright:
            self.centre.z = source.centre.z
            away = source.centre - self.centre
            if away.length > 1e-4 * source.size.length:  # The object is off the centre, so the ring starts where it is.
                self._outward, self._first = away.normalized(), 0
                radius = away.length * metres_per_unit() if radius is None and gap is None else radius
        if radius is not None:
            self.radius = in_units(radius)
        else:
            depth = source.size.z if self._is_upright else source.size.y
            if self._pattern == "ARCH":
                depth = 0
            half_step = min(abs(self._step), 2 * math.pi / 3) / 2 or math.pi / 4
            self.radius = (source.size.x + in_units(gap or 0)) / 2 / math.tan(half_step) + depth / 2
        if self.radius <= 0 and self._pattern != "SPIRAL":
            raise AxiomError(f"The pattern {self._pattern} needs a radius greater than 0.")

    def cut_wedge(self, gap: float) -> None:
        """Tapers the mesh into an arch stone, whose width at each radius fills its sector of the ring."""
        item, centre, size = self._source.family[0], self._source.centre, self._source.size
        if item.type != "MESH" or len(self._source.family) > 1 or item.modifiers or item.data.shape_keys or not size.x:
            note("Only a single plain mesh can be cut into a wedge, so the copies keep their shape.")
            return
        require_real_scale(item)
        slope, matrix = math.tan(self._step / 2), world_matrix(item)
        depth = sum(map(abs, size * self._outward))
        if self._step >= math.pi or (self.radius - depth / 2) * slope <= gap / 2:
            raise AxiomError("The stones are too thick for that arch. Give a larger radius, or a thinner object.")
        across, inverse = self._outward.cross(self._axis), matrix.inverted()
        width = sum(map(abs, size * across))
        with edited_mesh(to_change(item)) as shape:
            for vertex in shape.verts:
                point = matrix @ vertex.co - centre
                sector_width = 2 * (self.radius + point.dot(self._outward)) * slope - gap
                vertex.co = inverse @ (centre + point + across * point.dot(across) * (sector_width / width - 1))

    def places(self, height: float | None, end_radius: float | None, rotate: bool) -> list[Any]:
        source, last = self._source, self._count - 1
        rise = in_units(height) if height is not None else last * source.size.dot(self._axis) / 2
        widening = 0 if end_radius is None else in_units(end_radius) - self.radius
        found = []
        for index in range(self._count):
            turn = Matrix.Rotation(self._first + self._step * index, 3, self._axis)
            position = self.centre + turn @ self._outward * (self.radius + widening * index / last)
            if self._pattern == "SPIRAL":
                position += self._axis * rise * index / last
            spin = about(source.centre, turn) if rotate else Matrix()
            found.append(Matrix.Translation(position - source.centre) @ spin)
        return found

"""Which parts touch which, by their real surfaces. Everything is worked out when it is first asked for."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ...core.names import stem
from ..inspection.arrays import Array, box_gaps
from ..inspection.meshes import WITH_SURFACE
from ..inspection.solid import Solid, gap
from .step import StepChanges, is_shown

MAX_ASSEMBLY_PARTS = 200
_MAX_SIBLINGS = 24
_NEIGHBOURHOOD = 12  # In lengths of the largest part that was placed.
# Gaps too small to see count as contact. The slack is a fraction of a part's length. For a curved part, whose flat
# facets fall short of the true surface, it is at least a fraction of the thickness.
_SLACK = 0.004
_FACET_SLACK = 0.03
_SAME_SIZE = 0.02


class ScenePart:
    """A visible object, with its row in the layout, its world bounding box and its sizes in ascending order."""

    def __init__(self, item: Any, row: int, low: Array, high: Array, size: list[float]) -> None:
        self.item, self.row, self.low, self.high = item, row, low, high
        self.thickness, self.width, self.length = self.size = size

    @cached_property
    def solid(self) -> Solid:
        return Solid.of(self.item, self.item.matrix_world)

    @cached_property
    def vertex_count(self) -> int:
        return len(self.item.data.vertices) if self.item.type == "MESH" else 0

    @cached_property
    def slack(self) -> float:
        is_box = self.vertex_count in (4, 8) and not self.item.modifiers
        return max(_SLACK * self.length, 0 if is_box else _FACET_SLACK * self.thickness)

    @property
    def max_slack(self) -> float:
        """The widest gap that can count as contact, which applies next to a much larger part."""
        return 3 * self.slack

    def is_like(self, other: "ScenePart") -> bool:
        sizes = zip(self.size, other.size, strict=True)
        return self.vertex_count == other.vertex_count and all(abs(a - b) <= _SAME_SIZE * a for a, b in sizes)

    def box_gap(self, other: "ScenePart") -> float:
        return float(box_gaps(self.low, self.high, other.low, other.high))

    @property
    def is_round(self) -> bool:
        return self.vertex_count > 8 and self.thickness > 0.8 * self.length

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2


def bounds(parts: Iterable[ScenePart]) -> tuple[Array, Array]:
    corners = np.array([corner for part in parts for corner in (part.low, part.high)])
    return corners.min(axis=0), corners.max(axis=0)


def span(parts: Iterable[ScenePart]) -> float:
    low, high = bounds(parts)
    return float(np.linalg.norm(high - low))


class Contacts:
    """Only the neighbourhood of what the step placed is searched, so a large scene costs little more."""

    def __init__(self, step: StepChanges) -> None:
        self._step = step
        layout, placed = step.layout, step.placed_rows
        low, high = layout.boxes
        margin = _NEIGHBOURHOOD * layout.sizes[placed].max()
        is_near = box_gaps(low[placed].min(axis=0), high[placed].max(axis=0), low, high) <= margin
        self._rows = np.flatnonzero(is_near & layout.has_geometry & (layout.sizes.max(axis=1) > 0))
        self._low, self._high = low[self._rows], high[self._rows]
        self._sizes = np.sort(layout.sizes[self._rows], axis=1)
        self._parts: dict[int, ScenePart | None] = {}
        self._gaps: dict[tuple[int, int], float] = {}
        self._touching: dict[ScenePart, list[ScenePart]] = {}
        self._siblings: dict[ScenePart, list[ScenePart]] = {}
        self._in_open_air: dict[ScenePart, bool] = {}
        self._grounded: dict[ScenePart, bool] = {}
        self._floors: dict[ScenePart, bool] = {}
        self._distances: dict[ScenePart, Array] = {}

    def part(self, row: int) -> ScenePart | None:
        """Returns the part in a layout row, or None if the object is hidden, collapsed, or not meant to be seen."""
        if row not in self._parts:
            step, layout = self._step, self._step.layout
            item, size = step.objects[row], sorted(layout.sizes[row].tolist())
            has_surface = size[1] > 0 and (item.type in WITH_SURFACE or item.is_instancer)
            is_part = has_surface and is_shown(item) and item not in step.helpers
            self._parts[row] = (
                ScenePart(item, row, layout.boxes[0][row], layout.boxes[1][row], size) if is_part else None
            )
        return self._parts[row]

    def _nearest_first(self, part: ScenePart, wanted: Callable[[Array], Array], limit: int) -> list[ScenePart]:
        if part not in self._distances:
            self._distances[part] = box_gaps(part.low, part.high, self._low, self._high)
        distances = self._distances[part]
        found = np.flatnonzero(wanted(distances))
        rows = self._rows[found[distances[found].argsort(kind="stable")[: limit + 1]]].tolist()
        return [other for other in map(self.part, rows) if other and other is not part]

    def near(self, part: ScenePart, reach: float, limit: int = MAX_ASSEMBLY_PARTS) -> list[ScenePart]:
        """Returns the parts whose bounding boxes are within `reach` of this part's, nearest first."""
        return self._nearest_first(part, lambda distances: distances <= reach, limit)

    def near_of_other_size(self, part: ScenePart, reach: float, limit: int) -> list[ScenePart]:
        """Like `near`, but leaves out parts of the same size as this one."""
        is_other = (np.abs(self._sizes - part.size) > _SAME_SIZE * part.length).any(axis=1)
        return self._nearest_first(part, lambda distances: is_other & (distances <= reach), limit)

    def is_in_open_air(self, part: ScenePart) -> bool:
        """Whether the part is off the ground and near only parts of its own size. It uses boxes alone, for speed."""
        if part not in self._in_open_air:
            self._in_open_air[part] = bool(
                part.low[2] > part.max_slack and not self.near_of_other_size(part, part.max_slack, 1)
            )
        return self._in_open_air[part]

    def gap(self, first: ScenePart, second: ScenePart) -> float:
        """Returns the distance between two parts' surfaces, or 0 if they touch."""
        if (key := (min(first.row, second.row), max(first.row, second.row))) not in self._gaps:
            self._step.tick()
            slack = min(max(first.slack, second.slack), first.max_slack, second.max_slack)
            distance = gap(first.solid, second.solid, slack)
            self._gaps[key] = distance if distance > slack else 0.0
        return self._gaps[key]

    def touching(self, part: ScenePart) -> list[ScenePart]:
        if part not in self._touching:
            self._touching[part] = [other for other in self.near(part, part.max_slack) if not self.gap(part, other)]
        return self._touching[part]

    def joined_to(self, part: ScenePart) -> list[ScenePart]:
        """Returns the parts that this part touches, except floors."""
        return [other for other in self.touching(part) if not self.is_floor(other)]

    def siblings(self, part: ScenePart) -> list[ScenePart]:
        """Returns the nearest parts that have the same shape, or the same base name and only another length."""
        if part not in self._siblings:
            size = np.array(part.size)
            errors = np.abs(self._sizes - size)
            is_similar = (errors <= np.maximum(size * (_SAME_SIZE, _SAME_SIZE, 0.6), 1e-4 * part.length)).all(axis=1)
            self._siblings[part] = [
                other
                for other in self._nearest_first(part, lambda _: is_similar, _MAX_SIBLINGS)
                if other.vertex_count == part.vertex_count
                and (abs(other.length / part.length - 1) <= _SAME_SIZE or stem(other.item.name) == stem(part.item.name))
            ]
        return self._siblings[part]

    def is_floor(self, part: ScenePart) -> bool:
        """Whether the part is a low, wide slab under most of its neighbours. A table top built at z = 0 is not one."""
        if part not in self._floors:
            wide, deep, tall = part.high - part.low
            is_low_slab = tall < 0.3 * min(wide, deep) and part.low[2] <= part.slack
            heights = [other.high[2] for other in self.near(part, 0.25 * part.length, 40)] if is_low_slab else []
            level = part.centre[2] + (tall / 2 if part.vertex_count <= 8 else 0)
            under = sum(height > level for height in heights)
            self._floors[part] = bool(is_low_slab and 2 * under >= len(heights))
        return self._floors[part]

    def is_grounded(self, part: ScenePart) -> bool:
        """Whether the part rests on the ground at z = 0, rests on a floor, or is a floor."""
        if part not in self._grounded:
            is_on_ground = part.low[2] <= part.max_slack and abs(part.solid.low[2]) <= part.max_slack
            floors = (other for other in self.near(part, part.max_slack) if self.is_floor(other))
            self._grounded[part] = is_on_ground or self.is_floor(part) or any(not self.gap(part, f) for f in floors)
        return self._grounded[part]

    def assembly(
        self, part: ScenePart, without: Iterable[ScenePart] = (), until: Callable[[ScenePart], bool] | None = None
    ) -> list[ScenePart] | None:
        """Returns the part and everything joined to it, directly or through other parts.

        With `until`, returns None if a member satisfies it or if there are more than MAX_ASSEMBLY_PARTS members.
        """
        members, seen = [part], {part, *without}
        for member in members:
            if until and (len(members) > MAX_ASSEMBLY_PARTS or until(member)):
                return None
            if len(members) <= MAX_ASSEMBLY_PARTS:
                members += (found := [other for other in self.joined_to(member) if other not in seen])
                seen.update(found)
        return members

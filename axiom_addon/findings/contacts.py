"""Which parts touch which, by their real surfaces. Everything is worked out when it is first asked for."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from ...core.names import stem
from ..inspection.layout import Array, box_gaps
from ..inspection.solid import WITH_SURFACE, Solid, gap
from .step import Step, is_shown

MAX_ASSEMBLY_PARTS = 200
_MAX_SIBLINGS = 24
_NEIGHBOURHOOD = 12  # In lengths of the largest part that was placed.
# Gaps that nobody would see: a share of the smaller part's length, and for facets, of a curved part's thickness.
_SLACK = 0.004
_FACET_SLACK = 0.03
_SAME_SIZE = 0.02


class Part:
    def __init__(self, item: Any, row: int, low: Array, high: Array, size: list[float]) -> None:
        self.item, self.row, self.low, self.high = item, row, low, high
        self.thickness, self.width, self.length = self.size = size

    @cached_property
    def solid(self) -> Solid:
        return Solid(self.item)

    @cached_property
    def vertex_count(self) -> int:
        return len(self.item.data.vertices) if self.item.type == "MESH" else 0

    @cached_property
    def slack(self) -> float:
        is_box = self.vertex_count in (4, 8) and not self.item.modifiers
        return max(_SLACK * self.length, 0 if is_box else _FACET_SLACK * self.thickness)

    @property
    def reach(self) -> float:
        """The most slack that it is allowed, next to a much larger part."""
        return 3 * self.slack

    def is_like(self, other: "Part") -> bool:
        sizes = zip(self.size, other.size, strict=True)
        return self.vertex_count == other.vertex_count and all(abs(a - b) <= _SAME_SIZE * a for a, b in sizes)

    def box_gap(self, other: "Part") -> float:
        return float(box_gaps(self.low, self.high, other.low, other.high))

    @property
    def is_round(self) -> bool:
        return self.vertex_count > 8 and self.thickness > 0.8 * self.length

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2


def bounds(parts: Iterable[Part]) -> tuple[Array, Array]:
    corners = np.array([corner for part in parts for corner in (part.low, part.high)])
    return corners.min(axis=0), corners.max(axis=0)


def span(parts: Iterable[Part]) -> float:
    low, high = bounds(parts)
    return float(np.linalg.norm(high - low))


class Contacts:
    """Only the neighbourhood of what the step placed is searched, so a large scene costs little more."""

    def __init__(self, step: Step) -> None:
        self._step = step
        layout, placed = step.layout, step.placed_rows
        low, high = layout.boxes
        margin = _NEIGHBOURHOOD * layout.sizes[placed].max()
        is_near = box_gaps(low[placed].min(axis=0), high[placed].max(axis=0), low, high) <= margin
        self._rows = np.flatnonzero(is_near & layout.has_geometry & (layout.sizes.max(axis=1) > 0))
        self._low, self._high = low[self._rows], high[self._rows]
        self._sizes = np.sort(layout.sizes[self._rows], axis=1)
        self._parts: dict[int, Part | None] = {}
        self._gaps: dict[tuple[int, int], float] = {}
        self._touching: dict[Part, list[Part]] = {}
        self._siblings: dict[Part, list[Part]] = {}
        self._in_open_air: dict[Part, bool] = {}
        self._standing: dict[Part, bool] = {}
        self._floors: dict[Part, bool] = {}
        self._distances: dict[Part, Array] = {}

    def part(self, row: int) -> Part | None:
        """None for an object that is hidden, collapsed, or not meant to be seen."""
        if row not in self._parts:
            step, layout = self._step, self._step.layout
            item, size = step.objects[row], sorted(layout.sizes[row].tolist())
            is_part = size[1] > 0 and item.type in WITH_SURFACE and is_shown(item) and item not in step.helpers
            self._parts[row] = Part(item, row, layout.boxes[0][row], layout.boxes[1][row], size) if is_part else None
        return self._parts[row]

    def _nearest_first(self, part: Part, wanted: Callable[[Array], Array], limit: int) -> list[Part]:
        if part not in self._distances:
            self._distances[part] = box_gaps(part.low, part.high, self._low, self._high)
        distances = self._distances[part]
        found = np.flatnonzero(wanted(distances))
        rows = self._rows[found[distances[found].argsort(kind="stable")[: limit + 1]]].tolist()
        return [other for other in map(self.part, rows) if other and other is not part]

    def near(self, part: Part, reach: float, limit: int = MAX_ASSEMBLY_PARTS) -> list[Part]:
        """By their boxes, nearest first."""
        return self._nearest_first(part, lambda distances: distances <= reach, limit)

    def strangers(self, part: Part, reach: float, limit: int) -> list[Part]:
        """Those near it that have another size."""
        is_other = (np.abs(self._sizes - part.size) > _SAME_SIZE * part.length).any(axis=1)
        return self._nearest_first(part, lambda distances: is_other & (distances <= reach), limit)

    def is_in_open_air(self, part: Part) -> bool:
        """By boxes alone, which is quick: off the ground, and near nothing but its own kind."""
        if part not in self._in_open_air:
            self._in_open_air[part] = bool(part.low[2] > part.reach and not self.strangers(part, part.reach, 1))
        return self._in_open_air[part]

    def gap(self, first: Part, second: Part) -> float:
        """0 where they touch."""
        if (key := (min(first.row, second.row), max(first.row, second.row))) not in self._gaps:
            self._step.tick()
            slack = min(max(first.slack, second.slack), first.reach, second.reach)
            distance = gap(first.solid, second.solid, slack)
            self._gaps[key] = distance if distance > slack else 0.0
        return self._gaps[key]

    def touching(self, part: Part) -> list[Part]:
        if part not in self._touching:
            self._touching[part] = [other for other in self.near(part, part.reach) if not self.gap(part, other)]
        return self._touching[part]

    def joined_to(self, part: Part) -> list[Part]:
        """What it touches, but for the ground."""
        return [other for other in self.touching(part) if not self.is_floor(other)]

    def siblings(self, part: Part) -> list[Part]:
        """The nearest parts of the same shape, and namesakes that differ only in length."""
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

    def is_floor(self, part: Part) -> bool:
        """Wide, low, and under most of what is near it. A table top that was built at z = 0 is over its legs."""
        if part not in self._floors:
            wide, deep, tall = part.high - part.low
            is_low_slab = tall < 0.3 * min(wide, deep) and part.low[2] <= part.slack
            heights = [other.high[2] for other in self.near(part, 0.25 * part.length, 40)] if is_low_slab else []
            under = sum(height > part.centre[2] + tall / 2 * (part.vertex_count <= 8) for height in heights)
            self._floors[part] = bool(is_low_slab and 2 * under >= len(heights))
        return self._floors[part]

    def stands(self, part: Part) -> bool:
        """On the ground at z = 0, or on a floor."""
        if part not in self._standing:
            is_on_ground = part.low[2] <= part.reach and abs(part.solid.low[2]) <= part.reach
            floors = (other for other in self.near(part, part.reach) if self.is_floor(other))
            self._standing[part] = is_on_ground or self.is_floor(part) or any(not self.gap(part, f) for f in floors)
        return self._standing[part]

    def assembly(
        self, part: Part, without: Iterable[Part] = (), until: Callable[[Part], bool] | None = None
    ) -> list[Part] | None:
        """All that is joined to the part, itself first. None if one of those meets `until`, or if they are many."""
        members, seen = [part], {part, *without}
        for member in members:
            if until and (len(members) > MAX_ASSEMBLY_PARTS or until(member)):
                return None
            if len(members) <= MAX_ASSEMBLY_PARTS:
                members += (found := [other for other in self.joined_to(member) if other not in seen])
                seen.update(found)
        return members

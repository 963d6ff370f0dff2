"""Sizes, gaps and overlaps as `measure` reports them."""

import bisect
import itertools
from typing import Any

import numpy as np

from ...core.report import Json
from .arrays import box_gaps
from .geometry import has_geometry
from .layout import Layout
from .solid import Solid, gap
from .space import extent, metres_per_unit, rounded

_MAX_NEIGHBOURS = 8
_MAX_TRIED_NEIGHBOURS = 24
_TOUCHING = 1e-4  # A gap below this share of the smaller body's diagonal counts as none.


class Body:
    """An object, or a group that is measured as one."""

    def __init__(self, item: Any, members: list[Any]) -> None:
        self.item = item
        self.members = [member for member in members if has_geometry(member)] or [item]
        self.solids = [Solid.of(member) for member in self.members]
        self.low = np.min([solid.low for solid in self.solids], axis=0)
        self.high = np.max([solid.high for solid in self.solids], axis=0)
        self.diagonal = float(np.linalg.norm(self.high - self.low))

    def gap_to(self, other: "Body") -> float:
        pairs = itertools.product(self.solids, other.solids)
        best = np.inf
        for least, first, second in sorted(
            ((float(box_gaps(a.low, a.high, b.low, b.high)), a, b) for a, b in pairs), key=lambda entry: entry[0]
        ):
            if least >= best:
                break
            best = min(best, gap(first, second))
        return float(best) if best > _TOUCHING * min(self.diagonal, other.diagonal) else 0.0


def _metres(length: float, power: int = 1) -> float:
    return float(f"{length * metres_per_unit() ** power:.5g}")


def describe_body(body: Body, *, with_neighbours: bool) -> Json:
    described = {"name": body.item.name, **extent(body.low, body.high)}
    described["centre"] = rounded((body.low + body.high) / 2, metres_per_unit())
    if not with_neighbours:
        return described
    if all(solid.is_whole for solid in body.solids):
        areas, volumes = zip(*(solid.area_and_volume for solid in body.solids), strict=True)
        described["area_m2"] = _metres(sum(areas), 2)
        if all(solid.is_closed for solid in body.solids):
            described["volume_m3"] = _metres(sum(volumes), 3)
    return described | {"nearest": _nearest(body)}


def _nearest(body: Body) -> list[Json]:
    layout = Layout()
    items, rows = layout.items(), np.flatnonzero(layout.has_geometry)
    least = box_gaps(body.low, body.high, *(corner[rows] for corner in layout.boxes))
    members, gaps = set(body.members), list[tuple[float, str]]()
    by_nearness = ((least[n], items[rows[n]]) for n in np.argsort(least))
    others = ((apart, item) for apart, item in by_nearness if item not in members and item.visible_get())
    for apart, item in itertools.islice(others, _MAX_TRIED_NEIGHBOURS):
        if len(gaps) >= _MAX_NEIGHBOURS and apart > gaps[_MAX_NEIGHBOURS - 1][0]:
            break
        bisect.insort(gaps, (body.gap_to(Body(item, [item])), item.name))
    return [{"name": name, "gap": _metres(distance)} for distance, name in gaps[:_MAX_NEIGHBOURS]]


def describe_pair(first: Body, second: Body) -> Json:
    offset = (second.low + second.high - first.low - first.high) / 2
    distance = first.gap_to(second)
    described = {
        "between": [first.item.name, second.item.name],
        "distance": _metres(float(np.linalg.norm(offset))),
        "offset": rounded(offset, metres_per_unit()),
        "gap": _metres(distance),
        "touching": not distance,
    }
    if distance or _is_in_hollow(first, second) or _is_in_hollow(second, first):
        return described
    shared = np.minimum(first.high, second.high) - np.maximum(first.low, second.low)
    if shared.min() > _TOUCHING * min(first.diagonal, second.diagonal):
        described["boxes_overlap_by"] = rounded(shared, metres_per_unit())
    # Unlike the overlap, this also tells how deep something is sunk into a plane.
    ways_out = np.array([second.high - first.low, second.low - first.high])
    side, axis = np.unravel_index(np.abs(ways_out).argmin(), ways_out.shape)
    if abs(ways_out[side, axis]) > _TOUCHING * min(first.diagonal, second.diagonal):
        described["first_is_clear_if_moved_by"] = rounded(np.eye(3)[axis] * ways_out[side, axis], metres_per_unit())
    return described


def _is_in_hollow(inner: Body, outer: Body) -> bool:
    """As a table is in a room. Their boxes then say nothing of how far they overlap."""
    margin, centre = _TOUCHING * inner.diagonal, (inner.low + inner.high) / 2
    is_within = (inner.low >= outer.low - margin).all() and (inner.high <= outer.high + margin).all()
    return bool(is_within) and not any(solid.is_closed and solid.contains(centre) for solid in outer.solids)

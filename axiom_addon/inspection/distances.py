"""Sizes, gaps and overlaps as `measure` reports them."""

import itertools
from typing import Any

import numpy as np

from ...core.report import Json
from .layout import Layout, box_gaps
from .solid import WITH_SURFACE, Solid, final_mesh, gap
from .space import extent, metres_per_unit, rounded, world_matrix
from .topology import Topology

_MAX_NEIGHBOURS = 8
_MAX_TRIED_NEIGHBOURS = 24
_TOUCHING = 1e-4  # A gap below this share of the smaller body's diagonal counts as none.


class Body:
    """An object, or a group that is measured as one."""

    def __init__(self, item: Any, members: list[Any]) -> None:
        self.item = item
        self.members = [member for member in members if member.type in WITH_SURFACE] or [item]
        self.solids = [Solid(member, np.array(world_matrix(member))) for member in self.members]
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
    areas, volumes = zip(*(solid.area_and_volume for solid in body.solids), strict=True)
    described["area_m2"] = _metres(sum(areas), 2)
    if all(map(_is_closed, body.members)):
        described["volume_m3"] = _metres(sum(volumes), 3)
    return described | {"nearest": _nearest(body)}


def _is_closed(item: Any) -> bool:
    with final_mesh(item) as mesh:
        return bool(mesh and Topology(mesh).is_closed)


def _nearest(body: Body) -> list[Json]:
    layout = Layout()
    items, rows = layout.items(), np.flatnonzero(layout.has_geometry)
    order = np.argsort(box_gaps(body.low, body.high, *(corner[rows] for corner in layout.boxes)))
    members = set(body.members)
    others = (item for row in rows[order] if (item := items[row]) not in members and item.visible_get())
    gaps = [(body.gap_to(Body(item, [item])), item.name) for item in itertools.islice(others, _MAX_TRIED_NEIGHBOURS)]
    return [{"name": name, "gap": _metres(distance)} for distance, name in sorted(gaps)[:_MAX_NEIGHBOURS]]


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
    shared = np.minimum(first.high, second.high) - np.maximum(first.low, second.low)
    if not distance and shared.min() > _TOUCHING * min(first.diagonal, second.diagonal):
        described["boxes_overlap_by"] = rounded(shared, metres_per_unit())
    # Unlike the overlap, this also tells how deep something is sunk into a plane.
    ways_out = np.array([second.high - first.low, second.low - first.high])
    side, axis = np.unravel_index(np.abs(ways_out).argmin(), ways_out.shape)
    if not distance and abs(ways_out[side, axis]) > _TOUCHING * min(first.diagonal, second.diagonal):
        described["first_is_clear_if_moved_by"] = rounded(np.eye(3)[axis] * ways_out[side, axis], metres_per_unit())
    return described

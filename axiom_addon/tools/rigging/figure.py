"""What fitting a biped and a quadruped share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.layout import Array
from .skeleton import BonePlan

FRONT, BACK = np.array([0.0, -1, 0]), np.array([0.0, 1, 0])
# As parts of the figure's height.
SLICE = 0.01
_GAP = 0.012
# As parts of the limb's length.
_CLEARLY_BENT = 0.05
_PRE_BEND = 0.02
_LEAST_SYMMETRY = 0.8


@dataclass
class Limb:
    """What IK needs to know."""

    lower: str
    foot: str | None


@dataclass
class Figure:
    """A standing shape in its own frame: 1 high, facing -Y, with its right half folded onto its left, which is +X."""

    points: Array
    # The loose part that each point is on.
    parts: Array
    origin: Array
    axes: Array
    height: float
    plans: list[BonePlan] = field(default_factory=list)
    limbs: list[Limb] = field(default_factory=list)

    @classmethod
    def facing(cls, cloud: Array, parts: Array, forward: Array) -> "Figure":
        axes = np.array([np.cross((0, 0, 1), forward), -forward, (0, 0, 1)])
        local = cloud @ axes.T
        height = float(np.ptp(local[:, 2]))
        if height < 0.02 * np.ptp(local, axis=0).max():
            raise AxiomError("The mesh is flat, and a figure must stand upright along Z. Rotate it, or use CHAIN.")
        lower = local[local[:, 2] < local[:, 2].min() + 0.2 * height]
        origin = np.array([*middle(lower)[:2], local[:, 2].min()])
        return cls((local - origin) / height, parts, origin @ axes, axes, height)

    def fold(self) -> None:
        cells = np.round(self.points / (0.04 * np.ptp(self.points, axis=0).max())).astype(int)
        filled = set(map(tuple, np.unique(cells, axis=0).tolist()))
        if np.mean([(-x, y, z) in filled for x, y, z in cells[::20].tolist()]) < _LEAST_SYMMETRY:
            note("The mesh is not symmetrical and the rig is, so it may fit badly. Check forward and the bones.")
        self.points[:, 0] = np.abs(self.points[:, 0])

    def world(self, point: Any, side: int = 1) -> Any:
        return tuple((self.origin + np.multiply(point, (side, 1, 1)) @ self.axes * self.height).tolist())

    def add_root(self) -> None:
        head, tail = self.world((0, 0, 0)), self.world((0, 0.25, 0))
        self.plans.append({"name": "Root", "head": head, "tail": tail, "deform": False, "collection": "Body"})

    def add_middle(self, names: Sequence[str], joints: Sequence[Any], parent: str) -> None:
        self._add(names, [self.world(joint, 0) for joint in joints], parent, "Body")

    def add_pair(self, names: Sequence[str], joints: Sequence[Any], parent: str, collection: str) -> None:
        """The last three bones are the upper limb, the lower limb, and the hand or foot."""
        for side, suffix in ((1, ".L"), (-1, ".R")):
            sided = [name + suffix for name in names]
            self._add(sided, [self.world(joint, side) for joint in joints], parent, collection)
            self.limbs.append(Limb(sided[-2], sided[-1] if collection == "Legs" else None))

    def _add(self, names: Sequence[str], joints: Sequence[Any], parent: str, collection: str) -> None:
        for name, above, (head, tail) in zip(names, (parent, *names), pairwise(joints), strict=False):
            self.plans.append({"name": name, "head": head, "tail": tail, "parent": above, "collection": collection})


def middle(points: Array) -> Array:
    """Of their box, which does not depend on where the points crowd."""
    found: Array = (points.min(axis=0) + points.max(axis=0)) / 2
    return found


def near(points: Array, values: Array, value: float, slack: float = SLICE) -> Array:
    """The points whose value is about this, or else the nearest to it, as across a gap between two parts."""
    offsets = np.abs(values - value)
    found: Array = points[offsets <= offsets.min() + slack]
    return found


def level(points: Array, height: float) -> Array:
    return near(points, points[:, 2], height)


def clusters(points: Array, axis: int) -> list[Array]:
    """Split at each gap along an axis, in order."""
    ordered = points[np.argsort(points[:, axis])]
    return np.split(ordered, np.flatnonzero(np.diff(ordered[:, axis]) > _GAP) + 1)


def along(points: Array, start: Array, shares: Sequence[float]) -> list[Array]:
    """The middles of a limb, at these parts of the way from `start` to its farthest point."""
    distances = np.linalg.norm(points - start, axis=1)
    reach = distances.max()
    return [middle(near(points, distances, reach * share, reach * 0.02)) for share in shares]


def with_bend(root: Array, joint: Array, tip: Array, side: Array) -> Array:
    """The knee or elbow. In a nearly straight limb, chance would otherwise decide which way IK folds it."""
    length = np.linalg.norm(tip - root)
    axis = (tip - root) / length
    on_line = root + axis * ((joint - root) @ axis)
    if np.linalg.norm(joint - on_line) > _CLEARLY_BENT * length:
        return joint
    bent: Array = on_line + side * _PRE_BEND * length
    return bent


def toe_of(sole: Array, ankle: Array) -> Array:
    """Ahead of the ankle even where the leg ends in a stump."""
    return np.array([middle(sole)[0], min(sole[:, 1].min(), ankle[1] - ankle[2] / 2), ankle[2] / 3])

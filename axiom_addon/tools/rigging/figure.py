"""The normalised point cloud and the geometry helpers that biped and quadruped fitting share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.arrays import Array
from .skeleton import BonePlan

FRONT, BACK = np.array([0.0, -1, 0]), np.array([0.0, 1, 0])
# Fractions of the figure's height.
SLICE = 0.01
_GAP = 0.012
# Fractions of the limb's length.
_CLEARLY_BENT = 0.05
_PRE_BEND = 0.02
_LEAST_SYMMETRY = 0.8


@dataclass
class Limb:
    """The bones of a limb that IK needs: the forearm or shin, and the foot of a leg."""

    lower: str
    foot: str | None


@dataclass
class Figure:
    """A standing shape as points, scaled to a height of 1 and facing -Y, with the bones planned for it so far."""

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
        """Mirrors the right half of the points onto the left (+X), and warns if the halves differ."""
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
        """Plans a left and a right limb. The last three names are the upper limb, lower limb, and hand or foot."""
        for side, suffix in ((1, ".L"), (-1, ".R")):
            sided = [name + suffix for name in names]
            self._add(sided, [self.world(joint, side) for joint in joints], parent, collection)
            self.limbs.append(Limb(sided[-2], sided[-1] if collection == "Legs" else None))

    def _add(self, names: Sequence[str], joints: Sequence[Any], parent: str, collection: str) -> None:
        for name, above, (head, tail) in zip(names, (parent, *names), pairwise(joints), strict=False):
            self.plans.append({"name": name, "head": head, "tail": tail, "parent": above, "collection": collection})


def middle(points: Array) -> Array:
    """Returns the centre of the points' bounding box, which unlike their mean does not depend on their density."""
    found: Array = (points.min(axis=0) + points.max(axis=0)) / 2
    return found


def near(points: Array, values: Array, value: float, tolerance: float = SLICE) -> Array:
    """Returns the points whose entry in `values` is closest to `value`, so a gap between parts still gives some."""
    offsets = np.abs(values - value)
    found: Array = points[offsets <= offsets.min() + tolerance]
    return found


def slice_at(points: Array, height: float) -> Array:
    """Returns a horizontal slice of the points."""
    return near(points, points[:, 2], height)


def clusters(points: Array, axis: int) -> list[Array]:
    """Sorts the points along an axis, and splits them at each gap."""
    ordered = points[np.argsort(points[:, axis])]
    return np.split(ordered, np.flatnonzero(np.diff(ordered[:, axis]) > _GAP) + 1)


def centres_along(points: Array, start: Array, fractions: Sequence[float]) -> list[Array]:
    """Returns the centres of a limb at these fractions of the distance from `start` to its farthest point."""
    distances = np.linalg.norm(points - start, axis=1)
    reach = distances.max()
    return [middle(near(points, distances, reach * fraction, reach * 0.02)) for fraction in fractions]


def with_bend(root: Array, joint: Array, tip: Array, side: Array) -> Array:
    """Returns the knee or elbow, moved towards `side` if the limb is nearly straight, so that IK folds it that way."""
    length = np.linalg.norm(tip - root)
    axis = (tip - root) / length
    on_line = root + axis * ((joint - root) @ axis)
    if np.linalg.norm(joint - on_line) > _CLEARLY_BENT * length:
        return joint
    bent: Array = on_line + side * _PRE_BEND * length
    return bent


def toe_of(sole: Array, ankle: Array) -> Array:
    """Returns the toe's position, which is ahead of the ankle even if the leg has no foot."""
    return np.array([middle(sole)[0], min(sole[:, 1].min(), ankle[1] - ankle[2] / 2), ankle[2] / 3])

"""The shape that a rig is fitted to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.errors import AxiomError
from ...inspection.layout import Array
from ...inspection.solid import Solid, evaluated
from ...inspection.space import evaluate, metres_per_unit
from ...inspection.topology import Topology
from ..common.editing import shown

_SAMPLES = 60_000
# So that a shape with no longest direction, such as a cube, takes the one that is preferred.
_TIE_BREAK = 0.01


class Surface:
    """The triangles of some meshes after their modifiers, in world metres.

    Everything is weighed by area: vertices crowd in a face or a hand, and a cylinder has none along its length.
    """

    def __init__(self, items: Sequence[Any]) -> None:
        with shown(items):
            evaluate()
            solids = [Solid(item) for item in items]
            islands = [Topology(evaluated(item).data).islands for item in items]
        starts = np.cumsum([0, *map(len, islands)])
        self._parts = np.concatenate([starts[n] + islands[n][solid.faces[:, 0]] for n, solid in enumerate(solids)])
        self.corners = np.concatenate([solid.points[solid.faces] for solid in solids]) * metres_per_unit()
        first, second, third = self.corners.transpose(1, 0, 2)
        areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
        if not areas.sum() > 0:
            raise AxiomError(f"{items[0].name!r} has no faces to fit a rig to. Place bones with create_armature.")
        self.shares = areas / areas.sum()
        self.centre = self.shares @ self.corners.mean(axis=1)

    def long_axis(self, preferred: Array, *, level: bool = False) -> Array:
        """The direction in which it spreads the most, or the horizontal one."""
        offsets = self.corners - self.centre
        terms = np.concatenate([offsets, offsets.sum(axis=1, keepdims=True)], axis=1)
        spread = np.einsum("t,tci,tcj->ij", self.shares, terms, terms)
        ties = _TIE_BREAK * np.trace(spread) * np.outer(preferred, preferred)
        size = 2 if level else 3
        values, axes = np.linalg.eigh(spread[:size, :size])
        if values[-1] - values[-2] < _TIE_BREAK * values[-1]:
            axes = np.linalg.eigh((spread + ties)[:size, :size])[1]
        return np.append(axes[:, -1], [0.0] * level)

    def section(self, axis: Array, height: float) -> tuple[Array, float] | None:
        """The middle and the length of the outline where a plane cuts it."""
        is_above = self.corners @ axis > height
        crosses = is_above != np.roll(is_above, -1, axis=1)
        starts, ends = self.corners[crosses], np.roll(self.corners, -1, axis=1)[crosses]
        share = (height - starts @ axis) / ((ends - starts) @ axis)
        segments = (starts + share[:, None] * (ends - starts)).reshape(-1, 2, 3)
        lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
        return (lengths @ segments.mean(axis=1) / lengths.sum(), float(lengths.sum())) if lengths.sum() else None

    def cloud(self) -> tuple[Array, Array]:
        """Points spread evenly over it, the same each time, and the number of each one's loose part."""
        random = np.random.default_rng(0)
        rows = np.searchsorted(np.cumsum(self.shares), (np.arange(_SAMPLES) + 0.5) / _SAMPLES)
        points: Array = np.einsum("pc,pci->pi", random.dirichlet((1, 1, 1), _SAMPLES), self.corners[rows])
        return points, self._parts[rows]

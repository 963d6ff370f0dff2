"""The shape that a rig is fitted to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.errors import AxiomError
from ...inspection.arrays import Array
from ...inspection.meshes import evaluated
from ...inspection.solid import Solid
from ...inspection.space import evaluate, metres_per_unit
from ...inspection.topology import Topology
from ...inspection.visibility import temporarily_visible

_SAMPLES = 60_000
# Makes a shape with no longest direction, such as a cube, take the preferred axis.
_TIE_BREAK = 0.01


class FittingSurface:
    """The triangles of some meshes after their modifiers, in world metres.

    Measurements are weighted by area rather than by vertex, since vertices crowd in a face or a hand, and a cylinder
    has none along its length.
    """

    def __init__(self, items: Sequence[Any]) -> None:
        with temporarily_visible(items):
            evaluate()
            solids = [Solid.of_mesh(evaluated(item).data, item.matrix_world) for item in items]
            islands = [Topology(evaluated(item).data).islands for item in items]
        starts = np.cumsum([0, *map(len, islands)])
        self._parts = np.concatenate([starts[n] + islands[n][solid.faces[:, 0]] for n, solid in enumerate(solids)])
        self.corners = np.concatenate([solid.points[solid.faces] for solid in solids]) * metres_per_unit()
        first, second, third = self.corners.transpose(1, 0, 2)
        areas = np.linalg.norm(np.cross(second - first, third - first), axis=1)
        if not areas.sum() > 0:
            raise AxiomError(f"{items[0].name!r} has no faces to fit a rig to. Place bones with create_armature.")
        self.area_fractions = areas / areas.sum()
        self.centre = self.area_fractions @ self.corners.mean(axis=1)

    def long_axis(self, preferred: Array, *, level: bool = False) -> Array:
        """Returns the direction in which the surface spreads most. With `level`, only horizontal ones count."""
        offsets = self.corners - self.centre
        terms = np.concatenate([offsets, offsets.sum(axis=1, keepdims=True)], axis=1)
        spread = np.einsum("t,tci,tcj->ij", self.area_fractions, terms, terms)
        ties = _TIE_BREAK * np.trace(spread) * np.outer(preferred, preferred)
        size = 2 if level else 3
        values, axes = np.linalg.eigh(spread[:size, :size])
        if values[-1] - values[-2] < _TIE_BREAK * values[-1]:
            axes = np.linalg.eigh((spread + ties)[:size, :size])[1]
        longest: Array = axes[:, -1]
        return np.append(longest, 0.0) if level else longest

    def section(self, axis: Array, height: float) -> tuple[Array, float] | None:
        """Returns the centre and length of the outline where a plane cuts the surface, or None if the plane misses."""
        is_above = self.corners @ axis > height
        crosses = is_above != np.roll(is_above, -1, axis=1)
        starts, ends = self.corners[crosses], np.roll(self.corners, -1, axis=1)[crosses]
        fraction = (height - starts @ axis) / ((ends - starts) @ axis)
        segments = (starts + fraction[:, None] * (ends - starts)).reshape(-1, 2, 3)
        lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
        return (lengths @ segments.mean(axis=1) / lengths.sum(), float(lengths.sum())) if lengths.sum() else None

    def cloud(self) -> tuple[Array, Array]:
        """Returns points spread evenly and repeatably over the surface, and the index of each point's loose part."""
        random = np.random.default_rng(0)
        rows = np.searchsorted(np.cumsum(self.area_fractions), (np.arange(_SAMPLES) + 0.5) / _SAMPLES)
        points: Array = np.einsum("pc,pci->pi", random.dirichlet((1, 1, 1), _SAMPLES), self.corners[rows])
        return points, self._parts[rows]

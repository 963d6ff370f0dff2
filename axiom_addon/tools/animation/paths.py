"""Sampling a curve object at even distances."""

from typing import Any

import bpy
import numpy as np

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.arrays import Array
from ...inspection.meshes import positions
from ...inspection.space import world_matrix

_RESOLUTION = 64


class Route:
    """The centre line of a curve's first spline, in world space."""

    def __init__(self, curve: Any) -> None:
        if not curve.data.splines:
            raise AxiomError(f"The curve {curve.name!r} has no points to follow.")
        if len(curve.data.splines) > 1 or curve.modifiers:
            note(f"It follows the first spline of {curve.name}, without any modifiers.")
        self.is_closed: bool = curve.data.splines[0].use_cyclic_u
        matrix = np.array(world_matrix(curve))
        points = _centre_line(curve.data) @ matrix[:3, :3].T + matrix[:3, 3]
        self._points = np.concatenate([points, points[:1]]) if self.is_closed else points
        self._distances = np.concatenate([[0], np.linalg.norm(np.diff(self._points, axis=0), axis=1).cumsum()])
        self.length = float(self._distances[-1])
        if not self.length:
            raise AxiomError(f"The curve {curve.name!r} has no length to follow.")

    def places(self, fractions: Array) -> Array:
        """Returns the points at these fractions of the route's length."""
        distances = (fractions % 1 if self.is_closed else fractions) * self.length
        return np.array([np.interp(distances, self._distances, axis) for axis in self._points.T]).T

    def headings(self, fractions: Array) -> Array:
        found: Array = self.places(fractions + 0.004) - self.places(fractions - 0.004)
        return found


def _centre_line(data: Any) -> Array:
    bare = data.copy()
    item: Any = bpy.data.objects.new("Route", bare)
    try:
        bare.dimensions, bare.bevel_mode, bare.bevel_object = "3D", "ROUND", None
        bare.bevel_depth = bare.extrude = bare.offset = 0
        for spline in bare.splines[1:]:
            bare.splines.remove(spline)
        bare.splines[0].resolution_u = _RESOLUTION
        return positions(item.to_mesh())
    finally:
        bpy.data.batch_remove([item, bare])

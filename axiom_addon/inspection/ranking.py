"""The scene's objects in order of height, size or cost, worked out on arrays so that any scene is quick."""

import itertools
from functools import cached_property
from typing import Literal

import bpy
import numpy as np

from .arrays import Array, Box
from .evaluated_geometry import GeometryReader
from .geometry import Geometry
from .layout import Layout, type_codes
from .screen import View
from .visibility import RenderSwitches

Order = Literal["name", "height", "size", "faces", "screen_cost"]
_MAX_REMEASURED = 20


class Ranking:
    def __init__(self) -> None:
        graph = bpy.context.evaluated_depsgraph_get()
        self.layout, self._boxes = Layout(is_exact=True), dict[int, Box]()
        self._reader, self._counter = GeometryReader("points", graph), GeometryReader("counts", graph)
        self.switches = RenderSwitches()
        self.items = self.layout.items()
        self.solid_rows = np.flatnonzero(self.layout.has_geometry)

    def counts(self, row: int) -> Geometry:
        return self._counter.read(self.items[row])

    def box(self, row: int) -> Box:
        """The exact box in the world. Those of the layout are too large for a turned object."""
        matrix = self.layout.matrices[row]
        if self.items[row].type in ("MESH", "EMPTY") and np.count_nonzero(np.abs(matrix[:3, :3]) > 1e-6) <= 3:
            return self.layout.boxes[0][row], self.layout.boxes[1][row]
        if row not in self._boxes:
            self._boxes[row] = self._reader.read(self.items[row]).box(matrix) or (matrix[:3, 3], matrix[:3, 3])
        return self._boxes[row]

    @cached_property
    def face_counts(self) -> Array:
        """A row for each object: its faces in the viewport and in renders, with those of its instances."""
        counts = np.zeros((len(self.items), 2), "i8")
        is_mesh = self.layout.has_geometry & (self.layout.types == type_codes()["MESH"])
        is_stored = is_mesh & ~self.layout.is_measured
        if bpy.context.mode == "EDIT_MESH":
            is_stored[is_stored] = [not item.data.is_editmode for item in itertools.compress(self.items, is_stored)]
        # Most objects only draw their mesh, and this is three times as quick as reading them.
        counts[is_stored] = np.c_[[len(item.data.polygons) for item in itertools.compress(self.items, is_stored)]]
        for row in np.flatnonzero(self.layout.has_geometry & ~is_stored).tolist():
            counts[row] = (drawn := self.counts(row)).faces, drawn.faces_in_render
        return counts

    @cached_property
    def faces(self) -> Array:
        """The larger of the two counts, by which objects are ranked."""
        larger: Array = self.face_counts.max(axis=1)
        return larger

    def reach(self, axis: int, sign: int) -> Array:
        """How far each object goes in one direction. The furthest few are measured exactly."""
        reach = np.where(self.layout.has_geometry, sign * self.layout.boxes[sign > 0][:, axis], -np.inf)
        furthest = -np.inf
        for row in np.argpartition(-reach, range(min(_MAX_REMEASURED, len(reach))))[:_MAX_REMEASURED].tolist():
            if reach[row] <= furthest:
                break
            reach[row] = sign * self.box(row)[sign > 0][axis]
            furthest = max(furthest, reach[row])
        return reach

    @cached_property
    def tops(self) -> Array:
        return self.reach(2, 1)

    @cached_property
    def bounds(self) -> Box:
        low, high = (np.array([sign * self.reach(axis, sign).max() for axis in range(3)]) for sign in (-1, 1))
        return low, high

    @cached_property
    def view(self) -> View | None:
        return View.of_camera() or View.of_viewport()

    @cached_property
    def pixels(self) -> Array:
        """How many pixels each object's box covers in `view`. It is 0 for an object outside the view."""
        pixels = np.zeros(len(self.items))
        if self.view:
            shares = self.view.shares(self.layout, self.solid_rows)
            pixels[self.solid_rows] = np.where(shares < 0, 0, np.maximum(1, shares * self.view.pixels))
        return pixels

    @cached_property
    def faces_per_pixel(self) -> Array:
        """0 for an object outside the view, which should not count as tiny on screen."""
        ratios: Array = np.divide(self.faces, self.pixels, out=np.zeros(len(self.items)), where=self.pixels > 0)
        return ratios

    def ordered(self, rows: Array, order: Order) -> Array:
        """The rows in this order, with the highest value first."""
        if order == "name":
            return np.array(sorted(rows.tolist(), key=lambda row: self.items[row].name.casefold()), "i8")
        if order == "height":  # What has no geometry comes last, by its origin.
            keys = np.where(self.layout.has_geometry, self.tops, self.layout.matrices[:, 2, 3] - 1e12)
        elif order == "size":
            keys = np.linalg.norm(self.layout.sizes, axis=1)
        else:
            keys = self.faces if order == "faces" else self.faces_per_pixel
        ordered: Array = rows[np.argsort(-keys[rows], kind="stable")]
        return ordered

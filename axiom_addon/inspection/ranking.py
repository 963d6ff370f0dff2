"""The scene's objects in order of height, size or cost, worked out on arrays so that any scene is quick."""

from functools import cached_property
from typing import Literal

import numpy as np

from .layout import Array, Layout
from .screen import View
from .solid import WITH_SURFACE, Solid, face_count

Order = Literal["name", "height", "size", "faces", "screen_cost"]
_MAX_REMEASURED = 20
_MAX_REMEASURED_FACES = 100_000


class Ranking:
    def __init__(self) -> None:
        self.layout = Layout()
        self.items = self.layout.items()
        self.solid_rows = np.flatnonzero(self.layout.has_geometry)

    @cached_property
    def faces(self) -> Array:
        """Each object's number of faces, after modifiers."""
        counts = np.zeros(len(self.items), "i8")
        counts[self.solid_rows] = [face_count(self.items[row]) for row in self.solid_rows.tolist()]
        return counts

    @cached_property
    def tops(self) -> Array:
        """Each object's highest point. A tilted box reaches too high, so the top few are measured exactly."""
        tops = np.where(self.layout.has_geometry, self.layout.boxes[1][:, 2], -np.inf)
        highest = -np.inf
        for row in np.argsort(-tops)[:_MAX_REMEASURED].tolist():
            if tops[row] <= highest:
                break
            is_tilted = np.count_nonzero(np.abs(self.layout.matrices[row, 2, :3]) > 1e-6) > 1
            if is_tilted and self.items[row].type in WITH_SURFACE and self.faces[row] <= _MAX_REMEASURED_FACES:
                tops[row] = Solid(self.items[row]).high[2]
            highest = max(highest, tops[row])
        return tops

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

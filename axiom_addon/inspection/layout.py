"""Where every object of the scene is, as arrays. Reading them takes a millisecond for each thousand objects."""

from functools import cache, cached_property
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from .datablocks import session_uids
from .digest import read_all
from .space import WITH_GEOMETRY

Array = NDArray[Any]


@cache
def type_codes() -> dict[str, int]:
    prop: Any = bpy.types.Object.bl_rna.properties["type"]
    return {entry.identifier: entry.value for entry in prop.enum_items}


def box_gaps(low: Array, high: Array, lows: Array, highs: Array) -> Array:
    """The distance from one box to each of many, which is 0 where they meet."""
    apart = np.maximum(np.maximum(lows - high, low - highs), 0)
    gaps: Array = np.sqrt(np.einsum("...i,...i", apart, apart))
    return gaps


class Layout:
    """A row for each object, in Blender units, as last evaluated. It holds no reference that undo would invalidate."""

    def __init__(self) -> None:
        objects = self._objects()
        self.uids = session_uids(objects)
        self.types = read_all(objects, "type", "i4").ravel()
        self._matrices = read_all(objects, "matrix_world", "f4", 16)
        self._corners = read_all(objects, "bound_box", "f4", 24)

    @staticmethod
    def _objects() -> Any:
        scene: Any = bpy.context.scene
        return scene.objects

    def items(self) -> list[Any]:
        """The objects, in the order of the rows. Valid only while the scene is as the layout read it."""
        return list(self._objects())

    def differs(self, rows: Array, other: "Layout", other_rows: Array) -> Array:
        """Whether each of `rows` has another matrix or bounding box than the matching row of `other`."""
        pairs = ((self._matrices, other._matrices), (self._corners, other._corners))
        with np.errstate(invalid="ignore"):
            found: Array = np.any([(np.abs(a[rows] - b[other_rows]) > 1e-6).any(axis=1) for a, b in pairs], axis=0)
        return found

    @cached_property
    def rows(self) -> dict[int, int]:
        return dict(zip(self.uids, range(len(self.uids)), strict=True))

    @cached_property
    def matrices(self) -> Array:
        return self._matrices.reshape(-1, 4, 4).transpose(0, 2, 1).astype("f8")

    @cached_property
    def local_boxes(self) -> tuple[Array, Array]:
        return self._corners[:, :3].astype("f8"), self._corners[:, 18:21].astype("f8")

    @cached_property
    def boxes(self) -> tuple[Array, Array]:
        """The lowest and highest corners in the world's axes. A rotated object may not reach them."""
        (low, high), axes = self.local_boxes, self.matrices[:, :3, :3]
        with np.errstate(invalid="ignore", over="ignore"):
            centres = np.einsum("nij,nj->ni", axes, (low + high) / 2) + self.matrices[:, :3, 3]
            reach = np.einsum("nij,nj->ni", np.abs(axes), (high - low) / 2)
            return centres - reach, centres + reach

    @cached_property
    def sizes(self) -> Array:
        """Each object's three dimensions along its own axes, which turning it does not change."""
        (low, high), axes = self.local_boxes, self.matrices[:, :3, :3]
        with np.errstate(invalid="ignore", over="ignore"):
            sizes: Array = (high - low) * np.sqrt(np.einsum("nij,nij->nj", axes, axes))
        return sizes

    @cached_property
    def has_geometry(self) -> Array:
        codes = type_codes()
        is_real = np.isfinite(self._matrices).all(axis=1) & np.isfinite(self._corners).all(axis=1)
        found: Array = np.isin(self.types, [codes[kind] for kind in WITH_GEOMETRY]) & is_real
        return found

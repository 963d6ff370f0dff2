"""Where every object of the scene is, as arrays. Reading them takes a millisecond for each thousand objects."""

import copy
from functools import cache, cached_property
from typing import Any

import bpy
import numpy as np

from .arrays import Array, Box, read_all
from .datablocks import session_uids
from .evaluated_geometry import GeometryReader, may_instance
from .geometry import WITH_GEOMETRY
from .space import follows_plainly, world_matrix
from .visibility import possibly_disabled_rows


@cache
def type_codes() -> dict[str, int]:
    prop: Any = bpy.types.Object.bl_rna.properties["type"]
    return {entry.identifier: entry.value for entry in prop.enum_items}


class Layout:
    """A row for each object, in Blender units, as last evaluated. It holds no reference that undo would invalidate.

    Blender's own boxes leave out instances, so those objects are measured when a box is first asked for. The box of
    a subdivided object is that of its cage, unless `is_exact`, which costs the time to subdivide it.
    """

    def __init__(self, *, is_exact: bool = False) -> None:
        objects, self._is_exact = self._objects(), is_exact
        self.uids = session_uids(objects)
        self.types = read_all(objects, "type", "i4").ravel()
        self._matrices = read_all(objects, "matrix_world", "f4", 16)
        self._corners = read_all(objects, "bound_box", "f4", 24)
        self._is_instancer = read_all(objects, "is_instancer", "?").ravel()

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

    def own_placement(self, uid: int) -> tuple[list[float], list[float]]:
        """The object's matrix by columns, and the two far corners of Blender's own box around it."""
        corners = self._corners[row := self.rows[uid]].tolist()
        return self._matrices[row].tolist(), corners[:3] + corners[18:21]

    @cached_property
    def rows(self) -> dict[int, int]:
        return dict(zip(self.uids, range(len(self.uids)), strict=True))

    @cached_property
    def matrices(self) -> Array:
        matrices = self._matrices.reshape(-1, 4, 4).transpose(0, 2, 1).astype("f8")
        if self._is_exact and len(rows := possibly_disabled_rows()):
            items = self.items()
            for row in (row for row in rows if not items[row].visible_get() and follows_plainly(items[row])):
                matrices[row] = world_matrix(items[row])
        return matrices

    @cached_property
    def _measured_boxes(self) -> dict[int, Box]:
        """By session_uid."""
        reader, nothing = GeometryReader(), (np.zeros(3), np.zeros(3))
        changed = (item for item in self._objects() if item.modifiers or item.is_instancer)
        wanted = (item for item in changed if self._is_exact or may_instance(item))
        return {item.session_uid: reader.read(item).own_box or nothing for item in wanted}

    @property
    def is_measured(self) -> Array:
        """For each row, whether modifiers or instances made it necessary to measure the object."""
        return np.isin(self.uids, list(self._measured_boxes))

    def with_instances_of(self, later: "Layout") -> "Layout":
        """This layout of an earlier state, whose instances can no longer be read, with those of a later one."""
        completed = copy.copy(self)
        completed._measured_boxes = {uid: box for uid, box in later._measured_boxes.items() if uid in self.rows}
        return completed

    @cached_property
    def local_boxes(self) -> Box:
        low, high = self._corners[:, :3].astype("f8"), self._corners[:, 18:21].astype("f8")
        for uid, box in self._measured_boxes.items():
            low[self.rows[uid]], high[self.rows[uid]] = box
        return low, high

    @cached_property
    def boxes(self) -> Box:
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
        is_of_kind = np.isin(self.types, [codes[kind] for kind in WITH_GEOMETRY if kind in codes])
        found: Array = (is_of_kind | self._is_instancer) & is_real
        return found

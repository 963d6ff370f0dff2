"""Reading, writing and measuring a UV map as arrays."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...inspection.arrays import Array, read_all
from ...inspection.meshes import positions
from ...inspection.space import metres_per_unit, rounded, world_matrix
from ..common.arguments import find_in

UvMapName = Annotated[str | None, "default the active UV map"]
_UV_TOLERANCE = 1e-5


def require_faces(item: Any, mesh: Any) -> None:
    if not (mesh and mesh.polygons):
        raise AxiomError(
            f"{item.name!r} has no faces of its own, so it has no UVs. Apply its modifiers if they make any."
        )


def find_map_name(item: Any, name: str | None) -> str:
    layers = item.data.uv_layers
    if not layers:
        raise AxiomError(f"{item.name!r} has no UV map. Make one with unwrap_object.")
    return str((find_in(layers, name, f"UV map on {item.name!r}") if name else layers.active or layers[0]).name)


def read_uvs(mesh: Any, name: str) -> Array:
    return np.nan_to_num(read_all(mesh.uv_layers[name].uv, "vector", "f4", 2), posinf=0, neginf=0).astype("f8")


def write_uvs(mesh: Any, name: str, uvs: Array) -> None:
    # In Blender 4.2, writing through uv_layers also changes the mesh's copies and undo steps, which share the array.
    mesh.attributes[name].data.foreach_set("vector", uvs.astype("f4").ravel())
    mesh.update()


class MeshArrays:
    """A mesh as arrays, in metres: along the object's own axes, but with its world scale applied."""

    def __init__(self, item: Any, mesh: Any) -> None:
        require_faces(item, mesh)
        axes = np.array(world_matrix(item))[:3, :3]
        self.is_mirrored = bool(np.linalg.det(axes) < 0)
        _, scales, directions = np.linalg.svd(np.nan_to_num(axes))
        self.points = positions(mesh) @ (directions.T * scales @ directions) * metres_per_unit()
        self.vertices = read_all(mesh.loops, "vertex_index", "i4").ravel()
        self.starts = read_all(mesh.polygons, "loop_start", "i4").ravel()
        self.sizes = np.diff(self.starts, append=len(self.vertices))
        # For each corner, its face. For each triangle, its three corners.
        self.faces = np.repeat(np.arange(len(self.starts)), self.sizes)
        self.triangles = read_all(mesh.loop_triangles, "loops", "u4", 3)
        self.corners = self.points[self.vertices]
        self._sides = self.corners[self.triangles[:, 1:]] - self.corners[self.triangles[:, :1]]
        self._normals = np.cross(self._sides[:, 0], self._sides[:, 1]) / 2
        self.areas = np.linalg.norm(self._normals, axis=1)
        if not 0 < self.areas.sum() < np.inf:
            raise AxiomError(f"{item.name!r} has no area: its scale is 0, or its faces are collapsed.")

    @cached_property
    def face_normals(self) -> Array:
        """The face normals, each with its face's area as its length."""
        owners = self.faces[self.triangles[:, 0]]
        return np.column_stack([np.bincount(owners, part, len(self.starts)) for part in self._normals.T])

    def face_means(self, by_corner: Array) -> Array:
        means: Array = np.add.reduceat(by_corner, self.starts) / self.sizes[:, None]
        return means

    def uv_areas(self, uvs: Array) -> Array:
        first, second = (uvs[self.triangles[:, 1:]] - uvs[self.triangles[:, :1]]).transpose(1, 2, 0)
        areas: Array = np.abs(first[0] * second[1] - first[1] * second[0]) / 2
        return areas

    def islands(self, uvs: Array) -> Array:
        """Returns each corner's island index. Two faces are connected by an edge whose UVs agree at both ends."""
        keys = np.column_stack([self.vertices, np.round(uvs / _UV_TOLERANCE)])
        ends = np.unique(keys, axis=0, return_inverse=True)[1].ravel().astype("i8")
        following = np.arange(len(ends)) + 1
        following[self.starts + self.sizes - 1] = self.starts
        edges = np.minimum(ends, ends[following]) * len(ends) + np.maximum(ends, ends[following])
        _, firsts, which = np.unique(edges, return_index=True, return_inverse=True)
        neighbours, labels = self.faces[firsts[which]], np.arange(len(self.starts))
        while ((own := labels[self.faces]) != (other := labels[neighbours])).any():
            np.minimum.at(labels, np.maximum(own, other), np.minimum(own, other))
            while ((shortened := labels[labels]) != labels).any():
                labels = shortened
        found: Array = np.unique(labels, return_inverse=True)[1][self.faces]
        return found

    def stretch(self, uvs: Array) -> float | None:
        """Returns how many times longer than wide a square of the texture appears, as an area-weighted mean."""
        uv_areas = self.uv_areas(uvs)
        if not (is_real := (uv_areas > 1e-14) & (self.areas > 0)).any():
            return None
        flat = (uvs[self.triangles[:, 1:]] - uvs[self.triangles[:, :1]])[is_real]
        world, mapped = (sides @ sides.transpose(0, 2, 1) for sides in (self._sides[is_real], flat))
        mixed = (
            world[:, 0, 0] * mapped[:, 1, 1] + world[:, 1, 1] * mapped[:, 0, 0] - 2 * world[:, 0, 1] * mapped[:, 0, 1]
        )
        # This is (r + 1/r) / 2 for the stretch ratio r, so its arccosh is log(r).
        half = np.maximum(mixed / (8 * self.areas[is_real] * uv_areas[is_real]), 1)
        return round(float(np.exp(np.average(np.arccosh(half), weights=self.areas[is_real]))), 3)

    def unmapped_share(self, uvs: Array) -> float:
        return round(float(self.areas[self.uv_areas(uvs) <= 1e-14].sum() / self.areas.sum()), 4)

    def describe(self, uvs: Array) -> Json:
        return {
            "islands": int(self.islands(uvs).max()) + 1,
            "uv_bounds": {"min": rounded(uvs.min(axis=0)), "max": rounded(uvs.max(axis=0))},
            "uv_area": round(float(self.uv_areas(uvs).sum()), 5),
            "stretch": self.stretch(uvs),
            "unmapped_share": self.unmapped_share(uvs),
        }

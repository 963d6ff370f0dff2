"""How a mesh's faces are joined and which way they point, from its arrays."""

from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, integers, read_all
from .meshes import positions, triangles


def joined_groups(count: int, pairs: Array) -> Array:
    """For each of `count` things, the lowest one that a chain of `pairs` joins it to."""
    labels = np.arange(count)
    while True:
        first, second = labels[pairs].T
        if (first == second).all():
            return labels
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while ((shortened := labels[labels]) != labels).any():
            labels = shortened


class Topology:
    def __init__(self, mesh: Any) -> None:
        self._mesh = mesh
        self.edges = integers(mesh, ".edge_verts", 2)
        self.corner_edges = integers(mesh, ".corner_edge").ravel()
        self.faces_at_edge = np.bincount(self.corner_edges, minlength=len(self.edges))

    @property
    def is_closed(self) -> bool:
        return bool(len(self.edges) and (self.faces_at_edge == 2).all())

    @cached_property
    def corner_vertices(self) -> Array:
        return integers(self._mesh, ".corner_vert").ravel()

    @cached_property
    def face_starts(self) -> Array:
        """Each face's first corner."""
        return read_all(self._mesh.polygons, "loop_start", "i4").ravel()

    @cached_property
    def sides(self) -> Array:
        return np.diff(self.face_starts, append=len(self.corner_edges))

    @cached_property
    def is_clashing(self) -> Array:
        """Whether an edge's two faces point opposite ways. Faces that agree run along it in opposite directions."""
        runs_forward = self.edges[self.corner_edges, 0] == self.corner_vertices
        forward = np.bincount(self.corner_edges, runs_forward, len(self.edges))
        found: Array = (self.faces_at_edge == 2) & (forward != 1)
        return found

    @property
    def clashing_edges(self) -> int:
        return int(self.is_clashing.sum())

    @cached_property
    def islands(self) -> Array:
        """For each vertex, the lowest vertex that it is joined to."""
        return joined_groups(len(self._mesh.vertices), self.edges)

    def inside_out_shells(self) -> list[int]:
        """Their labels in `islands`, for a closed mesh whose faces agree. A cavity rightly faces inwards."""
        mesh = self._mesh
        points, faces = positions(mesh), triangles(mesh)
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = (points - points[0])[faces].transpose(1, 2, 0)
        volumes = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx)
        noise = 1e-6 * np.abs(volumes).sum()
        # Euler's formula spares most meshes the search for their islands.
        if len(points) - len(self.edges) + len(mesh.polygons) <= 2:
            return np.unique(self.islands[faces[:, 0]]).tolist() if volumes.sum() < -noise else []
        by_island = np.bincount(self.islands[faces[:, 0]], volumes)
        if not (inward := by_island < -noise).any():
            return []
        low, high = np.full((len(points), 3), np.inf), np.full((len(points), 3), -np.inf)
        np.minimum.at(low, self.islands, points)
        np.maximum.at(high, self.islands, points)
        outward = np.flatnonzero(by_island > noise)
        return [
            shell
            for shell in np.flatnonzero(inward).tolist()
            if not ((low[outward] <= low[shell]) & (high[shell] <= high[outward])).all(axis=1).any()
        ]

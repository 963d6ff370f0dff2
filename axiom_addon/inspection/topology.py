"""How a mesh's faces are joined and which way they point, from its arrays."""

from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, integers
from .meshes import positions, triangles


class Topology:
    def __init__(self, mesh: Any) -> None:
        self._mesh = mesh
        self.edges = integers(mesh, ".edge_verts", 2)
        self._corner_edges = integers(mesh, ".corner_edge").ravel()
        self.faces_at_edge = np.bincount(self._corner_edges, minlength=len(self.edges))

    @property
    def is_closed(self) -> bool:
        return bool(len(self.edges) and (self.faces_at_edge == 2).all())

    @cached_property
    def clashing_edges(self) -> int:
        """Edges whose two faces point opposite ways. Faces that agree run along their edge in opposite directions."""
        runs_forward = self.edges[self._corner_edges, 0] == integers(self._mesh, ".corner_vert").ravel()
        forward = np.bincount(self._corner_edges, runs_forward, len(self.edges))
        return int(((self.faces_at_edge == 2) & (forward != 1)).sum())

    @cached_property
    def islands(self) -> Array:
        """For each vertex, the lowest vertex that it is joined to."""
        labels = np.arange(len(self._mesh.vertices))
        while True:
            first, second = labels[self.edges].T
            if (first == second).all():
                return labels
            np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
            while ((shortened := labels[labels]) != labels).any():
                labels = shortened

    def inside_out_shells(self) -> int:
        """For a closed mesh whose faces agree. A shell inside a larger one is a cavity, and should face inwards."""
        mesh = self._mesh
        points, faces = positions(mesh), triangles(mesh)
        (ax, ay, az), (bx, by, bz), (cx, cy, cz) = (points - points[0])[faces].transpose(1, 2, 0)
        volumes = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx)
        noise = 1e-6 * np.abs(volumes).sum()
        # Euler's formula spares most meshes the search for their islands.
        if len(points) - len(self.edges) + len(mesh.polygons) <= 2:
            return int(volumes.sum() < -noise)
        by_island = np.bincount(self.islands[faces[:, 0]], volumes)
        if not (inward := by_island < -noise).any():
            return 0
        low, high = np.full((len(points), 3), np.inf), np.full((len(points), 3), -np.inf)
        np.minimum.at(low, self.islands, points)
        np.maximum.at(high, self.islands, points)
        outward = np.flatnonzero(by_island > noise)
        return sum(
            not ((low[outward] <= low[shell]) & (high[shell] <= high[outward])).all(axis=1).any()
            for shell in np.flatnonzero(inward)
        )

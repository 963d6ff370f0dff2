"""Which vertices, edges and faces of a mesh have a fault or another trait, and where they are."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...core.errors import AxiomError
from .arrays import Array, read_all
from .meshes import positions
from .topology import Topology, joined_groups

Element = Literal["vertices", "edges", "faces"]
Trait = Literal[
    "triangles",
    "ngons",
    "poles",
    "boundary_edges",
    "non_manifold_edges",
    "loose_edges",
    "loose_vertices",
    "duplicate_vertices",
    "zero_area_faces",
    "edges_between_flipped_faces",
    "inside_out_faces",
]
_MERGE_DISTANCE = 1e-5  # As a share of the mesh's largest dimension.


def element_of(trait: Trait | Element) -> Element:
    if "edges" in trait:
        return "edges"
    return "vertices" if trait == "poles" or "vertices" in trait else "faces"


class MeshTraits:
    def __init__(self, mesh: Any) -> None:
        self._mesh, self.topology, self.points = mesh, Topology(mesh), positions(mesh)
        self._finite_points = np.nan_to_num(self.points, posinf=0, neginf=0)
        size = float(np.ptp(self._finite_points, axis=0).max()) if len(self.points) else 0.0
        self._tolerance = size * _MERGE_DISTANCE
        self._found: dict[Trait, Array] = {}

    def having(self, trait: Trait) -> Array:
        """The indices of the elements that have the trait."""
        if trait not in self._found:
            self._found[trait] = np.flatnonzero(self._flags(trait))
        return self._found[trait]

    def _flags(self, trait: Trait) -> Any:
        topology = self.topology
        match trait:
            case "triangles":
                return topology.sides == 3
            case "ngons":
                return topology.sides > 4
            case "poles":  # A vertex on a border has three edges even in a perfect grid.
                on_border = np.bincount(topology.edges[topology.faces_at_edge != 2].ravel(), minlength=len(self.points))
                return (self.edges_at_vertex > 2) & (self.edges_at_vertex != 4) & (on_border == 0)
            case "boundary_edges":
                return topology.faces_at_edge == 1
            case "non_manifold_edges":
                return topology.faces_at_edge > 2
            case "loose_edges":
                return topology.faces_at_edge == 0
            case "loose_vertices":
                return self.edges_at_vertex == 0
            case "duplicate_vertices":
                return self.first_at_same_place != np.arange(len(self.points))
            case "zero_area_faces":
                return read_all(self._mesh.polygons, "area", "f4") <= self._tolerance**2
            case "edges_between_flipped_faces":
                return topology.is_clashing
            case "inside_out_faces":
                shells = topology.inside_out_shells() if self.is_sound else []
                return shells and np.isin(topology.islands[topology.corner_vertices[topology.face_starts]], shells)

    @property
    def is_sound(self) -> bool:
        """Whether it encloses a volume."""
        return self.topology.is_closed and not self.topology.clashing_edges

    @cached_property
    def edges_at_vertex(self) -> Array:
        return np.bincount(self.topology.edges.ravel(), minlength=len(self.points))

    @cached_property
    def first_at_same_place(self) -> Array:
        """For each vertex, the lowest one at its position."""
        if not self._tolerance:
            return np.zeros(len(self.points), "i8")
        grid = np.round(self._finite_points / self._tolerance)
        # One number for each cell, which sorts many times faster than rows do.
        cells = (grid - grid.min(axis=0)).astype("i8") @ np.array([1, 2**20, 2**40])
        _, first, inverse = np.unique(cells, return_index=True, return_inverse=True)
        lowest: Array = first[inverse]
        return lowest

    def holes(self) -> list[Array]:
        """The vertices on the rim of each opening, the largest first."""
        rims = self.topology.edges[self.having("boundary_edges")]
        vertices = np.unique(rims)
        labels = joined_groups(len(self.points), rims)[vertices]
        order = np.argsort(labels, kind="stable")
        groups = np.split(vertices[order], np.flatnonzero(np.diff(labels[order])) + 1) if len(rims) else []
        return sorted(groups, key=len, reverse=True)

    def normal(self, face: int) -> Any:
        return self._mesh.polygons[face].normal

    def vertices_of(self, element: Element, index: int) -> Array:
        topology = self.topology
        if element == "faces":
            start = topology.face_starts[index]
            return topology.corner_vertices[start : start + topology.sides[index]]
        found: Array = topology.edges[index] if element == "edges" else np.array([index])
        return found

    def faces_at(self, element: Element, index: int) -> Array:
        """The faces that meet at a vertex or an edge."""
        corners = self.topology.corner_edges if element == "edges" else self.topology.corner_vertices
        return np.searchsorted(self.topology.face_starts, np.flatnonzero(corners == index), side="right") - 1

    def checked(self, element: Element, indices: list[int] | None) -> list[int]:
        """The indices, or else all."""
        count = len(self._mesh.polygons if element == "faces" else getattr(self._mesh, element))
        if wrong := [index for index in indices or () if not 0 <= index < count]:
            raise AxiomError(f"The mesh has {count:,} {element}, counted from 0, so there is no index {wrong[0]}.")
        return list(range(count)) if indices is None else indices

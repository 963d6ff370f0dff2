"""What makes a mesh invalid, found from its index arrays alone. Blender trusts those, and crashes on a wrong one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from .arrays import Array, integers, read_all

_FROM_ZERO = "Indices count from 0."
_MAKE_EDGES = "After setting the faces, call mesh.update(calc_edges=True)."


class Validity(IntEnum):
    """Each level includes those before it."""

    UNKNOWN = 0
    # Each face's range of corners lies within the mesh's corners.
    FACE_STARTS = 1
    # Each vertex index exists.
    VERTICES = 2
    # Each edge index exists, and each face can be cut into triangles.
    READABLE = 3
    VALID = 4


@dataclass(frozen=True)
class MeshFault:
    kind: str
    # The indices of the faces, corners or edges that have this fault, and a function that describes one of them.
    elements: Array
    describe: Callable[[int], str]


def is_readable(mesh: Any) -> bool:
    return not any(mesh_faults(mesh, Validity.READABLE))


def mesh_faults(mesh: Any, level: Validity) -> Iterator[MeshFault]:
    """The faults that keep the mesh from reaching `level`. None in Edit Mode, where Blender does not use the arrays."""
    if not mesh.is_editmode and (mesh.edges or mesh.loops or mesh.polygons):
        for kind, is_wrong, describe in _tests(mesh, level):
            if is_wrong.any():
                yield MeshFault(kind, np.flatnonzero(is_wrong), describe)


def _tests(mesh: Any, level: Validity) -> Iterator[tuple[str, Array, Callable[[int], str]]]:
    vertex_count, corner_count = len(mesh.vertices), len(mesh.loops)
    starts = read_all(mesh.polygons, "loop_start", "i4").ravel().astype("i8")
    ends = np.append(starts, corner_count)[1:]
    misplaced = (starts < 0) | (starts > ends)
    yield (
        "loop starts",
        misplaced,
        lambda face: (
            f"face {face} has loop_start {starts[face]} and ends at loop {ends[face]}, of {corner_count} loops. "
            "Each face must start where the one before it ends."
        ),
    )
    if level == Validity.FACE_STARTS or misplaced.any():
        return

    def face_of(corner: int) -> int:
        return int(np.searchsorted(ends, corner, side="right"))

    corners, edges = integers(mesh, ".corner_vert").ravel(), integers(mesh, ".edge_verts", 2)
    has_vertices = f"but the mesh has {vertex_count} vertices. {_FROM_ZERO}"
    yield (
        "face vertices",
        _outside(corners, vertex_count),
        lambda corner: f"face {face_of(corner)} uses vertex {corners[corner]}, {has_vertices}",
    )
    yield (
        "edge vertices",
        _outside(edges.ravel(), vertex_count),
        lambda end: f"edge {end // 2} uses vertex {edges.flat[end]}, {has_vertices}",
    )
    if level == Validity.VERTICES:
        return

    first = starts[0] if len(starts) else corner_count
    yield (
        "stray loops",
        np.array([first != 0]),
        lambda _: f"its first {first} loops belong to no face. Face 0 must have loop_start 0.",
    )
    sizes = ends - starts
    yield "face sizes", sizes < 3, lambda face: f"face {face} has {sizes[face]} corners, and a face needs at least 3."
    sides = integers(mesh, ".corner_edge").ravel()
    lacks_edge = _outside(sides, len(edges))
    yield (
        "face edges",
        lacks_edge,
        lambda corner: (
            f"face {face_of(corner)} uses edge {sides[corner]}, but the mesh has {len(edges)} edges. {_MAKE_EDGES}"
        ),
    )
    if level == Validity.READABLE or first or lacks_edge.any() or not sizes.all():
        return

    # Sorting by face and then by vertex leaves each face's corners in its own range, with repeats side by side.
    keys = np.sort((np.repeat(np.arange(len(sizes)), sizes) << 32) + corners.view("u4"), kind="stable")
    yield (
        "repeated vertices",
        keys[1:] == keys[:-1],
        lambda corner: f"face {face_of(corner)} uses vertex {keys[corner] & 0xFFFFFFFF} more than once.",
    )
    yield (
        "looped edges",
        edges[:, 0] == edges[:, 1],
        lambda edge: f"edge {edge} joins vertex {edges[edge, 0]} to itself.",
    )
    following = np.roll(corners, -1)
    following[ends - 1] = corners[starts]
    one, other = edges.take(sides, axis=0).T
    yield (
        "wrong edges",
        ((one != corners) | (other != following)) & ((other != corners) | (one != following)),
        lambda corner: (
            f"face {face_of(corner)} goes from vertex {corners[corner]} to {following[corner]} along edge "
            f"{sides[corner]}, which joins {one[corner]} and {other[corner]}. {_MAKE_EDGES}"
        ),
    )


def _outside(indices: Array, count: int) -> Array:
    outside: Array = indices.view("u4") >= count  # A negative index becomes a huge one.
    return outside

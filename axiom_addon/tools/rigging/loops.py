"""Finding the joints where a mesh has no vertices to bend with, and cutting edge loops there."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import bmesh
import numpy as np
from mathutils import Vector

from ...inspection.arrays import Array
from ...inspection.meshes import positions
from ...inspection.space import world_matrix
from ...inspection.topology import Topology
from ..common.editing import edited_mesh
from .skeleton import inverse, transformed
from .skin import Skeleton

# A joint is stiff if an edge extends past it, on both sides, by this fraction of the shorter bone.
_STIFF_REACH = 0.25
_LOOPS_PER_BONE = 6
_LOOPS_IN_ALL = 200


def stiff_joints(item: Any, skeleton: Skeleton) -> list[tuple[int, int]]:
    """Returns the joints that lack edge loops, as (parent, child) indices into the skeleton."""
    ends = _edge_ends(item)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    indices = {name: index for index, name in enumerate(skeleton.names)}
    found = []
    for child, bone in enumerate(skeleton.bones):
        if not bone.parent or (parent := indices.get(bone.parent.name)) is None:
            continue
        joint, reach = skeleton.heads[child], _STIFF_REACH * skeleton.lengths[[parent, child]].min()
        normal = skeleton.directions[[parent, child]].mean(axis=0)
        if np.linalg.norm(skeleton.tails[parent] - joint) < reach and np.linalg.norm(normal) > 0.8:
            crossing = _crossing(ends[lengths > 2 * reach], joint, normal, reach, skeleton, [parent, child])
            if len(crossing):
                found.append((parent, child))
    return found


def _edge_ends(item: Any) -> Array:
    """Returns both ends of each edge, in world space."""
    found: Array = transformed(positions(item.data), world_matrix(item))[Topology(item.data).edges]
    return found


def _crossing(ends: Array, point: Array, normal: Array, reach: float, skeleton: Skeleton, bones: list[int]) -> Array:
    """Returns the indices of the edges that extend `reach` past a plane on both sides, and are near these bones."""
    heights = (ends - point) @ normal
    rows = np.flatnonzero((heights.min(axis=1) < -reach) & (heights.max(axis=1) > reach))
    fraction = heights[rows, :1] / (heights[rows, :1] - heights[rows, 1:])
    distances = skeleton.distances(ends[rows, 0] + fraction * (ends[rows, 1] - ends[rows, 0]))
    # The factor allows for a wide part, whose corners can be nearer to a limb's bone than to its own.
    found: Array = rows[distances[:, bones].min(axis=1) <= 1.5 * distances.min(axis=1)]
    return found


def cut_loops(item: Any, skeleton: Skeleton, joints: Iterable[tuple[int, int]]) -> int:
    """Cuts loops along the bones on both sides of the joints, keeping the shape. Returns how many were cut."""
    bones = sorted({bone for joint in joints for bone in joint})
    steps = max(2, min(_LOOPS_PER_BONE, _LOOPS_IN_ALL // len(bones)))
    matrix, count = world_matrix(item), 0
    shortest = skeleton.lengths[bones].min() / steps / 2
    with edited_mesh(item) as bm:
        # Reading coordinates from a bmesh is slow, so only those of the edges that a cut has changed are read again.
        edges, ends = bm.edges[:], _edge_ends(item)
        for bone in bones:
            spacing, normal = skeleton.lengths[bone] / steps, skeleton.directions[bone]
            for step in range(steps + 1):
                point = skeleton.heads[bone] + normal * spacing * step
                if seeds := [edges[row] for row in _crossing(ends, point, normal, spacing / 3, skeleton, [bone])]:
                    changed = _cut(bm, seeds, matrix, point, normal, spacing / 20)
                    is_kept = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) > shortest
                    is_kept &= [edge not in changed for edge in edges]
                    fresh = np.reshape([vertex.co[:] for edge in changed for vertex in edge.verts], (-1, 2, 3))
                    edges = [*compress(edges, is_kept), *changed]
                    ends = np.concatenate([ends[is_kept], transformed(fresh, matrix)])
                    count += 1
    return count


def _cut(bm: Any, seeds: list[Any], matrix: Any, point: Array, normal: Array, tolerance: float) -> dict[Any, None]:
    """Cuts only the rings that these edges are in, since the plane also passes through other limbs.

    Returns the edges that are new or shorter.
    """
    origin = inverse(matrix) @ Vector(point.tolist())
    direction = matrix.to_3x3().transposed() @ Vector(normal.tolist())

    def is_crossed(edge: Any) -> bool:
        first, second = ((vertex.co - origin).dot(direction) for vertex in edge.verts)
        return bool(first * second < 0)

    pending, ring = list(seeds), dict.fromkeys(seeds)
    for edge in pending:
        for other in (other for face in edge.link_faces for other in face.edges):
            if other not in ring and is_crossed(other):
                ring[other] = None
                pending.append(other)
    faces = dict.fromkeys(face for edge in ring for face in edge.link_faces)
    edges = ring | dict.fromkeys(edge for face in faces for edge in face.edges)
    vertices = dict.fromkeys(vertex for edge in edges for vertex in edge.verts)
    cut = bmesh.ops.bisect_plane(
        bm,
        geom=[*vertices, *edges, *faces],
        plane_co=origin,
        plane_no=direction.normalized(),
        dist=tolerance / direction.length,
    )
    on_plane = (part for part in cut["geom_cut"] if isinstance(part, bmesh.types.BMVert))
    return dict.fromkeys(edge for vertex in on_plane for edge in vertex.link_edges)

"""Finding the joints where a mesh has no vertices to bend with, and cutting edge loops there."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

import bmesh
import numpy as np
from mathutils import Vector

from ...inspection.layout import Array
from ...inspection.solid import positions
from ...inspection.space import world_matrix
from ...inspection.topology import Topology
from ..common.editing import edited_mesh
from .skeleton import inverse, transformed
from .skin import Skeleton

# A joint is stiff if an edge runs past it by this part of a bone on both sides.
_STIFF_REACH = 0.25
_LOOPS_PER_BONE = 6
_LOOPS_IN_ALL = 200


def stiff_joints(item: Any, skeleton: Skeleton) -> list[tuple[int, int]]:
    """Each is a parent and its child, by their places in the skeleton."""
    ends = _ends(item)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    places = {name: index for index, name in enumerate(skeleton.names)}
    found = []
    for child, bone in enumerate(skeleton.bones):
        if (parent := places.get(bone.parent and bone.parent.name)) is None:
            continue
        joint, reach = skeleton.heads[child], _STIFF_REACH * skeleton.lengths[[parent, child]].min()
        normal = skeleton.directions[[parent, child]].mean(axis=0)
        if np.linalg.norm(skeleton.tails[parent] - joint) < reach and np.linalg.norm(normal) > 0.8:
            crossing = _crossing(ends[lengths > 2 * reach], joint, normal, reach, skeleton, [parent, child])
            found += [(parent, child)] * bool(len(crossing))
    return found


def _ends(item: Any) -> Array:
    """Of each edge, in the world."""
    found: Array = transformed(positions(item.data), world_matrix(item))[Topology(item.data).edges]
    return found


def _crossing(ends: Array, point: Array, normal: Array, reach: float, skeleton: Skeleton, bones: list[int]) -> Array:
    """The edges that run `reach` past a plane on both sides, where these bones are the nearest."""
    heights = (ends - point) @ normal
    rows = np.flatnonzero((heights.min(axis=1) < -reach) & (heights.max(axis=1) > reach))
    share = heights[rows, :1] / (heights[rows, :1] - heights[rows, 1:])
    distances = skeleton.distances(ends[rows, 0] + share * (ends[rows, 1] - ends[rows, 0]))
    # Wide parts have their corners nearer to a limb than to their own bone.
    found: Array = rows[distances[:, bones].min(axis=1) <= 1.5 * distances.min(axis=1)]
    return found


def cut_loops(item: Any, skeleton: Skeleton, joints: Iterable[tuple[int, int]]) -> int:
    """Along the bones on both sides of these joints. The surface keeps its shape. Returns how many were cut."""
    bones = sorted({bone for joint in joints for bone in joint})
    steps = max(2, min(_LOOPS_PER_BONE, _LOOPS_IN_ALL // len(bones)))
    matrix, count = world_matrix(item), 0
    shortest = skeleton.lengths[bones].min() / steps / 2
    with edited_mesh(item) as shape:
        # Reading coordinates from a bmesh is slow, so only those of the edges that a cut has changed are read again.
        edges, ends = shape.edges[:], _ends(item)
        for bone in bones:
            spacing, normal = skeleton.lengths[bone] / steps, skeleton.directions[bone]
            for step in range(steps + 1):
                point = skeleton.heads[bone] + normal * spacing * step
                if seeds := [edges[row] for row in _crossing(ends, point, normal, spacing / 3, skeleton, [bone])]:
                    changed = _cut(shape, seeds, matrix, point, normal, spacing / 20)
                    is_kept = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) > shortest
                    is_kept &= [edge not in changed for edge in edges]
                    fresh = np.reshape([vertex.co[:] for edge in changed for vertex in edge.verts], (-1, 2, 3))
                    edges = [*compress(edges, is_kept), *changed]
                    ends = np.concatenate([ends[is_kept], transformed(fresh, matrix)])
                    count += 1
    return count


def _cut(shape: Any, seeds: list[Any], matrix: Any, point: Array, normal: Array, slack: float) -> dict[Any, None]:
    """Cuts only the rings that these edges are in, since the plane also passes through other limbs.

    Returns the edges that are new or shorter.
    """
    origin = inverse(matrix) @ Vector(point.tolist())
    direction = matrix.to_3x3().transposed() @ Vector(normal.tolist())

    def is_crossed(edge: Any) -> bool:
        first, second = ((vertex.co - origin).dot(direction) for vertex in edge.verts)
        return bool(first * second < 0)

    ring = dict.fromkeys(pending := list(seeds))
    for edge in pending:
        for other in (other for face in edge.link_faces for other in face.edges):
            if other not in ring and is_crossed(other):
                ring[other] = None
                pending.append(other)
    faces = dict.fromkeys(face for edge in ring for face in edge.link_faces)
    edges = ring | dict.fromkeys(edge for face in faces for edge in face.edges)
    vertices = dict.fromkeys(vertex for edge in edges for vertex in edge.verts)
    cut = bmesh.ops.bisect_plane(
        shape,
        geom=[*vertices, *edges, *faces],
        plane_co=origin,
        plane_no=direction.normalized(),
        dist=slack / direction.length,
    )
    on_plane = (part for part in cut["geom_cut"] if isinstance(part, bmesh.types.BMVert))
    return dict.fromkeys(edge for vertex in on_plane for edge in vertex.link_edges)

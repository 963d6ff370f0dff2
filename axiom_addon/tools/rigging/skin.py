"""Computing skin weights: how much each bone moves each vertex. Points are in world space and scene units."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...inspection.arrays import Array
from ...inspection.space import world_matrix
from ..common.editing import operating_on
from .skeleton import transformed

# For each vertex, its weights by the bone's index in the skeleton.
Weights = list[dict[int, float]]
# Game engines and glTF allow four bones per vertex.
_MAX_INFLUENCES = 4
_LEAST_WEIGHT = 0.01
_FALLOFF = 6
_PAIRS_AT_ONCE = 500_000
# Bone heat has fixed tolerances, and fails on a mesh much smaller than this.
_HEAT_SIZE = 20.0
_WELD_STEPS = 1e5


class Skeleton:
    """Bones at rest, as line segments."""

    def __init__(self, rig: Any, names: Sequence[str]) -> None:
        self.rig, self.names, self.matrix = rig, list(names), world_matrix(rig)
        self.bones = [rig.data.bones[name] for name in names]
        self.heads = transformed(np.array([bone.head_local for bone in self.bones]), self.matrix)
        self.tails = transformed(np.array([bone.tail_local for bone in self.bones]), self.matrix)
        self.lengths = np.linalg.norm(self.tails - self.heads, axis=1)
        self.directions = (self.tails - self.heads) / self.lengths[:, None]

    def distances(self, points: Array) -> Array:
        """Returns the distance from each point (rows) to each bone (columns)."""
        offsets = points[:, None] - self.heads
        along = np.einsum("pbi,bi->pb", offsets, self.directions).clip(0, self.lengths)
        found: Array = np.linalg.norm(offsets - along[..., None] * self.directions, axis=2)
        return found

    def batches(self, points: Array) -> list[Array]:
        step = _PAIRS_AT_ONCE // len(self.names) + 1
        return [points[start : start + step] for start in range(0, len(points), step)]


def _limited_and_normalised(weights: dict[int, float]) -> dict[int, float]:
    """Keeps the few strongest weights, and scales them to add up to 1."""
    strongest = sorted(weights.items(), key=lambda entry: -entry[1])[:_MAX_INFLUENCES]
    kept = {bone: weight for bone, weight in strongest if weight > _LEAST_WEIGHT * strongest[0][1]}
    total = sum(kept.values())
    return {bone: weight / total for bone, weight in kept.items()}


def by_distance(points: Array, skeleton: Skeleton) -> Weights:
    found: Weights = []
    for batch in skeleton.batches(points):
        distances = skeleton.distances(batch) + 1e-6 * skeleton.lengths.min()
        nearest = np.argsort(distances, axis=1)[:, :_MAX_INFLUENCES]
        gaps = np.take_along_axis(distances, nearest, axis=1)
        shares = (gaps[:, :1] / gaps) ** _FALLOFF
        found += [
            _limited_and_normalised(dict(zip(*row, strict=True)))
            for row in zip(nearest.tolist(), shares.tolist(), strict=True)
        ]
    return found


def by_part(points: Array, islands: Array, skeleton: Skeleton) -> Weights:
    """Gives each loose part wholly to the bone nearest to its centre."""
    _, parts = np.unique(islands, return_inverse=True)
    low, high = np.full((parts.max() + 1, 3), np.inf), np.full((parts.max() + 1, 3), -np.inf)
    np.minimum.at(low, parts, points)
    np.maximum.at(high, parts, points)
    owners = np.concatenate([skeleton.distances(batch).argmin(axis=1) for batch in skeleton.batches((low + high) / 2)])
    return [{bone: 1.0} for bone in owners[parts].tolist()]


def by_heat(points: Array, faces: Array, skeleton: Skeleton) -> Weights:
    """Returns Blender's automatic (bone heat) weights, with an empty entry wherever it finds no solution.

    They are solved on temporary copies, at a size that suits the solver and with doubled vertices welded.
    """
    low, size = points.min(axis=0), float(np.ptp(points, axis=0).max())
    if not (size and len(faces)):
        return [{} for _ in points]
    scaled = (points - low) / size
    _, firsts, welded = np.unique(np.round(scaled * _WELD_STEPS), axis=0, return_index=True, return_inverse=True)
    welded = welded.ravel()
    faces = welded[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    faces = faces[np.unique(np.sort(faces, axis=1), axis=0, return_index=True)[1]]
    # A negative scale turns the mesh inside out.
    if np.linalg.det(scaled[firsts][faces] - scaled.mean(axis=0)).sum() < 0:
        faces = faces[:, ::-1]
    to_solver = Matrix.Scale(_HEAT_SIZE / size, 4) @ Matrix.Translation((-low).tolist()) @ skeleton.matrix
    solved = _solve_heat(scaled[firsts] * _HEAT_SIZE, faces, skeleton, to_solver)
    return [solved[index] for index in welded.tolist()]


def _solve_heat(points: Array, faces: Array, skeleton: Skeleton, to_solver: Any) -> Weights:
    scene: Any = bpy.context.scene
    mesh: Any = bpy.data.meshes.new("Skin")
    armature = skeleton.rig.data.copy()
    skin, rig = bpy.data.objects.new("Skin", mesh), bpy.data.objects.new("Skeleton", armature)
    try:
        mesh.from_pydata(points.tolist(), [], faces.tolist())
        armature.animation_data_clear()
        armature.transform(to_solver)
        columns = {name: column for column, name in enumerate(skeleton.names)}
        for bone in armature.bones:
            bone.use_deform = bone.name in columns
        for item in (skin, rig):
            scene.collection.objects.link(item)
        with operating_on([rig, skin]):
            bpy.ops.object.parent_set(type="ARMATURE_AUTO")
        bones = [columns[group.name] for group in skin.vertex_groups]
        return [
            _limited_and_normalised({bones[e.group]: e.weight for e in vertex.groups if e.weight > 0})
            for vertex in mesh.vertices
        ]
    finally:
        bpy.data.batch_remove([skin, rig, mesh, armature])

"""Random points on a surface, and random rotations, as arrays."""

import itertools
import math
from collections import defaultdict
from typing import Any

import numpy as np

from ....core.errors import AxiomError
from ...execution.call import current_call
from ...inspection.arrays import Array

_MAX_ROUNDS = 12
_LEAST_TRIES_IN_ROUND = 500
_MAX_MISSES_IN_A_ROW = 1_000
_NEIGHBOURS = list(itertools.product((0, -1, 1), repeat=3))


def sample(corners: Array, areas: Array, count: int, random: Any) -> tuple[Array, Array]:
    """Returns random points on the triangles, and each one's triangle. One falls in each equal share of the area."""
    totals = np.cumsum(areas)
    shares = random.permutation((np.arange(count) + random.random(count)) / count)
    faces = np.minimum(np.searchsorted(totals, shares * totals[-1], side="right"), len(areas) - 1)
    weights = random.random((count, 2))
    weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
    first, second, third = corners[faces].transpose(1, 0, 2)
    return first + weights[:, :1] * (second - first) + weights[:, 1:] * (third - first), faces


def sample_apart(corners: Array, areas: Array, count: int, random: Any, distance: float) -> tuple[Array, Array]:
    """Like `sample`, but rejects points that are within `distance` of an earlier one."""
    cells: dict[tuple[int, int, int], list[list[float]]] = defaultdict(list)
    kept: list[list[float]] = []
    kept_faces, misses = [], 0
    for _ in range(_MAX_ROUNDS):
        current_call().deadline.check()
        points, faces = sample(corners, areas, max(count, _LEAST_TRIES_IN_ROUND), random)
        for point, face in zip(points.tolist(), faces, strict=True):
            if (misses := misses + 1) > _MAX_MISSES_IN_A_ROW:
                raise _too_crowded(len(kept), count)
            x, y, z = (math.floor(part / distance) for part in point)
            near = (other for a, b, c in _NEIGHBOURS for other in cells.get((x + a, y + b, z + c), ()))
            if all(math.dist(point, other) >= distance for other in near):
                cells[x, y, z].append(point)
                kept.append(point)
                kept_faces.append(face)
                misses = 0
                if len(kept) == count:
                    return np.array(kept), np.array(kept_faces)
    raise _too_crowded(len(kept), count)


def _too_crowded(fitted: int, count: int) -> AxiomError:
    return AxiomError(f"Only about {fitted:,} of {count:,} fit that far apart. Lower count or min_distance.")


def random_rotations(normals: Array, randomness: str, random: Any) -> Array:
    """Quaternions that rotate at random, and then tilt +Z onto each normal."""
    count, zeros = len(normals), np.zeros(len(normals))
    if randomness == "ALL":
        return _unit(random.normal(size=(count, 4)))
    halves = random.random(count) * math.pi if randomness == "Z" else zeros
    tips = np.column_stack([1 + normals[:, 2], -normals[:, 1], normals[:, 0], zeros])
    tips[normals[:, 2] < -1 + 1e-9] = (0, 1, 0, 0)  # Straight down, where any axis will do.
    (w, x, y, _), cosine, sine = _unit(tips).T, np.cos(halves), np.sin(halves)
    return np.column_stack([w * cosine, x * cosine + y * sine, y * cosine - x * sine, w * sine])


def _unit(rows: Array) -> Array:
    scaled: Array = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return scaled

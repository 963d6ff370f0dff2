"""UVs that are projected from a simple shape. Seen from outside, the texture is upright and not mirrored."""

import math

import numpy as np

from ...inspection.arrays import Array
from .maps import MeshArrays

# For a view from +X, +Y and +Z, and then from the opposite sides: what points right, and what points up.
_RIGHT = np.array([(0, 1, 0), (-1, 0, 0), (1, 0, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0)])
_UP = np.array([(0, 0, 1), (0, 0, 1), (0, 1, 0)] * 2)
# A face that is within 30 degrees of square to a cylinder's axis is part of a cap.
_CAP_COSINE = math.cos(math.radians(30))


def _centred(surface: MeshArrays) -> tuple[Array, Array]:
    low, high = surface.corners.min(axis=0), surface.corners.max(axis=0)
    return surface.corners - (low + high) / 2, high - low


def _from_views(surface: MeshArrays, views: Array) -> Array:
    """Projects each corner along its view (an index into _RIGHT and _UP), in metres from the bounds' lower left."""
    corners, size = _centred(surface)
    return np.column_stack(
        [(corners * axes[views]).sum(axis=1) + np.abs(axes[views]) @ size / 2 for axes in (_RIGHT, _UP)]
    )


def cube(surface: MeshArrays, tile_size: float | None) -> Array:
    normals = surface.face_normals
    axes = np.abs(normals).argmax(axis=1)
    views = np.where(normals[np.arange(len(axes)), axes] < 0, axes + 3, axes)
    flat = _from_views(surface, views[surface.faces])
    return flat / (tile_size or float(_centred(surface)[1].max()))


def planar(surface: MeshArrays, axis: int | None, tile_size: float | None) -> Array:
    normals = surface.face_normals
    if axis is None:
        axis = 2 - int(np.abs(normals).sum(axis=0)[::-1].round(9).argmax())
    facing = normals[:, axis].sum() / (np.abs(normals[:, axis]).sum() or 1)
    # A closed shape faces both ways, and is seen from the right, the front or the top.
    is_from_behind = facing < 0 if abs(facing) > 0.01 else axis == 1
    flat = _from_views(surface, np.full(len(surface.faces), axis + 3 if is_from_behind else axis))
    return flat / (tile_size or float(flat.max()) or 1)


def _around(surface: MeshArrays, axis: int) -> tuple[Array, Array, Array]:
    """Returns each corner's angle about the axis as a fraction of a turn, its radius, and its height along the axis."""
    corners = np.roll(_centred(surface)[0], 2 - axis, axis=1)
    (x, y, heights), (middle_x, middle_y, _) = corners.T, surface.face_means(corners)[surface.faces].T
    radii, middles = np.hypot(x, y), np.arctan2(middle_x, -middle_y)
    # Measured from the face's middle, so that no face spans the whole texture at the seam or twists at a pole.
    offsets = (np.arctan2(x, -y) - middles + math.pi) % math.tau - math.pi
    offsets[radii <= 1e-5 * radii.max()] = 0
    return (middles + offsets) / math.tau + 0.5, radii, heights


def sphere(surface: MeshArrays, axis: int) -> Array:
    turns, radii, heights = _around(surface, axis)
    return np.column_stack([turns, np.arctan2(heights, radii) / math.pi + 0.5])


def cylinder(surface: MeshArrays, axis: int, tile_size: float | None) -> Array:
    turns, radii, heights = _around(surface, axis)
    normals = surface.face_normals
    areas = np.linalg.norm(normals, axis=1)
    is_cap = np.abs(normals[:, axis]) > _CAP_COSINE * areas
    weights = (areas * ~is_cap / surface.sizes)[surface.faces]
    girth = math.tau * float(np.average(radii, weights=weights) if weights.any() else radii.max())
    sides = np.column_stack([turns * girth, heights - heights.min()])
    caps = _from_views(surface, np.where(normals[:, axis] < 0, axis + 3, axis)[surface.faces])
    uvs: Array = np.where(is_cap[surface.faces, None], caps, sides) / (tile_size or girth)
    return uvs

"""What a picture is of, and where a camera has to stand to take it in."""

import itertools
from typing import Any

import bpy
import numpy as np
from mathutils import Quaternion, Vector

from .arrays import Array, box_around, corners_of
from .evaluated_geometry import GeometryReader, may_instance
from .layout import Layout
from .visibility import RenderSwitches

THREE_QUARTER = (1.0, -1.3, 0.8)
# The custom property of an object that only shapes the light, such as fog.
EFFECT = "axiom_effect"
_FLATNESS = 0.05


def subject_points(scene: Any) -> Array:
    """The corners of the boxes around all that renders, leaving out a floor that would dwarf the rest."""
    bpy.context.evaluated_depsgraph_get()
    layout, switches = Layout(is_exact=True), RenderSwitches()
    shown = layout.has_geometry & [
        not (switches.reason_against(item) or EFFECT in item) and item.visible_get() for item in layout.items()
    ]
    shown &= layout.sizes.any(axis=1)
    low, high = (corner[shown] for corner in layout.boxes)
    # A scatter is as wide and as flat as its ground, and yet is the subject.
    reader = GeometryReader("counts")
    items = itertools.compress(layout.items(), shown)
    is_scatter = np.array([may_instance(item) and reader.read(item).instances > 1 for item in items], "?")
    kept = ~_is_ground(low, high) | is_scatter
    return corners_of(low[kept], high[kept])


def _is_ground(low: Array, high: Array) -> Array:
    size = high - low
    is_flat = size[:, 2] < _FLATNESS * size[:, :2].min(axis=1)
    if is_flat.all():  # Flat things on a floor: only the widest can be the floor.
        is_flat &= size.max(axis=1) >= 0.99 * size.max(initial=0)
    if is_flat.all():
        return np.zeros(len(size), bool)
    bottom, top = low[~is_flat].min(axis=0), high[~is_flat].max(axis=0)
    # A table's top is wide and flat too, but it is above the rest and hardly wider.
    is_below = (high[:, 2] <= (bottom[2] + top[2]) / 2 + 1e-6) & (size.max(axis=1) >= 0.99 * size.max())
    found: Array = is_flat & (is_below | (size.max(axis=1) > 4 * (top - bottom).max()))
    return found


def box_corners(points: Array) -> Array:
    return corners_of(*box_around(points))


def looking_from(direction: Any) -> Any:
    """The rotation of a camera or a light that stands in this direction from what it points at."""
    towards = Vector(direction).normalized()
    if towards.xy.length < 1e-6:  # Straight down or up, X still runs to the right.
        return Quaternion() if towards.z > 0 else Quaternion((0, 1, 0, 0))
    return towards.to_track_quat("Z", "Y")


def fit(data: Any, scene: Any, points: Array, turn: Any, margin: float) -> tuple[Any, float]:
    """Where a camera with this rotation just sees all the points, and how far that is from their middle.

    `margin` is the picture's size over theirs. An orthographic camera gets the scale that it needs.
    """
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    seen = (points - middle) @ np.array(turn.to_matrix())
    radius = float(np.linalg.norm(seen, axis=1).max()) or 1.0
    # The frame holds the lens, the sensor's fit, the shift and the picture's aspect.
    frame = np.array(data.view_frame(scene=scene))
    edges = frame[:, :2] / (data.ortho_scale if data.type == "ORTHO" else -frame[:, 2:])
    centre, half = edges.mean(axis=0), np.ptp(edges, axis=0) / 2 / margin
    flat, depth = seen[:, :2], seen[:, 2:]
    if data.type == "ORTHO":
        data.ortho_scale = max((np.ptp(flat, axis=0) / 2 / half).max(), radius / 10)
        distance, side = 3 * radius, (flat.min(axis=0) + flat.max(axis=0)) / 2 - centre * data.ortho_scale
    else:
        # Each edge of the picture is a plane, which is pushed in until it touches a point.
        upper, lower = (flat + (centre + half) * depth).max(axis=0), (flat + (centre - half) * depth).min(axis=0)
        distance = max(((upper - lower) / 2 / half).max(), depth.max() + radius / 10)
        side = (upper + lower) / 2 - centre * distance
    return Vector(middle) + turn @ Vector((*side, distance)), float(distance)

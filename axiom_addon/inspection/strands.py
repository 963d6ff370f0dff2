"""The points along geometry that has no faces: hair, point clouds and Grease Pencil strokes."""

from typing import Any

import bpy
import numpy as np

from .arrays import Array, read_all
from .meshes import positions

_NONE = np.empty((0, 3))
_BEZIER = 2  # In the attribute "curve_type".
_ALONG = np.linspace(0, 1, 12, endpoint=False)[1:, None, None]
_AXES = np.vstack([np.eye(3), -np.eye(3)])
_DEFAULT_RADIUS = 0.01
_MAX_PARTICLE_HAIRS = 1_000


def curve_points(curves: Any) -> Array:
    """The control points, and points between those of Bézier curves, which bulge far beyond theirs."""
    points, attributes = positions(curves), curves.attributes
    if not all(name in attributes for name in ("handle_left", "handle_right", "curve_type")):
        return points
    starts = curves.curve_offset_data if isinstance(curves, bpy.types.Curves) else curves.curve_offsets
    offsets = read_all(starts, "value", "i4").ravel()
    is_bezier = np.repeat(read_all(attributes["curve_type"].data, "value", "i4").ravel() == _BEZIER, np.diff(offsets))
    following = np.arange(len(points)) + 1
    following[offsets[1:] - 1] = offsets[:-1]
    cyclic = attributes.get("cyclic")
    is_bezier[offsets[1:] - 1] &= read_all(cyclic.data, "value", "?").ravel() if cyclic else False
    left, right = (read_all(attributes[name].data, "vector", "f4", 3) for name in ("handle_left", "handle_right"))
    start, end, t = np.flatnonzero(is_bezier), following[is_bezier], _ALONG
    between = (1 - t) ** 2 * ((1 - t) * points[start] + 3 * t * right[start])
    between += t**2 * (3 * (1 - t) * left[end] + t * points[end])
    return np.concatenate([points, between.reshape(-1, 3)])


def point_cloud_points(cloud: Any) -> Array:
    """Six points on each of the cloud's spheres."""
    radius = cloud.attributes.get("radius")
    radii = read_all(radius.data, "value", "f4")[:, None] if radius else _DEFAULT_RADIUS
    points: Array = (positions(cloud)[:, None] + radii * _AXES).reshape(-1, 3)
    return points


def stroke_points(pencil: Any) -> Array:
    """The points of the drawings that show at the present frame. `pencil` must be evaluated data."""
    found = [_NONE]
    for layer in (layer for layer in pencil.layers if not layer.hide):
        if hasattr(layer, "active_frame"):  # Blender 4.2, which has moved the points by the layer's matrix.
            strokes = layer.active_frame.strokes if layer.active_frame else ()
            found += [read_all(stroke.points, "co", "f4", 3) for stroke in strokes]
        elif (frame := layer.current_frame()) and frame.drawing:
            matrix = np.array(layer.matrix_local)
            found.append(curve_points(frame.drawing) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def particle_hair_points(item: Any) -> Array:
    """The points of an evaluated object's guide hairs, or of an even sample of them."""
    found = [_NONE]
    for modifier in (entry for entry in item.modifiers if entry.type == "PARTICLE_SYSTEM" and entry.show_viewport):
        system = modifier.particle_system
        if system.settings.type == "HAIR" and system.settings.render_type == "PATH":
            hairs = system.particles
            rows = range(0, len(hairs), len(hairs) // _MAX_PARTICLE_HAIRS + 1)
            found += [read_all(hairs[row].hair_keys, "co", "f4", 3) for row in rows]
    return np.concatenate(found)

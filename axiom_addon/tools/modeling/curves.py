"""Curves: paths, tubes and extruded outlines."""

import itertools
from typing import Annotated, Any, Literal

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...inspection.space import metres_per_unit
from ..common.arguments import Color, Vector3
from ..common.editing import in_units
from .new_shapes import painted_and_measured, place_new, set_length

_MAX_POINTS = 2_000


@tool("changes")
def create_curve(
    points: Annotated[list[Vector3], "[x, y, z] in metres, measured from location"],
    name: str | None = None,
    type: Annotated[
        Literal["BEZIER", "POLY", "NURBS"], "smoothly through the points, straight between them, or smoothly near them"
    ] = "BEZIER",
    closed: bool = False,
    radius: Annotated[float, "metres; makes it a round tube"] = 0,
    end_radius: Annotated[float | None, "metres; tapers the tube towards its last point"] = None,
    depth: Annotated[float, "metres; fills a flat outline and makes it a slab this thick, centred on the points"] = 0,
    location: Vector3 = (0, 0, 0),
    color: Color | None = None,
) -> Json:
    """Add a curve or spline through points: a pipe, cable, rope, wire, handle or vine with `radius`, a cut-out shape
    such as a star with `depth`, or a path for something to follow. With neither, it does not show in renders."""
    closed |= depth > 0 or (len(points) > 3 and points[0] == points[-1])
    positions = [in_units(point) for point, _ in itertools.groupby(points)]
    if closed and len(positions) > 1 and positions[0] == positions[-1]:
        positions.pop()
    fewest = 3 if closed else 2
    if not fewest <= len(positions) <= _MAX_POINTS:
        raise AxiomError(f"create_curve needs 2 to {_MAX_POINTS:,} different points, and at least 3 if it is closed.")
    if min(radius, depth, end_radius or 0) < 0:
        raise AxiomError("radius, end_radius and depth cannot be negative.")
    if radius and depth:
        raise AxiomError("Give radius for a tube or depth for a slab, not both.")
    if end_radius is not None and (closed or not radius):
        raise AxiomError("end_radius needs a radius, and a curve that is not closed.")
    name = (name or "").strip() or "Curve"
    curve: Any = bpy.data.curves.new(name, "CURVE")
    curve.dimensions = "2D" if depth else "3D"
    item = place_new(curve, name, location)
    if depth:
        plane = _plane_of(positions)
        item.matrix_basis = Matrix.Translation(item.location) @ plane
        positions = [(plane.inverted() @ position).xy.to_3d() for position in positions]
        curve.fill_mode = "BOTH"
        set_length(curve, "extrude", depth / 2, "depth")
    elif radius:
        curve.use_fill_caps, curve.bevel_resolution = True, 6
        set_length(curve, "bevel_depth", radius, "radius")
    else:
        note("It has no radius or depth, so it is a path that does not show in renders.")
    spline = _add_spline(curve, type, positions, closed, 1 if end_radius is None else end_radius / radius)
    spline.use_smooth = not (depth and type == "POLY")
    return painted_and_measured(item, color) | {"length": round(spline.calc_length() * metres_per_unit(), 5)}


def _plane_of(positions: list[Any]) -> Any:
    """Returns the matrix of the points' plane. Blender fills only curves that lie in their object's XY plane."""
    centre = np.mean(positions, axis=0)
    _, spread, axes = np.linalg.svd(np.array(positions) - centre, full_matrices=False)
    if spread[1] <= 1e-6 * spread[0] or spread[2] > 1e-3 * spread[0]:
        raise AxiomError("depth needs an outline whose points lie in one plane, and not on one line.")
    normal = Vector(axes[2] * np.sign(axes[2][np.abs(axes[2]).argmax()]))
    plane = Vector((0, 0, 1)).rotation_difference(normal).to_matrix().to_4x4()
    plane.translation = normal * normal.dot(Vector(centre))
    return plane


def _add_spline(curve: Any, kind: str, positions: list[Any], closed: bool, taper: float) -> Any:
    spline = curve.splines.new(kind)
    spline.use_cyclic_u = closed
    knots = spline.bezier_points if kind == "BEZIER" else spline.points
    knots.add(len(positions) - 1)
    knots.foreach_set(
        "co", [part for position in positions for part in (position if kind == "BEZIER" else (*position, 1))]
    )
    distances = np.cumsum([0, *np.linalg.norm(np.diff(positions, axis=0), axis=1)])
    knots.foreach_set("radius", (1 + (taper - 1) * distances / (distances[-1] or 1)).tolist())
    if kind == "BEZIER":
        # Setting one point's handle type recalculates them all, so the rest are set in one go.
        automatic = knots[0].bl_rna.properties["handle_left_type"].enum_items["AUTO"].value
        for side in ("handle_left_type", "handle_right_type"):
            knots.foreach_set(side, [automatic] * len(knots))
        knots[0].handle_left_type = "AUTO"
    elif kind == "NURBS":
        spline.order_u, spline.use_endpoint_u = min(4, len(positions)), not closed
    return spline

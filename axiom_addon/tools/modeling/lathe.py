"""Shapes made by revolving a profile about an axis."""

import itertools
import math
from typing import Annotated, Any, Literal

import bmesh
import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.topology import Topology
from ..common.arguments import Color, Vector3
from ..common.editing import edited_mesh, in_units
from ..common.mesh_editing import CREASE_ANGLE, delete_loose, refuse_if_too_dense
from .new_shapes import painted_and_measured, place_new

Point = tuple[float, float]
_OPS: Any = bmesh.ops
_MAX_POINTS = 2_000
_CURVED_POINTS = 64


@tool("changes")
def create_screw_profile(
    profile: Annotated[list[Point], "the outline in order, as [radius, height] pairs in metres"],
    name: str | None = None,
    location: Annotated[Vector3, "of radius 0 and height 0, in metres"] = (0, 0, 0),
    rotation: Annotated[Vector3, "degrees"] = (0, 0, 0),
    curved: Annotated[bool, "flow smoothly through the points, not straight between them"] = False,
    caps: Annotated[
        Literal["BOTTOM", "BOTH", "NONE"] | None, "which ends to close at the axis; default BOTTOM, as for a vase"
    ] = None,
    segments: Annotated[int, "in a full turn", Between(3, 512)] = 64,
    angle: Annotated[float, "degrees to turn through", Between(1, 360)] = 360,
    pitch: Annotated[float, "metres of rise in each turn, for a thread or spring; negative is left-handed"] = 0,
    turns: Annotated[float, "with pitch", Between(0.1, 1000)] = 1,
    color: Color | None = None,
) -> Json:
    """Lathe: spin or revolve an outline about the Z axis into a vase, bottle, bowl, cup, wine glass, chess piece or
    turned leg. An outline that ends away from the axis leaves an open skin, which add_wall_thickness makes solid;
    one that returns to its first point makes a ring. With `pitch`, the outline of one tooth makes a threaded screw
    or bolt, and a ring makes a coil spring."""
    points, is_ring = _checked_profile(profile)
    if not pitch and turns != 1:
        raise AxiomError("turns needs a pitch, the rise in each turn.")
    if pitch and angle != 360:
        raise AxiomError("With a pitch, give turns instead of angle.")
    if caps and (pitch or is_ring):
        note("caps was not used, since a ring, thread or spring is always closed.")
    if curved:
        points = _smoothed(points, is_ring)
    if not (pitch or is_ring):
        points = _capped(points, caps or "BOTTOM")
    points = _outward(points, is_ring)
    built_turns = turns + 3 if pitch else turns  # A thread is wound past both ends, and then cut off.
    refuse_if_too_dense(len(points) * segments * built_turns, "These points, segments and turns")
    name = (name or "").strip() or "Lathe"
    item = place_new(bpy.data.meshes.new(name), name, location, rotation)
    # The mesh is built at a size of about 1, since bmesh's tolerances are absolute.
    size = 2.0 ** round(math.log2(np.ptp([*points, (0, points[0][1])], axis=0).max()))
    points = [(radius / size, height / size) for radius, height in points]
    with edited_mesh(item) as bm:
        bm.loops.layers.uv.new("UVMap")
        if pitch and not is_ring:
            _thread(bm, points, segments, abs(pitch) / size, turns)
        else:
            _revolve(bm, points, is_ring, segments, abs(pitch) / size, turns * angle / 360)
        if pitch < 0:
            _OPS.scale(bm, vec=(1, -1, 1), verts=bm.verts)
            _OPS.reverse_faces(bm, faces=bm.faces)
        _shade(bm, segments)
        _OPS.scale(bm, vec=(in_units(size),) * 3, verts=bm.verts)
    if not (is_closed := Topology(item.data).is_closed):
        note("It is an open skin with no thickness. add_wall_thickness gives it walls.")
    return painted_and_measured(item, color) | {"watertight": is_closed}


def _checked_profile(profile: list[Point]) -> tuple[list[Point], bool]:
    """Returns the profile's distinct points, and whether they form a closed ring."""
    if any(radius < -1e-9 for radius, _ in profile):
        raise AxiomError("A radius in profile is negative. Give one side of the outline, as [radius, height] pairs.")
    widest = max((radius for radius, _ in profile), default=0)
    # A profile computed from sines misses the axis, and its own start, by a rounding error.
    snapped = [(round(radius, 9) if radius > 1e-6 * widest else 0.0, round(height, 9)) for radius, height in profile]
    points = [point for point, _ in itertools.groupby(snapped)]
    if not 2 <= len(points) <= _MAX_POINTS or not any(radius for radius, _ in points):
        raise AxiomError(f"profile needs 2 to {_MAX_POINTS:,} different points, some with a radius greater than 0.")
    if points[0] != points[-1]:
        return points, False
    if len(points) < 4:
        raise AxiomError("A profile that returns to its first point needs at least 3 different points.")
    return points[:-1], True


def _smoothed(points: list[Point], is_ring: bool) -> list[Point]:
    """Samples a cubic through the points. It never overshoots them, so the height and width stay as given."""
    knots = np.array([points[-1], *points, *points[:2]] if is_ring else points)
    spans = np.linalg.norm(np.diff(knots, axis=0), axis=1, keepdims=True)
    chords = np.diff(knots, axis=0) / spans
    before, after = chords[:-1], chords[1:]
    inner = np.divide(2 * before * after, before + after, out=np.zeros_like(before), where=before * after > 0)
    slopes = np.vstack([chords[:1], inner, chords[-1:]])
    if len(inner):  # The end slopes continue the curvature of their neighbours.
        slopes[0], slopes[-1] = 1.5 * chords[0] - inner[0] / 2, 1.5 * chords[-1] - inner[-1] / 2
    samples = []
    padding = 1 if is_ring else 0  # A ring's first and last spans only supply slopes.
    for index in range(padding, len(spans) - padding):
        start, chord, span = knots[index], chords[index], spans[index]
        leaving, arriving = slopes[index] - chord, slopes[index + 1] - chord
        is_straight = not (leaving.any() or arriving.any())
        steps = 1 if is_straight else math.ceil(_CURVED_POINTS * span[0] / spans.sum())
        t = np.arange(steps)[:, None] / steps
        samples += (start + span * t * (chord + (1 - t) * ((1 - t) * leaving - t * arriving))).tolist()
    return [(max(radius, 0), height) for radius, height in samples] + ([] if is_ring else points[-1:])


def _capped(points: list[Point], caps: str) -> list[Point]:
    if points[0][1] > points[-1][1]:
        points = points[::-1]
    is_flat = len({height for _, height in points}) == 1
    bottom = [(0.0, points[0][1])] if caps != "NONE" and points[0][0] and not is_flat else []
    top = [(0.0, points[-1][1])] if caps == "BOTH" and points[-1][0] and not is_flat else []
    return bottom + points + top


def _outward(points: list[Point], is_ring: bool) -> list[Point]:
    """Orders the points so that the revolved faces point outwards, or upwards for a flat disc."""
    pairs = itertools.pairwise([*points, points[0]] if is_ring else points)
    volume = sum((r1 * r1 + r1 * r2 + r2 * r2) * (z2 - z1) for (r1, z1), (r2, z2) in pairs)
    return points if (volume or points[0][0] - points[-1][0]) > 0 else points[::-1]


def _column(bm: Any, points: list[Point], turn: float, pitch: float) -> list[Any]:
    x, y = math.cos(math.tau * turn), math.sin(math.tau * turn)
    return [bm.verts.new((radius * x, radius * y, height + pitch * turn)) for radius, height in points]


def _bridge_columns(bm: Any, columns: list[list[Any]], points: list[Point], turn_per_step: float) -> None:
    """Makes the faces between neighbouring columns, each of which has a vertex for each of `points`."""
    uv_map = bm.loops.layers.uv.active
    along = [0, *itertools.accumulate(itertools.starmap(math.dist, itertools.pairwise(points)))]
    for step, row in itertools.product(range(len(columns) - 1), range(len(points) - 1)):
        places = ((step, row), (step + 1, row), (step + 1, row + 1), (step, row + 1))
        corners = {columns[u][v]: (u * turn_per_step, along[v] / along[-1]) for u, v in places}
        if len(corners) > 2:
            if bm.faces.get(list(corners)):
                raise AxiomError("The profile runs back over itself. Give its points in order along the outline.")
            for loop in bm.faces.new(list(corners)).loops:
                loop[uv_map].uv = corners[loop.vert]


def _revolve(bm: Any, points: list[Point], is_ring: bool, segments: int, pitch: float, turns: float) -> None:
    steps, is_whole = max(2, math.ceil(segments * turns)), turns == 1 and not pitch
    count = steps if is_whole else steps + 1
    columns = [_column(bm, points, turns * step / steps, pitch) for step in range(count)]
    for row, (radius, _) in enumerate(points):
        if not radius and not pitch:  # All columns share a vertex that is on the axis.
            for column in columns[1:]:
                column[row] = columns[0][row]
    if not is_whole and len(points) > 2 and (is_ring or not (points[0][0] or points[-1][0])):
        bm.faces.new(columns[0])
        bm.faces.new(columns[-1][::-1])
    if is_whole:
        columns.append(columns[0])
    if is_ring:
        columns, points = [[*column, column[0]] for column in columns], [*points, points[0]]
    _bridge_columns(bm, columns, points, turns / steps)
    _OPS.delete(bm, geom=[vertex for vertex in bm.verts if not vertex.link_faces], context="VERTS")


def _thread(bm: Any, points: list[Point], segments: int, pitch: float, turns: float) -> None:
    """Winds the tooth so that each turn joins the next, and cuts the rod off square at both ends."""
    (first_radius, bottom), (last_radius, top) = points[0], points[-1]
    is_rising = all(lower[1] <= upper[1] for lower, upper in itertools.pairwise(points))
    if not is_rising or top - bottom > pitch * 1.0001 or not all(radius for radius, _ in points):
        raise AxiomError(
            "A thread's profile is one tooth: rising points with radii over 0, no taller than the pitch, such as "
            "[[0.004, 0], [0.005, 0.00075], [0.004, 0.0015]] for a pitch of 0.0015."
        )
    if math.dist((last_radius, top), (first_radius, bottom + pitch)) < 1e-4 * pitch:
        points = points[:-1]
    steps = math.ceil((turns + 2) * segments) + 2
    columns = [_column(bm, points, (step - 1) / segments - 1, pitch) for step in range(steps + segments)]
    joined = [columns[step] + columns[step + segments][:1] for step in range(steps)]
    _bridge_columns(bm, joined, [*points, (first_radius, bottom + pitch)], 1 / segments)
    for level, sign in ((bottom, -1), (bottom + turns * pitch, 1)):
        everything = [*bm.verts, *bm.edges, *bm.faces]
        plane = {"plane_co": (0, 0, level), "plane_no": (0, 0, sign), "dist": 1e-4 * pitch}
        _OPS.bisect_plane(bm, geom=everything, clear_outer=True, **plane)
    delete_loose(bm)
    _OPS.holes_fill(bm, edges=[edge for edge in bm.edges if edge.is_boundary], sides=0)
    _OPS.recalc_face_normals(bm, faces=bm.faces)


def _shade(bm: Any, segments: int) -> None:
    bm.normal_update()
    for face in bm.faces:
        face.smooth = segments > 8
    for edge in bm.edges:
        edge.smooth = edge.calc_face_angle(0) < CREASE_ANGLE

"""Checking whether a model can be 3D printed."""

import math
from typing import Annotated, Any, get_args

import bmesh
import numpy as np
from mathutils import Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.mesh_traits import MeshTraits, Trait
from ...inspection.meshes import WITH_SURFACE
from ...inspection.solid import Solid
from ...inspection.space import metres_per_unit, rounded, world_matrix
from ..common.applying import weld_seams
from ..common.arguments import find_object
from ..common.measuring import mesh_after_modifiers

_MAX_RAYS = 10_000
_MAX_CROSS_CHECKED_TRIANGLES = 300_000
# Two faces count as a wall if they are within 25 degrees of parallel. Without this limit, any corner would measure as
# an arbitrarily thin wall.
_PARALLEL = 0.9
USUAL_WALL_MM = 0.8
USUAL_OVERHANG = 45.0
# Which way is down after each turn, in degrees about X, Y and Z.
_DOWN = {
    (0, 0, 0): (0, 0, -1),
    (180, 0, 0): (0, 0, 1),
    (90, 0, 0): (0, -1, 0),
    (-90, 0, 0): (0, 1, 0),
    (0, 90, 0): (1, 0, 0),
    (0, -90, 0): (-1, 0, 0),
}
_FAULTS = {
    "boundary_edges": "edges border a hole. Close it with clean_mesh and fill_holes, or use add_wall_thickness",
    "non_manifold_edges": "edges have more than two faces. Fuse the parts with boolean UNION or a REMESH modifier",
    "loose_edges": "edges belong to no face. Use clean_mesh",
    "edges_between_flipped_faces": "edges lie between faces that point opposite ways. Use clean_mesh",
    "crossing_triangles": "triangles pass through others. Fuse the parts with boolean UNION or a REMESH modifier",
}


@tool("reads")
def check_manifold(
    object_name: str,
    min_wall_mm: Annotated[float, "thinner walls count as a problem", Between(0, 10_000)] = USUAL_WALL_MM,
    max_overhang: Annotated[float, "degrees from upright that print with no support", Between(0, 90)] = USUAL_OVERHANG,
) -> Json:
    """Check whether an object is ready for 3D printing: watertight and manifold, with no holes, flipped faces or
    self-intersections. Gives its size, volume, thinnest wall and overhangs in millimetres, with its modifiers and
    scale counted, and a remedy for each problem. The wall is measured behind up to 10,000 triangles."""
    report = print_report(find_object(object_name, *WITH_SURFACE), max_overhang)
    problems = [f"{report[key]:,} {sentence}." for key, sentence in _FAULTS.items() if report.get(key)]
    if report["inside_out"]:
        problems.append("It is inside out. Use clean_mesh.")
    if (wall := report.get("thinnest_wall_mm")) is not None and wall < min_wall_mm - 1e-3:
        problems.append(f"Its thinnest wall is {wall:g} mm, under {min_wall_mm:g} mm. Thicken or enlarge it.")
    return {"name": report["name"], "printable": not problems, "problems": problems} | report


def millimetres(lengths: Any) -> list[float]:
    return [round(float(length) * 1000 * metres_per_unit(), 3) for length in lengths]


def print_report(item: Any, max_overhang: float = USUAL_OVERHANG, matrix: Any = None) -> Json:
    """`matrix` places an instance of the object, in place of its own."""
    placed = world_matrix(item) if matrix is None else matrix
    with mesh_after_modifiers(item) as mesh:
        if not (mesh and mesh.polygons):
            raise AxiomError(f"{item.name!r} has no faces, so there is nothing to print.")
        if item.type != "MESH":  # An exported file merges coincident vertices too.
            _weld(mesh)
        return report_on_print(item.name, mesh, placed, max_overhang)


def report_on_print(name: str, mesh: Any, placed: Any, max_overhang: float) -> Json:
    # Measured around the object's origin, where the BVH tree's single precision is enough for a thin wall.
    matrix = np.array(placed)
    origin, matrix[:3, 3] = matrix[:3, 3].copy(), 0
    solid, traits = Solid.of_mesh(mesh, matrix), MeshTraits(mesh)
    if not np.isfinite(solid.points).all():
        raise AxiomError(f"Some vertices of {name!r} are at positions that are not numbers.")
    is_inside_out = bool(len(traits.having("inside_out_faces")))
    report: Json = {"name": name, "watertight": traits.topology.is_closed, "inside_out": is_inside_out}
    report |= {trait: len(traits.having(trait)) for trait in get_args(Trait) if trait in _FAULTS}
    report |= {"shells": len(np.unique(traits.topology.islands)), "dimensions_mm": millimetres(solid.high - solid.low)}
    if len(solid.faces) <= _MAX_CROSS_CHECKED_TRIANGLES:
        report["crossing_triangles"] = _crossing_triangles(solid)
    else:
        note(f"It has over {_MAX_CROSS_CHECKED_TRIANGLES:,} triangles, so it was not checked for self-intersections.")
    if traits.is_sound:
        report["volume_mm3"] = float(f"{solid.area_and_volume[1] * (1000 * metres_per_unit()) ** 3:.5g}")
        if thinnest := thinnest_wall(solid, -1 if is_inside_out else 1):
            report["thinnest_wall_mm"] = millimetres(thinnest[:1])[0]
            report["thinnest_wall_at"] = rounded(thinnest[1] + origin, metres_per_unit())
        report |= {} if is_inside_out else _overhangs(solid, max_overhang)
    return report


def _overhangs(solid: Solid, max_degrees: float) -> Json:
    """The area that needs supports as it stands, and a quarter or half turn after which none does, if there is one."""
    corners = solid.points[solid.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas, tolerance = np.linalg.norm(normals, axis=1), 1e-4 * (solid.high - solid.low).max()

    def hanging(down: tuple[int, int, int]) -> float:
        depths = corners @ down
        is_on_bed = depths.min(axis=1) > depths.max() - tolerance
        is_steep = normals @ down > areas * (math.sin(math.radians(max_degrees)) + 1e-4)
        return round(float(areas[is_steep & ~is_on_bed].sum()) * (1000 * metres_per_unit()) ** 2, 1)

    area = hanging(_DOWN[0, 0, 0])
    turn = next((turn for turn, down in _DOWN.items() if not hanging(down)), None) if area else None
    return {"overhang_mm2": area} | ({"no_overhang_if_turned": list(turn)} if turn else {})


def _weld(temporary_mesh: Any) -> None:
    bm = bmesh.new()
    try:
        bm.from_mesh(temporary_mesh)
        weld_seams(bm)
        bm.to_mesh(temporary_mesh)
    finally:
        bm.free()


def _crossing_triangles(solid: Solid) -> int:
    pairs = np.array(solid.tree.overlap(solid.tree), int).reshape(-1, 2)
    first, second = (solid.points[solid.faces[pairs[:, side]]] for side in (0, 1))
    tolerance = 1e-5 * (solid.high - solid.low).max()
    return len(np.unique(pairs[_straddles(first, second, tolerance) & _straddles(second, first, tolerance)]))


def _straddles(triangles: Any, others: Any, tolerance: float) -> Any:
    """Whether each triangle has corners on both sides of its partner's plane.

    Blender's overlap test also reports triangles that only touch, and this filters them out.
    """
    normals = np.cross(others[:, 1] - others[:, 0], others[:, 2] - others[:, 0])
    heights = np.einsum("nij,nj->ni", triangles - others[:, :1], normals)
    margin = tolerance * np.linalg.norm(normals, axis=1)
    return (heights.max(axis=1) > margin) & (heights.min(axis=1) < -margin)


def thinnest_wall(solid: Solid, outwards: int) -> tuple[float, Any] | None:
    """Returns the least thickness and its position, found by casting rays inwards from the triangles' centres."""
    corners = solid.points[solid.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) * outwards
    areas, nudge = np.linalg.norm(normals, axis=1), 1e-5 * float((solid.high - solid.low).max())
    rows = np.flatnonzero(areas > 100 * nudge**2)
    if len(rows) > _MAX_RAYS:
        rows = np.random.default_rng(0).choice(rows, _MAX_RAYS, replace=False)
    hits = []
    for centre, direction in zip(corners[rows].mean(axis=1), -normals[rows] / areas[rows, None], strict=True):
        _, normal, _, distance = solid.tree.ray_cast(Vector(centre + direction * nudge), Vector(direction))
        if normal is not None and (facing := normal.dot(Vector(direction)) * outwards) > 0:
            hits.append((facing < _PARALLEL, distance + nudge, centre))
    return min(hits, key=lambda hit: hit[:2])[1:] if hits else None

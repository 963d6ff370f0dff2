"""Checking whether a model can be 3D printed."""

from typing import Annotated, Any

import bmesh
import numpy as np
from mathutils import Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.mesh_report import analyse_mesh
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
    min_wall_mm: Annotated[float, "thinner walls count as a problem", Between(0, 10_000)] = 0.8,
) -> Json:
    """Check whether an object is ready for 3D printing: watertight and manifold, with no holes, flipped faces or
    self-intersections. Gives its size, volume and thinnest wall in millimetres, with its modifiers and scale
    counted, and a remedy for each problem. The wall is measured behind up to 10,000 triangles."""
    report = print_report(find_object(object_name, *WITH_SURFACE))
    problems = [f"{report[key]:,} {sentence}." for key, sentence in _FAULTS.items() if report.get(key)]
    if report["inside_out"]:
        problems.append("It is inside out. Use clean_mesh.")
    if (wall := report.get("thinnest_wall_mm")) is not None and wall < min_wall_mm - 1e-3:
        problems.append(f"Its thinnest wall is {wall:g} mm, under {min_wall_mm:g} mm. Thicken or enlarge it.")
    return {"name": report["name"], "printable": not problems, "problems": problems} | report


def millimetres(lengths: Any) -> list[float]:
    return [round(float(length) * 1000 * metres_per_unit(), 3) for length in lengths]


def print_report(item: Any) -> Json:
    with mesh_after_modifiers(item) as mesh:
        if not (mesh and mesh.polygons):
            raise AxiomError(f"{item.name!r} has no faces, so there is nothing to print.")
        if item.type != "MESH":  # An exported file merges coincident vertices too.
            _weld(mesh)
        # Measured around the object's origin, where the BVH tree's single precision is enough for a thin wall.
        matrix = np.array(world_matrix(item))
        origin, matrix[:3, 3] = matrix[:3, 3].copy(), 0
        solid = Solid.of_mesh(mesh, matrix)
        if not np.isfinite(solid.points).all():
            raise AxiomError(f"Some vertices of {item.name!r} are at positions that are not numbers.")
        health = analyse_mesh(item, mesh)
    report = {key: health[key] for key in ("name", "watertight", "inside_out", *_FAULTS) if key in health}
    report |= {"shells": health["islands"], "dimensions_mm": millimetres(solid.high - solid.low)}
    if len(solid.faces) <= _MAX_CROSS_CHECKED_TRIANGLES:
        report["crossing_triangles"] = _crossing_triangles(solid)
    else:
        note(f"It has over {_MAX_CROSS_CHECKED_TRIANGLES:,} triangles, so it was not checked for self-intersections.")
    if "volume_m3" in health:
        report["volume_mm3"] = float(f"{health['volume_m3'] * 1e9:.5g}")
        if thinnest := _thinnest_wall(solid, -1 if health["inside_out"] else 1):
            report["thinnest_wall_mm"] = millimetres(thinnest[:1])[0]
            report["thinnest_wall_at"] = rounded(thinnest[1] + origin, metres_per_unit())
    return report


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


def _thinnest_wall(solid: Solid, outwards: int) -> tuple[float, Any] | None:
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

"""The meshes behind create_object, built with bmesh: an operator costs half a second in a large scene."""

import itertools
import math
from typing import Any

import bmesh
from mathutils import Matrix

from ....core.errors import AxiomError
from ....safety.workload import subdivided

# In metres, the width of Blender's own default primitives.
DEFAULT_WIDTH = 2.0
_TORUS_TUBE = 0.2  # The tube's radius, as a fraction of the outer radius.
_SMOOTH = ("SPHERE", "ICO_SPHERE", "CYLINDER", "CONE", "TORUS")


def fill_mesh(mesh: Any, kind: str, segments: int, width: float, dimensions: list[float | None]) -> None:
    """Builds the shape `width` wide, then stretches each axis that has a dimension. The object's scale stays 1."""
    bm: Any = bmesh.new()
    try:
        bm.loops.layers.uv.new("UVMap")
        _build(bm, kind, segments, width / 2, dimensions[2])
        axes = zip(*(vertex.co for vertex in bm.verts), strict=True)
        extents = [max(axis) - min(axis) for axis in axes]
        if kind == "MONKEY":
            dimensions = [
                wanted or extent * width / extents[0] for wanted, extent in zip(dimensions, extents, strict=True)
            ]
        factors = [
            wanted / extent if wanted and extent else 1 for wanted, extent in zip(dimensions, extents, strict=True)
        ]
        bm.transform(Matrix.Diagonal((*factors, 1)))
        if kind in _SMOOTH and segments > 8:
            _shade_smooth(bm)
        bm.to_mesh(mesh)
    finally:
        bm.free()


def primitive_faces(kind: str, segments: int) -> float:
    return {
        "CUBE": 6,
        "SPHERE": segments * _rings(segments),
        "ICO_SPHERE": subdivided(20, _ico_levels(segments) - 1),
        "CYLINDER": segments + 2,
        "CONE": segments + 1,
        "PLANE": 1,
        "GRID": segments**2,
        "MONKEY": 500,
        "TORUS": segments * _torus_sides(segments),
    }.get(kind, 0)


def _rings(segments: int) -> int:
    return max(3, segments // 2)


def _ico_levels(segments: int) -> int:
    return max(1, round(math.log2(segments / 4)))


def _torus_sides(segments: int) -> int:
    return max(4, segments // 8 * 4)  # A multiple of 4 puts a vertex at the very top.


def _build(bm: Any, kind: str, segments: int, radius: float, height: float | None) -> None:
    ops: Any = bmesh.ops
    match kind:
        case "CUBE":
            ops.create_cube(bm, size=2 * radius, calc_uvs=True)
        case "SPHERE":
            _build_sphere(bm, segments, radius)
        case "ICO_SPHERE":
            ops.create_icosphere(bm, subdivisions=_ico_levels(segments), radius=radius, calc_uvs=True)
        case "CYLINDER" | "CONE":
            top = radius if kind == "CYLINDER" else 0
            ops.create_cone(
                bm, cap_ends=True, segments=segments, radius1=radius, radius2=top, depth=2 * radius, calc_uvs=True
            )
        case "PLANE" | "GRID":
            cells = 1 if kind == "PLANE" else segments
            ops.create_grid(bm, x_segments=cells, y_segments=cells, size=radius, calc_uvs=True)
        case "MONKEY":
            ops.create_monkey(bm, calc_uvs=True)
        case "TORUS":
            tube = height / 2 if height and height < radius else radius * _TORUS_TUBE
            _build_torus(bm, segments, radius - tube, tube)
        case _:
            raise AxiomError(f"{kind} has no mesh.")


def _build_sphere(bm: Any, segments: int, radius: float) -> None:
    """Builds a UV sphere. bmesh's own operator takes ten seconds at 400 segments."""
    rings = _rings(segments)
    angles = [math.pi * ring / rings for ring in range(1, rings)]
    _revolve(
        bm, segments, [(0, -radius), *((radius * math.sin(a), -radius * math.cos(a)) for a in angles), (0, radius)]
    )


def _build_torus(bm: Any, segments: int, ring: float, tube: float) -> None:
    sides = _torus_sides(segments)
    angles = [math.tau * (side % sides) / sides for side in range(sides + 1)]
    _revolve(bm, segments, [(ring + tube * math.cos(angle), tube * math.sin(angle)) for angle in angles])


def _revolve(bm: Any, segments: int, profile: list[tuple[float, float]]) -> None:
    """Revolves a profile of (radius, height) points about Z, with UVs."""
    angles = [math.tau * step / segments for step in range(segments)]
    rows = {
        (radius, z): [
            bm.verts.new((radius * math.cos(a), radius * math.sin(a), z)) for a in (angles if radius else [0])
        ]
        for radius, z in dict.fromkeys(profile)
    }
    grid, uv_map, last = [rows[point] for point in profile], bm.loops.layers.uv.active, len(profile) - 1
    for v, u in itertools.product(range(last), range(segments)):
        corners = {grid[b][a % len(grid[b])]: (a, b) for a, b in ((u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1))}
        for loop, (a, b) in zip(bm.faces.new(corners).loops, corners.values(), strict=True):
            loop[uv_map].uv = (a / segments, b / last)


def _shade_smooth(bm: Any) -> None:
    bm.normal_update()
    for face in bm.faces:
        face.smooth = True
    for edge in bm.edges:
        edge.smooth = edge.calc_face_angle(0) < math.radians(50)

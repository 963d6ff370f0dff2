"""The meshes behind create_object, built with bmesh: an operator costs half a second in a large scene."""

import math
from typing import Any

import bmesh
from mathutils import Matrix, Vector

from ....core.errors import AxiomError

# Each is as wide as Blender's own default, 2 m, unless it is told otherwise.
DEFAULT_WIDTH = 2.0
_TORUS_TUBE = 0.2  # The tube's radius, as a part of the outer radius.
_SMOOTH = ("SPHERE", "ICO_SPHERE", "CYLINDER", "CONE", "TORUS")


def fill_mesh(mesh: Any, kind: str, segments: int, width: float, dimensions: list[float | None]) -> None:
    """Builds the shape `width` wide, then stretches each axis that has a dimension. The object's scale stays 1."""
    shape: Any = bmesh.new()
    try:
        shape.loops.layers.uv.new("UVMap")
        _build(shape, kind, segments, width / 2, dimensions[2])
        axes = zip(*(vertex.co for vertex in shape.verts), strict=True)
        extents = [max(axis) - min(axis) for axis in axes]
        if kind == "MONKEY":
            dimensions = [
                wanted or extent * width / extents[0] for wanted, extent in zip(dimensions, extents, strict=True)
            ]
        factors = [
            wanted / extent if wanted and extent else 1 for wanted, extent in zip(dimensions, extents, strict=True)
        ]
        shape.transform(Matrix.Diagonal((*factors, 1)))
        if kind in _SMOOTH and segments > 8:
            _shade_smooth(shape)
        shape.to_mesh(mesh)
    finally:
        shape.free()


def _build(shape: Any, kind: str, segments: int, radius: float, height: float | None) -> None:
    ops: Any = bmesh.ops
    match kind:
        case "CUBE":
            ops.create_cube(shape, size=2 * radius, calc_uvs=True)
        case "SPHERE":
            rings = max(3, segments // 2)
            ops.create_uvsphere(shape, u_segments=segments, v_segments=rings, radius=radius, calc_uvs=True)
        case "ICO_SPHERE":
            levels = max(1, round(math.log2(segments / 4)))
            ops.create_icosphere(shape, subdivisions=levels, radius=radius, calc_uvs=True)
        case "CYLINDER" | "CONE":
            top = radius if kind == "CYLINDER" else 0
            ops.create_cone(
                shape, cap_ends=True, segments=segments, radius1=radius, radius2=top, depth=2 * radius, calc_uvs=True
            )
        case "PLANE" | "GRID":
            cells = 1 if kind == "PLANE" else segments
            ops.create_grid(shape, x_segments=cells, y_segments=cells, size=radius, calc_uvs=True)
        case "MONKEY":
            ops.create_monkey(shape, calc_uvs=True)
        case "TORUS":
            tube = height / 2 if height and height < radius else radius * _TORUS_TUBE
            _build_torus(shape, segments, radius - tube, tube)
        case _:
            raise AxiomError(f"{kind} has no mesh.")


def _build_torus(shape: Any, segments: int, ring: float, tube: float) -> None:
    sides = max(4, segments // 8 * 4)  # A multiple of 4 puts a vertex at the very top.

    def point(u: int, v: int) -> Any:
        around, across = math.tau * u / segments, math.tau * v / sides
        reach = ring + tube * math.cos(across)
        return Vector((reach * math.cos(around), reach * math.sin(around), tube * math.sin(across)))

    vertices = {(u, v): shape.verts.new(point(u, v)) for u in range(segments) for v in range(sides)}
    uv_map = shape.loops.layers.uv.active
    for u, v in vertices:
        corners = ((u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1))
        face = shape.faces.new([vertices[a % segments, b % sides] for a, b in corners])
        for loop, (a, b) in zip(face.loops, corners, strict=True):
            loop[uv_map].uv = (a / segments, b / sides)


def _shade_smooth(shape: Any) -> None:
    shape.normal_update()
    for face in shape.faces:
        face.smooth = True
    for edge in shape.edges:
        edge.smooth = edge.calc_face_angle(0) < math.radians(50)

"""Hollowing a mesh, or thickening a surface, into walls of an even thickness."""

from dataclasses import dataclass
from typing import Annotated, Any

import bmesh
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ..common import applying
from ..common.arguments import find_object_to_change
from ..common.measuring import solid_of
from ..common.mesh_editing import MeshEditor, Side, delete_loose, even_offsets, mesh_editor
from ..modeling.cleaning import orient_outwards
from .checking import millimetres, print_report

_OPS: Any = bmesh.ops
_MAX_PUSHES = 16
# A lip within 30 degrees of level would be cut to a knife edge, so its wall is left to rise past the rim.
_STEEP_ENOUGH = 0.87
_AXES = [Vector(axis) for axis in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1))]
_LEFT_SOLID = "Parts too thin to be hollow were left solid."
_REPORTED = ("name", "watertight", "dimensions_mm", "volume_mm3", "thinnest_wall_mm")


@tool("changes")
def add_wall_thickness(
    object_name: str,
    thickness_mm: float,
    open_side: Annotated[Side | None, "remove this side first, so that a solid becomes a cup or an open box"] = None,
) -> Json:
    """Give a thin surface solid walls for 3D printing, or hollow out a solid into a shell. The walls are even and
    grow inwards, so the outer size is kept. It changes the real mesh, so set the final size first, and call it once."""
    item = find_object_to_change(object_name, "MESH", *applying.CONVERTIBLE)
    if thickness_mm <= 0:
        raise AxiomError("add_wall_thickness needs a thickness_mm greater than 0.")
    if item.type != "MESH":
        applying.convert_to_mesh(item)
    if item.data.shape_keys:
        raise AxiomError(
            f"{item.name!r} has shape keys, which fixed walls cannot follow. Use add_modifier with SOLIDIFY."
        )
    if modifiers := applying.safe_to_apply(item.modifiers):
        note(f"Its modifiers were applied first: {', '.join(applying.apply(item, modifiers))}.")
    before = solid_of(item)
    with mesh_editor(item) as editor:
        _prepare(editor, open_side)
        if (thickness := thickness_mm / 1000 * editor.per_metre) < 5e-5 * editor.size:
            size = editor.size / editor.per_metre * 1000
            raise AxiomError(
                f"{thickness_mm:g} mm is too thin for a model of {size:,.0f} mm. Use set_dimensions_mm first."
            )
        if thickness > editor.size:
            raise _no_room(item.name, thickness_mm)
        hollow = _Hollow(BVHTree.FromBMesh(editor.bm), thickness, _level_rims(editor))
        _build_walls(editor, hollow, _inner_positions(editor, hollow))
    report = print_report(item)
    if not report["watertight"]:
        raise _no_room(item.name, thickness_mm)
    if (growth := max(np.subtract(report["dimensions_mm"], millimetres(before.high - before.low)))) > 0.01:
        note(f"Behind a sheet or a wide lip there is no inside to grow into, so it is now {growth:.3g} mm larger.")
    if report.get("thinnest_wall_mm", 0) < 0.5 * thickness_mm:
        note("Some parts are too narrow or intricate for these walls. check_manifold says where.")
    elif report.get("crossing_triangles"):
        note("Some of its faces pass through each other. A REMESH modifier with a small voxel_size fuses them.")
    return {key: report[key] for key in _REPORTED if key in report}


def _no_room(name: str, thickness_mm: float) -> AxiomError:
    return AxiomError(
        f"{name!r} has no room inside for walls of {thickness_mm:g} mm: it is too thin, or has walls already. "
        "Give a smaller thickness_mm, or enlarge it with set_dimensions_mm."
    )


def _prepare(editor: MeshEditor, open_side: str | None) -> None:
    bm = editor.bm
    editor.faces("ALL", None)  # Refuses a mesh with no faces.
    applying.weld_seams(bm)
    if any(len(edge.link_faces) > 2 for edge in bm.edges):
        raise AxiomError(
            f"{editor.name!r} has edges with more than two faces, so it has no clear inside. "
            "Fuse it with a REMESH modifier first."
        )
    orient_outwards(bm)
    if open_side:
        _OPS.delete(bm, geom=editor.faces(open_side, None), context="FACES")
        if not bm.faces:
            raise AxiomError(f"{editor.name!r} has nothing but its {open_side} side. Leave open_side out.")
    elif not any(edge.is_boundary for edge in bm.edges):
        note("It was closed, so the hollow is sealed inside. open_side leaves a side open.")
    delete_loose(bm)
    bm.normal_update()


@dataclass(frozen=True)
class _Hollow:
    """The hollow: the space that is at least `thickness` behind every face, and not past a level rim."""

    surface: Any
    thickness: float
    rims: list[tuple[Any, float]]

    def point_near(self, start: Any, wanted: Any) -> Any:
        """Returns a point in the hollow near `wanted`.

        Returns None if there is no such point, or if the line to it from `start` leaves the mesh through a face.
        """
        if (position := self._push_inside(wanted)) is None:
            return None
        direction = (position - start).normalized()
        skipped = 0.01 * self.thickness
        normal = self.surface.ray_cast(start + direction * skipped, direction, (position - start).length - skipped)[1]
        return None if normal and normal.dot(direction) > 0.2 else position

    def is_pinched(self, position: Any) -> bool:
        return bool(self.surface.find_nearest(position, 0.75 * self.thickness)[0])

    def _push_inside(self, position: Any) -> Any:
        """Pushes a point into the hollow, or returns None. In a corner, one face's offset is too near the next face."""
        for _ in range(_MAX_PUSHES):
            blocked = [axis for axis, level in self.rims if position.dot(axis) > level - 1e-3 * self.thickness]
            for axis, level in self.rims:
                position = position - axis * max(position.dot(axis) - level, 0)
            nearest, normal, _, distance = self.surface.find_nearest(position)
            if nearest is None:
                return None
            away = (position - nearest).normalized()
            if away.dot(normal) > 0.5 or not away.length:  # The point has left the mesh through another face.
                away, distance = -normal, -distance
            if distance >= 0.995 * self.thickness:
                return position
            direction = away - sum((axis * max(away.dot(axis), 0) for axis in blocked), Vector())
            position = position + direction * (self.thickness - distance) / max(direction.length_squared, 0.05)
        return None


def _level_rims(editor: MeshEditor) -> list[tuple[Any, float]]:
    """Returns the axis and height of each opening that lies flat at the mesh's extreme along an axis.

    Walls are kept below these, since the wall behind a flared rim would rise past the rim and add to the size.
    """
    border = [edge for edge in editor.bm.edges if edge.is_boundary]
    if not border:
        return []
    corners = {vertex for edge in border for vertex in edge.verts}
    rims = []
    for axis in _AXES:
        level = max(vertex.co.dot(axis) for vertex in editor.bm.verts)
        ends = {vertex for vertex in corners if vertex.co.dot(axis) > level - 1e-5 * editor.size}
        is_loop = sum(ends.issuperset(edge.verts) for edge in border) == len(ends) > 0
        if is_loop and all(abs(vertex.normal.dot(axis)) < _STEEP_ENOUGH for vertex in ends):
            rims.append((axis, level))
    return rims


def _inner_positions(editor: MeshEditor, hollow: _Hollow) -> dict[Any, Any]:
    moves = even_offsets(list(editor.bm.faces))
    tried = {
        vertex: hollow.point_near(vertex.co, vertex.co - move * hollow.thickness) for vertex, move in moves.items()
    }
    positions = {vertex: position for vertex, position in tried.items() if position is not None}
    # Parts too thin to be hollow stay solid: their inner vertices join the nearest one that is in the hollow.
    pending = list(positions) if len(positions) < len(tried) else []
    for vertex in pending:
        for other in (edge.other_vert(vertex) for edge in vertex.link_edges):
            if other not in positions:
                positions[other] = positions[vertex]
                pending.append(other)
    if len(positions) < len(tried) or sum(position is None for position in tried.values()) > len(tried) / 2:
        raise _no_room(editor.name, hollow.thickness / editor.per_metre * 1000)
    if None in tried.values():
        note(_LEFT_SOLID)
    return positions


def _build_walls(editor: MeshEditor, hollow: _Hollow, positions: dict[Any, Any]) -> None:
    bm = editor.bm
    border = [edge.link_loops[0] for edge in bm.edges if edge.is_boundary]
    copies = _OPS.duplicate(bm, geom=[*bm.verts, *bm.edges, *bm.faces])
    inner = {vertex: copies["vert_map"][vertex] for vertex in positions}
    spans = {edge: _edge_vector(edge) for edge in copies["geom"] if isinstance(edge, bmesh.types.BMEdge)}
    for vertex, position in positions.items():
        inner[vertex].co = position
    faces = [element for element in copies["geom"] if isinstance(element, bmesh.types.BMFace)]
    _OPS.reverse_faces(bm, faces=faces)
    for loop in border:
        sources = (loop.link_loop_next, loop, loop, loop.link_loop_next)
        start, end = loop.vert, loop.link_loop_next.vert
        rim = bm.faces.new((end, start, inner[start], inner[end]), loop.face)
        for corner, source in zip(rim.loops, sources, strict=True):
            corner.copy_from(source)
        rim.loops[0].edge.smooth = rim.loops[2].edge.smooth = False
    folded = _folded(spans, hollow.thickness)
    _close_narrows(bm, hollow, faces)
    _OPS.collapse(bm, edges=[edge for edge in folded if edge.is_valid], uvs=True)
    editor.select([])


def _folded(old_spans: dict[Any, Any], thickness: float) -> list[Any]:
    """Returns the inner edges that vanished or reversed, where a bend is tighter than the wall is thick."""
    ratios = {edge: _edge_vector(edge).dot(old) / (old.length_squared or 1) for edge, old in old_spans.items()}
    ends = {vertex for edge, ratio in ratios.items() if ratio < 0.05 for vertex in edge.verts}
    # A ring that closes to a point also leaves tiny edges between the reversed ones.
    return [
        edge
        for edge, ratio in ratios.items()
        if ratio < 0.05 or (ratio < 0.5 and edge.calc_length() < 0.1 * thickness and not ends.isdisjoint(edge.verts))
    ]


def _edge_vector(edge: Any) -> Any:
    return edge.verts[1].co - edge.verts[0].co


def _close_narrows(bm: Any, hollow: _Hollow, inner_faces: list[Any]) -> None:
    """Ends the hollow on both sides of a narrow part, such as the stem of a glass, instead of tunnelling through."""
    pinched = [face for face in inner_faces if hollow.is_pinched(face.calc_center_median())]
    if pinched:
        note(_LEFT_SOLID)
        _OPS.delete(bm, geom=pinched, context="FACES")
        _OPS.holes_fill(bm, edges=[edge for edge in bm.edges if edge.is_boundary], sides=0)

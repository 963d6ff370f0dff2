"""Walls of an even thickness."""

from dataclasses import dataclass
from typing import Annotated, Any

import bmesh
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ..common.arguments import find_object_to_change
from ..common.mesh_editing import Bench, Side, even_offsets, on_bench
from ..modeling import applying
from ..modeling.cleaning import orient_outwards
from ..modeling.measuring import solid_of
from .checking import millimetres, print_report

_OPS: Any = bmesh.ops
_MAX_PUSHES = 16
# A lip within 30 degrees of level would be cut to a knife edge, so its wall is left to rise past the rim.
_STEEP_ENOUGH = 0.87
_AXES = [Vector([sign * (axis == index) for index in range(3)]) for axis in range(3) for sign in (1, -1)]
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
    if modifiers := applying.fixable(item.modifiers):
        note(f"Its modifiers were applied first: {', '.join(applying.apply(item, modifiers))}.")
    before = solid_of(item)
    with on_bench(item) as bench:
        _prepare(bench, open_side)
        if (thickness := thickness_mm / 1000 * bench.per_metre) < 5e-5 * bench.size:
            size = bench.size / bench.per_metre * 1000
            raise AxiomError(
                f"{thickness_mm:g} mm is too thin for a model of {size:,.0f} mm. Use set_dimensions_mm first."
            )
        if thickness > bench.size:
            raise _no_room(item.name, thickness_mm)
        room = _Room(BVHTree.FromBMesh(bench.shape), thickness, _level_rims(bench))
        _build_walls(bench, room, _inner_places(bench, room))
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


def _prepare(bench: Bench, open_side: str | None) -> None:
    shape = bench.shape
    bench.faces("ALL", None)
    applying.weld_seams(shape)
    if any(len(edge.link_faces) > 2 for edge in shape.edges):
        raise AxiomError(
            f"{bench.name!r} has edges with more than two faces, so it has no clear inside. "
            "Fuse it with a REMESH modifier first."
        )
    orient_outwards(shape)
    if open_side:
        _OPS.delete(shape, geom=bench.faces(open_side, None), context="FACES")
        if not shape.faces:
            raise AxiomError(f"{bench.name!r} has nothing but its {open_side} side. Leave open_side out.")
    elif not any(edge.is_boundary for edge in shape.edges):
        note("It was closed, so the hollow is sealed inside. open_side leaves a side open.")
    _OPS.delete(shape, geom=[edge for edge in shape.edges if edge.is_wire], context="EDGES")
    _OPS.delete(shape, geom=[vertex for vertex in shape.verts if not vertex.link_faces], context="VERTS")
    shape.normal_update()


@dataclass(frozen=True)
class _Room:
    """The space that is at least `thickness` behind every face, and not past a level rim."""

    surface: Any
    thickness: float
    rims: list[tuple[Any, float]]

    def reach(self, start: Any, hope: Any) -> Any:
        """A place in it near `hope`, or None if there is none, or the way from `start` leads out through a face."""
        if (place := self._settle(hope)) is None:
            return None
        way = (place - start).normalized()
        skipped = 0.01 * self.thickness
        normal = self.surface.ray_cast(start + way * skipped, way, (place - start).length - skipped)[1]
        return None if normal and normal.dot(way) > 0.2 else place

    def is_pinched(self, place: Any) -> bool:
        return bool(self.surface.find_nearest(place, 0.75 * self.thickness)[0])

    def _settle(self, place: Any) -> Any:
        """In a corner, one face's offset comes too near the next face, and is pushed away from it."""
        for _ in range(_MAX_PUSHES):
            blocked = [axis for axis, level in self.rims if place.dot(axis) > level - 1e-3 * self.thickness]
            for axis, level in self.rims:
                place = place - axis * max(place.dot(axis) - level, 0)
            nearest, normal, _, distance = self.surface.find_nearest(place)
            if nearest is None:
                return None
            away = (place - nearest).normalized()
            if away.dot(normal) > 0.5 or not away.length:  # It has come out through another face.
                away, distance = -normal, -distance
            if distance >= 0.995 * self.thickness:
                return place
            way = away - sum((axis * max(away.dot(axis), 0) for axis in blocked), Vector())
            place = place + way * (self.thickness - distance) / max(way.length_squared, 0.05)
        return None


def _level_rims(bench: Bench) -> list[tuple[Any, float]]:
    """Openings at the very end of an axis. Behind a flared rim, the wall would rise past it and add to the size."""
    border = [edge for edge in bench.shape.edges if edge.is_boundary]
    corners = {vertex for edge in border for vertex in edge.verts}
    rims = []
    for axis in _AXES if border else ():
        level = max(vertex.co.dot(axis) for vertex in bench.shape.verts)
        ends = {vertex for vertex in corners if vertex.co.dot(axis) > level - 1e-5 * bench.size}
        is_loop = sum(ends.issuperset(edge.verts) for edge in border) == len(ends) > 0
        if is_loop and all(abs(vertex.normal.dot(axis)) < _STEEP_ENOUGH for vertex in ends):
            rims.append((axis, level))
    return rims


def _inner_places(bench: Bench, room: _Room) -> dict[Any, Any]:
    moves = even_offsets(list(bench.shape.faces))
    tried = {vertex: room.reach(vertex.co, vertex.co - move * room.thickness) for vertex, move in moves.items()}
    places = {vertex: place for vertex, place in tried.items() if place is not None}
    # What is too thin to be hollow stays solid: its inner vertices retreat to the nearest that found room.
    settled = list(places)
    for vertex in settled if len(places) < len(tried) else ():
        for other in (edge.other_vert(vertex) for edge in vertex.link_edges):
            if other not in places:
                places[other] = places[vertex]
                settled.append(other)
    if len(places) < len(tried) or sum(place is None for place in tried.values()) > len(tried) / 2:
        raise _no_room(bench.name, room.thickness / bench.per_metre * 1000)
    if None in tried.values():
        note(_LEFT_SOLID)
    return places


def _build_walls(bench: Bench, room: _Room, places: dict[Any, Any]) -> None:
    shape = bench.shape
    border = [edge.link_loops[0] for edge in shape.edges if edge.is_boundary]
    copies = _OPS.duplicate(shape, geom=[*shape.verts, *shape.edges, *shape.faces])
    inner = {vertex: copies["vert_map"][vertex] for vertex in places}
    spans = {edge: _span(edge) for edge in copies["geom"] if isinstance(edge, bmesh.types.BMEdge)}
    for vertex, place in places.items():
        inner[vertex].co = place
    faces = [element for element in copies["geom"] if isinstance(element, bmesh.types.BMFace)]
    _OPS.reverse_faces(shape, faces=faces)
    for loop in border:
        sources = (loop.link_loop_next, loop, loop, loop.link_loop_next)
        start, end = loop.vert, loop.link_loop_next.vert
        rim = shape.faces.new((end, start, inner[start], inner[end]), loop.face)
        for corner, source in zip(rim.loops, sources, strict=True):
            corner.copy_from(source)
        rim.loops[0].edge.smooth = rim.loops[2].edge.smooth = False
    folded = _folded(spans, room.thickness)
    _close_narrows(shape, room, faces)
    _OPS.collapse(shape, edges=[edge for edge in folded if edge.is_valid], uvs=True)
    bench.select([])


def _folded(old_spans: dict[Any, Any], thickness: float) -> list[Any]:
    """Where the surface bends more tightly than the wall is thick, inner edges shrink to nothing or turn over."""
    shares = {edge: _span(edge).dot(old) / (old.length_squared or 1) for edge, old in old_spans.items()}
    ends = {vertex for edge, share in shares.items() if share < 0.05 for vertex in edge.verts}
    # A ring that closes to a point leaves specks between its folds.
    return [
        edge
        for edge, share in shares.items()
        if share < 0.05 or (share < 0.5 and edge.calc_length() < 0.1 * thickness and not ends.isdisjoint(edge.verts))
    ]


def _span(edge: Any) -> Any:
    return edge.verts[1].co - edge.verts[0].co


def _close_narrows(shape: Any, room: _Room, inner_faces: list[Any]) -> None:
    """In the stem of a glass, the hollow ends on both sides instead of tunnelling through."""
    pinched = [face for face in inner_faces if room.is_pinched(face.calc_center_median())]
    if pinched:
        note(_LEFT_SOLID)
        _OPS.delete(shape, geom=pinched, context="FACES")
        _OPS.holes_fill(shape, edges=[edge for edge in shape.edges if edge.is_boundary], sides=0)

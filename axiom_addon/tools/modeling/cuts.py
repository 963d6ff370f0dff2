"""Cutting a mesh's faces into smaller ones."""

from typing import Annotated, Any

import bmesh

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import CALLS, Estimate
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.meshes import face_count
from ..common.arguments import Axis, find_object, find_object_to_change
from ..common.measuring import measured
from ..common.mesh_editing import Direction, FaceIndices, MaxAngle, MeshEditor, mesh_editor, refuse_if_too_dense

_OPS: Any = bmesh.ops


def _subdivision_cost(object_name: str, cuts: int, **choice: Any) -> list[Estimate] | None:
    if choice["direction"] or choice["face_indices"] or choice["selected_only"]:
        return None
    faces = face_count(find_object(object_name))
    return [Estimate(CALLS["bpy.ops.mesh.subdivide"]({"number_cuts": cuts}, faces).amount - faces)]


@tool("changes", cost=_subdivision_cost)
def subdivide_mesh(
    object_name: str,
    cuts: Annotated[int, "across each edge, so 1 makes four faces of one", Between(1, 1000)] = 1,
    smoothness: Annotated[float, "0 keeps the shape, 1 rounds it", Between(0, 1)] = 0,
    direction: Direction = None,
    face_indices: FaceIndices = None,
    max_angle: MaxAngle = None,
    selected_only: bool = False,
) -> Json:
    """Subdivide a mesh into more, smaller faces, to give it the resolution to be bent, displaced or sculpted. Takes
    the whole mesh unless faces are chosen. For a soft, rounded shape, add_modifier with SUBSURF is better."""
    item = find_object_to_change(object_name, "MESH")
    is_chosen = direction is not None or face_indices is not None
    if selected_only and is_chosen:
        raise AxiomError("Give selected_only without direction or face_indices.")
    with mesh_editor(item) as editor:
        # The pieces of a subdivided face inherit its layers but not its selection, so a layer carries the selection.
        mark = editor.bm.faces.layers.int.new("Stays selected")
        faces = editor.faces(direction if is_chosen or selected_only else "ALL", face_indices, max_angle)
        refuse_if_too_dense(len(faces) * (cuts + 1) ** 2, f"{cuts} cuts")
        if many_sided := sum(len(face.verts) > 4 for face in faces):
            note(f"{many_sided:,} faces have more than four sides, so only their edges were divided.")
        for face in faces:
            face[mark] = is_chosen or face.select
        edges = list(dict.fromkeys(edge for face in faces for edge in face.edges))
        _OPS.subdivide_edges(
            editor.bm, edges=edges, cuts=cuts, smooth=smoothness, use_grid_fill=True, use_smooth_even=True
        )
        editor.select([face for face in editor.bm.faces if face[mark]])
        editor.bm.faces.layers.int.remove(mark)
    return measured(item)


@tool("changes")
def loop_cut(
    object_name: str,
    axis: Annotated[Axis | None, "the world axis that the loops are spaced along; default Z, for level loops"] = None,
    cuts: Annotated[int, "evenly spaced", Between(1, 1000)] = 1,
    position: Annotated[float | None, "world metres along the axis, for one loop at an exact place"] = None,
    edge_index: Annotated[int | None, "instead of axis: cut across this edge and follow its ring of quads"] = None,
) -> Json:
    """Add edge loops around a mesh without changing its shape: to slice it into bands, let it bend, or hold an edge
    under subdivision. The new loops stay selected, ready for bevel_edges."""
    item = find_object_to_change(object_name, "MESH")
    if edge_index is not None and (axis or position is not None):
        raise AxiomError("Give edge_index without axis or position.")
    if position is not None and cuts > 1:
        raise AxiomError("position places one loop. Call loop_cut once for each, or leave it out for even spacing.")
    with mesh_editor(item) as editor:
        refuse_if_too_dense(len(editor.faces("ALL", None)) ** 0.5 * 4 * cuts, f"{cuts} loops")
        if edge_index is None:
            edges = _cut_by_planes(editor, axis or "Z", cuts, position)
        else:
            edges = _cut_ring(editor, editor.at(editor.bm.edges, [edge_index], "edge")[0], cuts)
        editor.select(edges)
    return measured(item) | {"selected_edges": len(edges)}


def _cut_by_planes(editor: MeshEditor, axis: str, cuts: int, position: float | None) -> list[Any]:
    bm, normal = editor.bm, editor.direction([name == axis for name in "XYZ"])
    origin = editor.to_metres.translation["XYZ".index(axis)]
    heights = [vertex.co.dot(normal) for vertex in bm.verts]
    low, high, tolerance = min(heights), max(heights), 1e-5 * editor.size
    if position is None:
        levels = [low + (high - low) * (number + 1) / (cuts + 1) for number in range(cuts)]
    else:
        levels = [(position - origin) * editor.per_metre]
    count = len(bm.faces)
    edges = _slice(bm, normal, [level for level in levels if low + tolerance < level < high - tolerance], tolerance)
    if not edges:
        start, end = (round(origin + level / editor.per_metre, 5) + 0.0 for level in (low, high))
        raise AxiomError(
            f"The cut misses {editor.name!r}, which reaches from {start:g} to {end:g} along {axis}. "
            "Choose a position between those, or another axis."
        )
    if len(bm.faces) == count:
        note("There were loops there already, so they were only selected.")
    return edges


def _slice(bm: Any, normal: Any, levels: list[float], tolerance: float) -> list[Any]:
    """Cuts at each of the ascending `levels` along `normal`, and returns the edges on the cuts.

    It sweeps upwards, so that each cut examines only the faces that reach its level.
    """

    def heights(face: Any) -> list[float]:
        return [vertex.co.dot(normal) for vertex in face.verts]

    waiting, active, edges = sorted(bm.faces, key=lambda face: -min(heights(face))), [], []
    for level in levels:
        while waiting and min(heights(waiting[-1])) <= level + tolerance:
            active.append(waiting.pop())
        active = [face for face in active if max(heights(face)) >= level - tolerance]
        parts = dict.fromkeys(part for face in active for part in (*face.verts, *face.edges, face))
        made = _OPS.bisect_plane(bm, geom=list(parts), dist=tolerance, plane_co=normal * level, plane_no=normal)
        edges += [element for element in made["geom_cut"] if isinstance(element, bmesh.types.BMEdge)]
        active = [element for element in made["geom"] if isinstance(element, bmesh.types.BMFace)]
    return edges


def _cut_ring(editor: MeshEditor, start: Any, cuts: int) -> list[Any]:
    ring, known = [start], {start}
    for edge in ring:
        for loop in edge.link_loops:
            opposite = loop.link_loop_next.link_loop_next.edge
            if len(loop.face.verts) == 4 and opposite not in known:
                known.add(opposite)
                ring.append(opposite)
    if len(ring) == 1:
        raise AxiomError(f"That edge of {editor.name!r} borders no four-sided face to cut across. Cut by axis instead.")
    made = _OPS.subdivide_edges(editor.bm, edges=ring, cuts=cuts, use_grid_fill=True)["geom_inner"]
    return [element for element in made if isinstance(element, bmesh.types.BMEdge)]

"""Extruding, insetting and bevelling."""

import math
from typing import Annotated, Any

import bmesh

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...execution.schema import Between
from ..common.arguments import Axis, find_object_to_change
from ..common.measuring import measured
from ..common.mesh_editing import (
    Direction,
    FaceIndices,
    MaxAngle,
    MeshEditor,
    enclosed_volume,
    even_offsets,
    islands,
    mesh_editor,
    refuse_if_too_dense,
)

_OPS: Any = bmesh.ops
_CORNER_ANGLE = math.radians(30.5)


@tool("changes")
def extrude_faces(
    object_name: str,
    distance: Annotated[float, "metres along the normals; negative pushes in"],
    direction: Direction = None,
    face_indices: FaceIndices = None,
    max_angle: MaxAngle = None,
    individual: Annotated[bool, "each face by itself, not joined to its neighbours"] = False,
) -> Json:
    """Extrude faces of a mesh: pull them out, or push them in for a recess or pocket. Takes the faces that look in
    `direction`, those in `face_indices`, or else the selected ones. The moved faces stay selected, so after
    inset_faces or another extrusion, leave `direction` out to carry on with them."""
    item = find_object_to_change(object_name, "MESH")
    if not distance:
        raise AxiomError("extrude_faces needs a distance other than 0.")
    with mesh_editor(item) as editor:
        faces = editor.faces(direction, face_indices, max_angle)
        if individual:
            caps = _OPS.extrude_discrete_faces(editor.bm, faces=faces)["faces"]
        else:
            caps = _extrude_regions(editor, faces)
        _push(editor, caps, distance)
        touched = {face for cap in caps for vertex in cap.verts for face in vertex.link_faces}
        if distance < 0:
            _flip_inverted_solids(editor, touched)
        editor.keep_creases_sharp(touched)
        selection = editor.select_and_describe(caps)
    return measured(item) | selection


def _push(editor: MeshEditor, faces: list[Any], metres: float) -> None:
    editor.bm.normal_update()
    for vertex, move in even_offsets(faces).items():
        vertex.co += move * metres * editor.per_metre


def _has_border(faces: list[Any]) -> bool:
    chosen = set(faces)
    return any(sum(other in chosen for other in edge.link_faces) == 1 for face in faces for edge in face.edges)


def _require_borders(editor: MeshEditor, faces: list[Any]) -> None:
    if not all(map(_has_border, islands(faces))):
        raise AxiomError(
            f"The chosen faces are a whole closed surface of {editor.name!r}, which has no border to work from. "
            "Choose some with direction or face_indices, or set individual."
        )


def _extrude_regions(editor: MeshEditor, faces: list[Any]) -> list[Any]:
    _require_borders(editor, faces)
    edges = list(dict.fromkeys(edge for face in faces for edge in face.edges))
    made = _OPS.extrude_face_region(editor.bm, geom=faces + edges)["geom"]
    return [element for element in made if isinstance(element, bmesh.types.BMFace)]


def _flip_inverted_solids(editor: MeshEditor, touched: set[Any]) -> None:
    """Flips closed islands that are inside out, as a sheet is after being extruded backwards."""
    editor.bm.normal_update()
    for group in islands(editor.bm.faces):
        if not (touched.isdisjoint(group) or _has_border(group)) and enclosed_volume(group) < 0:
            _OPS.reverse_faces(editor.bm, faces=group)


@tool("changes")
def inset_faces(
    object_name: str,
    thickness: Annotated[float, "width of the border, in metres"],
    direction: Direction = None,
    face_indices: FaceIndices = None,
    max_angle: MaxAngle = None,
    individual: Annotated[bool, "a border around each face, not around them all"] = False,
    depth: Annotated[float, "metres to raise the inner faces, or sink them if negative, on a sloping border"] = 0,
) -> Json:
    """Inset faces of a mesh: make a smaller face inside them with an even border, for a panel, frame or rim. Takes
    the faces that look in `direction`, those in `face_indices`, or else the selected ones. The inner faces stay
    selected, so extrude_faces with only a negative distance then makes a tray or an open box."""
    item = find_object_to_change(object_name, "MESH")
    if thickness <= 0:
        raise AxiomError("inset_faces needs a thickness greater than 0.")
    with mesh_editor(item) as editor:
        faces = editor.faces(direction, face_indices, max_angle)
        if not individual:
            _require_borders(editor, faces)
        before = _edge_vectors(faces)
        options = {"faces": faces, "thickness": thickness * editor.per_metre, "use_even_offset": True}
        if individual:
            border = _OPS.inset_individual(editor.bm, **options, use_interpolate=True)["faces"]
        else:
            border = _OPS.inset_region(editor.bm, **options, use_interpolate=True, use_boundary=True)["faces"]
        pairs = zip(before, _edge_vectors(faces), strict=True)
        shrinkage = max((1 - old.dot(new) / old.length_squared for old, new in pairs if old.length), default=0)
        if shrinkage >= 1:
            raise AxiomError(f"That inset would fold the faces over. Keep thickness under {thickness / shrinkage:.3g}.")
        if depth:
            _push(editor, faces, depth)
        editor.keep_creases_sharp(border)
        selection = editor.select_and_describe(faces)
    return measured(item) | selection


def _edge_vectors(faces: list[Any]) -> list[Any]:
    return [loop.link_loop_next.vert.co - loop.vert.co for face in faces for loop in face.loops]


@tool("changes")
def bevel_edges(
    object_name: str,
    width: Annotated[float, "metres from the edge; on a right angle, the radius"],
    segments: Annotated[int, "1 is a flat chamfer", Between(1, 100)] = 3,
    direction: Direction = None,
    along: Annotated[Axis | None, "only corners that run along this world axis; Z for the upright ones"] = None,
    edge_indices: list[int] | None = None,
) -> Json:
    """Round off, fillet or chamfer edges of a mesh for good. Takes the edges around the side in `direction`, the
    corners `along` an axis, those in `edge_indices`, or else the selected ones. Every sharp corner is taken if
    nothing or everything is selected, or `direction` is ALL. For a bevel that stays adjustable, use add_modifier."""
    item = find_object_to_change(object_name, "MESH")
    if width <= 0:
        raise AxiomError("bevel_edges needs a width greater than 0.")
    if edge_indices is not None and (direction is not None or along):
        raise AxiomError("Give edge_indices without direction or along.")
    with mesh_editor(item) as editor:
        edges = [edge for edge in _edges_to_bevel(editor, direction, along, edge_indices) if edge.is_manifold]
        if not edges:
            raise AxiomError(
                f"{item.name!r} has no such edge that is a corner between two faces. Choose others, or give a flat "
                "sheet thickness first."
            )
        refuse_if_too_dense(len(edges) * segments * (1 + segments / 8), f"{segments} segments")
        faces = _bevel(editor, edges, width * editor.per_metre, segments)
        editor.keep_creases_sharp(faces)
        selection = editor.select_and_describe(faces)
    return measured(item) | {"bevelled_edges": len(edges)} | selection


def _edges_to_bevel(editor: MeshEditor, direction: Any, along: str | None, indices: list[int] | None) -> list[Any]:
    edges = editor.bm.edges
    if indices is not None:
        return editor.at(edges, indices, "edge")
    selected = [edge for edge in edges if edge.select and not edge.hide]
    # A full selection is no choice, since Blender's new meshes start fully selected.
    if direction is None and not along and 0 < len(selected) < len(edges):
        return selected
    if direction in (None, "ALL"):
        corners = [edge for edge in edges if edge.calc_face_angle(0) > _CORNER_ANGLE]
    else:
        around = dict.fromkeys(edge for face in editor.faces(direction, None) for edge in face.edges)
        corners = [edge for edge in around if edge.calc_face_angle(0) > math.radians(1)]
    if not along:
        return corners
    axis_vector = editor.direction([axis == along for axis in "XYZ"])
    return [edge for edge in corners if abs((edge.verts[0].co - edge.verts[1].co).normalized().dot(axis_vector)) > 0.9]


def _bevel(editor: MeshEditor, edges: list[Any], offset: float, segments: int) -> list[Any]:
    options = {
        "offset": offset,
        "segments": segments,
        "profile": 0.5,
        "affect": "EDGES",
        "loop_slide": True,
        "material": -1,
    }
    # Blender does not report when it clamps a bevel, so an unclamped bevel is made on a copy for comparison.
    editor.bm.edges.index_update()
    trial = editor.bm.copy()
    try:
        trial.edges.ensure_lookup_table()
        unclamped = _OPS.bevel(trial, geom=[trial.edges[edge.index] for edge in edges], **options)["faces"]
        full_area = sum(face.calc_area() for face in unclamped)
    finally:
        trial.free()
    faces = _OPS.bevel(editor.bm, geom=edges, clamp_overlap=True, **options)["faces"]
    if not math.isclose(sum(face.calc_area() for face in faces), full_area, rel_tol=1e-3):
        note("That width does not fit between the neighbouring edges, so the bevel is narrower.")
        touching = list({edge for face in faces for vertex in face.verts for edge in vertex.link_edges})
        _OPS.dissolve_degenerate(editor.bm, edges=touching, dist=1e-5 * editor.size)
    return [face for face in faces if face.is_valid]

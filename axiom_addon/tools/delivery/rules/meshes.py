"""Faults in geometry, and what an export would leave out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .....core.delivery_targets import ENGINES, EXPORTED, REAL_TIME
from ....findings.problems import Fix
from ....findings.wording import listed, quoted
from ....inspection.animation import action_curves
from ....inspection.arrays import read_all
from ....inspection.details.deformation import shape_keys_of
from ....inspection.geometry import has_geometry
from ....inspection.mesh_traits import Trait
from ....jobs.files.clips import owners_in, uses_of
from ....jobs.files.losses import has_strands
from ....jobs.files.plain_objects import REORDERING
from ...common.scaling import is_flat
from ..contents import Delivery, Piece
from ..fixes import calling, setting, together
from . import Flaw, rule

_FLIPPED: tuple[Trait, ...] = ("inside_out_faces", "edges_between_flipped_faces")
_SIMULATIONS = ("CLOTH", "SOFT_BODY", "FLUID", "OCEAN", "WAVE", "MESH_CACHE", "MESH_SEQUENCE_CACHE")
# These make faces from loose edges and vertices.
_BUILDING_ON_EDGES = ("SKIN", "SCREW", "NODES")


def cleaning(label: str, item: Any, **wanted: Any) -> Fix:
    """A call of clean_mesh that does only what is wanted. Merging, for one, would spoil seams made on purpose."""
    nothing = {"merge_distance": 0, "remove_loose": False, "fix_normals": False}
    return calling(label, "clean_mesh", object_names=[item.name], keep_shared=True, **nothing | wanted)


def _count(piece: Piece, *traits: Trait) -> int:
    return sum(piece.traits[trait] for trait in traits)


def _is_in_own_mesh(piece: Piece, *traits: Trait) -> bool:
    is_editable = piece.is_editable and not is_flat(piece.item)
    return is_editable and any(len(piece.own_traits.having(trait)) for trait in traits)


@rule("nothing_to_deliver", *EXPORTED)
def nothing_to_deliver(delivery: Delivery) -> Iterator[Flaw]:
    has_faces = any(piece.triangles for piece in delivery.pieces)
    if not has_faces and (delivery.target == "PRINTER" or all(item.type != "ARMATURE" for item in delivery.models)):
        yield Flaw(delivery.scene, "Nothing with faces would be exported. Show the models, or name them.")


@rule("invalid_numbers", *EXPORTED)
def invalid_numbers(delivery: Delivery) -> Iterator[Flaw]:
    advice = "that are NaN or infinite, which other programs refuse. Delete those, or give them real values."
    for piece in (piece for piece in delivery.pieces if piece.invalid):
        yield Flaw(piece, f"{quoted(piece)} has {' and '.join(piece.invalid)} {advice}")
    for item in delivery.sources:
        curves = (c for owner in owners_in([item]) for use in uses_of(owner) for c in action_curves(use.action))
        arrays = {
            "transforms": [item.matrix_basis, *(bone.matrix_basis for bone in (item.pose.bones if item.pose else ()))],
            "shape keys": [read_all(key.data, "co", "f4", 3) for key in shape_keys_of(item)],
            "keyframes": [read_all(curve.keyframe_points, "co", "f4", 2) for curve in curves],
        }
        if wrong := [name for name, group in arrays.items() if not all(np.isfinite(each).all() for each in group)]:
            yield Flaw(item, f"{quoted(item)} has {' and '.join(wrong)} {advice}")


@rule("no_surface", *EXPORTED)
def no_surface(delivery: Delivery) -> Iterator[Flaw]:
    solid = {item for piece in delivery.pieces if piece.triangles for item in (piece.item, *piece.owners)}
    for item in delivery.sources:
        if has_strands(item):
            yield Flaw(item, f"The hair of {quoted(item)} has no surface, so it is left out. Convert it to a mesh.")
        is_missing = any(data and data.is_missing for data in (item, item.data, item.instance_collection))
        # Of several metaballs that melt together, one draws them all.
        if item in solid or is_missing or not has_geometry(item) or (item.type == "META" and "." in item.name):
            continue
        message = f"{quoted(item)} has no faces, so nothing of it would be seen. Give it a surface, or leave it out."
        is_a_helper = item.type != "MESH" or not item.data.vertices
        can_leave = item.type == "MESH" and not (item.modifiers or item.is_instancer or item in delivery.named)
        fix = setting("Leave it out", item, "hide_render", True) if can_leave else None
        # The glTF exporter writes a clip for shape keys that it has dropped, which makes the file invalid.
        yield Flaw(
            item, message, fix, is_mild=is_a_helper and item.type in ("MESH", "CURVE") and not shape_keys_of(item)
        )


@rule("flipped_faces", *REAL_TIME)
def flipped_faces(delivery: Delivery) -> Iterator[Flaw]:
    for piece in (piece for piece in delivery.pieces if _count(piece, *_FLIPPED)):
        inward, edges = (piece.traits[trait] for trait in _FLIPPED)
        what = (
            f"{inward:,} faces that point inwards"
            if inward
            else f"{edges:,} edges between faces that point opposite ways"
        )
        message = f"{quoted(piece)} has {what}. A face is invisible from behind in real time. Recalculate the normals."
        yield Flaw(piece, message, recalculating_normals(piece))


def recalculating_normals(piece: Piece) -> Fix | None:
    # Where three faces meet, no way of turning them makes all agree.
    can_fix = _is_in_own_mesh(piece, *_FLIPPED) and not _is_in_own_mesh(piece, "non_manifold_edges")
    return cleaning("Recalculate the normals", piece.item, fix_normals=True) if can_fix else None


@rule("loose_geometry", *REAL_TIME, weight="info")
def loose_geometry(delivery: Delivery) -> Iterator[Flaw]:
    traits: tuple[Trait, ...] = ("loose_edges", "loose_vertices")
    for piece in delivery.pieces:
        if piece.triangles and (count := _count(piece, *traits)):
            is_used = piece.item.is_instancer or any(entry.type in _BUILDING_ON_EDGES for entry in piece.item.modifiers)
            fix = cleaning("Delete them", piece.item, remove_loose=True)
            message = f"{quoted(piece)} has {count:,} vertices and edges that belong to no face. Delete them."
            yield Flaw(piece, message, fix if _is_in_own_mesh(piece, *traits) and not is_used else None)


@rule("degenerate_faces", *ENGINES, weight="info")
def degenerate_faces(delivery: Delivery) -> Iterator[Flaw]:
    for piece in delivery.pieces:
        if count := piece.traits["zero_area_faces"]:
            message = (
                f"{quoted(piece)} has {count:,} faces with no area, which spoil normals and tangents. Dissolve them."
            )
            can_fix = _is_in_own_mesh(piece, "zero_area_faces") and piece.has_area
            fix = cleaning("Dissolve them", piece.item, merge_distance=None)
            yield Flaw(piece, message, fix if can_fix and _has_only_stray_doubles(piece) else None)


def _has_only_stray_doubles(piece: Piece) -> bool:
    """Whether merging would touch only the faces with no area. A shape key may open those on purpose."""
    traits = piece.own_traits
    corners = [traits.vertices_of("faces", face) for face in traits.having("zero_area_faces")]
    return not shape_keys_of(piece.item) and bool(
        np.isin(traits.having("duplicate_vertices"), np.concatenate(corners)).all()
    )


@rule("ngons", *REAL_TIME, weight="optional")
def ngons(delivery: Delivery) -> Iterator[Flaw]:
    for piece in delivery.pieces:
        if count := piece.traits["ngons"]:
            message = (
                f"{quoted(piece)} has {count:,} faces of more than four sides, which each program cuts its own way."
            )
            fix = adding_modifier("Triangulate them", piece, "TRIANGULATE", min_vertices=5)
            yield Flaw(piece, f"{message} Triangulate them.", fix)


def adding_modifier(label: str, piece: Piece, kind: str, **settings: Any) -> Fix | None:
    """Adds it to every object that shares the mesh. A modifier leaves the mesh itself as it is."""
    if not piece.is_editable:
        return None
    items = dict.fromkeys([piece.item, *(owner for owner in piece.owners if owner.data == piece.item.data)])
    return together(
        label, [calling("", "add_modifier", object_name=item.name, type=kind, settings=settings) for item in items]
    )


@rule("modifier_left_out", *EXPORTED)
def modifier_left_out(delivery: Delivery) -> Iterator[Flaw]:
    for item in delivery.sources:
        if off := [entry for entry in item.modifiers if entry.show_render and not entry.show_viewport]:
            message = f"{listed(off)} on {quoted(item)} is off in the viewport, and so in an export. Switch it on."
            fixes = [setting("", item, entry.path_from_id("show_viewport"), True) for entry in off]
            yield Flaw(item, message, together("Switch it on in the viewport", fixes))


@rule("shape_keys_lost", *REAL_TIME)
def shape_keys_lost(delivery: Delivery) -> Iterator[Flaw]:
    for item in (item for item in delivery.sources if len(shape_keys_of(item)) > 1):
        if rebuilding := [entry for entry in item.modifiers if entry.type in REORDERING and entry.show_viewport]:
            message = (
                f"{listed(rebuilding)} on {quoted(item)} can make other vertices for each shape key, and such keys are "
                "left out. Remove it, or make the keys after applying it."
            )
            yield Flaw(item, message)


@rule("simulation", *REAL_TIME, weight="info")
def simulation(delivery: Delivery) -> Iterator[Flaw]:
    for item in delivery.sources:
        is_falling = item.rigid_body and item.rigid_body.type == "ACTIVE" and not item.rigid_body.kinematic
        if is_falling or any(entry.type in _SIMULATIONS and entry.show_viewport for entry in item.modifiers):
            yield Flaw(item, f"{quoted(item)} is simulated, and is exported standing still. Bake its motion to keys.")

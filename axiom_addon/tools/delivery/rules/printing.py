"""What a slicer and a 3D printer need. The measurements are those of check_manifold."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .....core.report import Json
from ....findings.problems import Fix
from ....findings.wording import offset, quoted
from ....inspection.animation import moves_by_itself
from ....inspection.arrays import read_all
from ....inspection.solid import Solid
from ....inspection.space import metres_per_unit, world_box
from ...common.scaling import is_flat
from ...modeling.cleaning import SHEET_SHARE
from ...printing.checking import millimetres, thinnest_wall
from ..contents import Delivery, Piece
from ..fixes import calling, setting
from . import Flaw, rule
from .meshes import adding_modifier, cleaning, recalculating_normals

# These leave a mesh as open or as closed as it is.
_KEEPING_HOLES = ("SUBSURF", "BEVEL", "TRIANGULATE", "WEIGHTED_NORMAL", "ARMATURE")
_VOXELS_ACROSS = 150
_LEAST_SIZE_MM = 1
# What is this many times too large was most likely modelled with a unit for each millimetre.
_EXCESS_OF_MILLIMETRES = 80


def _is_as_modelled(piece: Piece) -> bool:
    return (
        piece.is_editable
        and not is_flat(piece.item)
        and all(entry.type in _KEEPING_HOLES for entry in piece.item.modifiers)
    )


def _is_alone(delivery: Delivery, item: Any) -> bool:
    """Whether it can be scaled or turned without ceasing to fit another part."""
    return delivery.models == [item] and not (item.parent or item.library or moves_by_itself(item))


@rule("unchecked", "PRINTER", weight="info")
def unchecked(delivery: Delivery) -> Iterator[Flaw]:
    for piece, report in delivery.prints.items():
        if "crossing_triangles" not in report:
            yield Flaw(piece, f"{quoted(piece)} is too dense to be checked for faces that cross. Look in the slicer.")


@rule("holes", "PRINTER")
def holes(delivery: Delivery) -> Iterator[Flaw]:
    for piece, report in delivery.prints.items():
        if count := report["boundary_edges"]:
            message = f"{quoted(piece)} is not watertight: {count:,} edges border a hole. Close it, or give it walls."
            can_fix = _is_as_modelled(piece) and not report["non_manifold_edges"]
            yield Flaw(piece, message, _closing(delivery, piece) if can_fix else None)


def _closing(delivery: Delivery, piece: Piece) -> Fix | None:
    faces = piece.item.data.polygons
    areas = read_all(faces, "area", "f4")
    if np.linalg.norm((read_all(faces, "normal", "f4", 3) * areas).sum(axis=0)) > SHEET_SHARE * areas.sum():
        thickness = 1.25 * max(delivery.limits.min_wall_mm, 0.1) / 1000
        return adding_modifier("Give it walls", piece, "SOLIDIFY", thickness=thickness)
    # Faces that only lie side by side need joining, and a face with no area has a rim that nothing can fill.
    merges = any(len(piece.own_traits.having(trait)) for trait in ("duplicate_vertices", "zero_area_faces"))
    distance = None if merges else 0
    return cleaning("Close the holes", piece.item, merge_distance=distance, fill_holes=True, fix_normals=True)


@rule("flipped_faces", "PRINTER")
def flipped_faces(delivery: Delivery) -> Iterator[Flaw]:
    for piece, report in delivery.prints.items():
        if report["inside_out"] or report["edges_between_flipped_faces"]:
            message = (
                f"Faces of {quoted(piece)} point inwards, so a slicer takes solid for hollow. Recalculate the normals."
            )
            yield Flaw(piece, message, recalculating_normals(piece))


@rule("not_one_solid", "PRINTER", fixed_at_once=5)
def not_one_solid(delivery: Delivery) -> Iterator[Flaw]:
    for piece, report in delivery.prints.items():
        crowded, crossing = report["non_manifold_edges"], report.get("crossing_triangles")
        if crowded or crossing:
            what = (
                f"{crowded:,} edges with more than two faces"
                if crowded
                else f"{crossing:,} triangles that pass through others"
            )
            message = (
                f"{quoted(piece)} has {what}, so its inside is unclear. Fuse its parts, by a Boolean or by remeshing."
            )
            yield Flaw(piece, message, None if report["boundary_edges"] else _fusing(piece, report))


def _fusing(piece: Piece, report: Json) -> Fix | None:
    if not report["non_manifold_edges"]:  # With no collection, it unites the mesh's own parts, however thin.
        settings = {"operation": "UNION", "operand_type": "COLLECTION", "solver": "EXACT", "use_self": True}
        return adding_modifier("Fuse it with a Boolean modifier", piece, "BOOLEAN", **settings)
    # Parts that share an edge would still do so after a Boolean. A Remesh erases what is thinner than its voxels.
    voxel = max(report["dimensions_mm"]) / 1000 / _VOXELS_ACROSS
    walls = (thinnest_wall(Solid.of(piece.item), outwards) for outwards in (1, -1))
    if not piece.is_editable or any(wall and wall[0] * metres_per_unit() < 2 * voxel for wall in walls):
        return None
    return adding_modifier("Fuse it with a Remesh modifier", piece, "REMESH", mode="VOXEL", voxel_size=voxel)


@rule("thin_wall", "PRINTER")
def thin_wall(delivery: Delivery) -> Iterator[Flaw]:
    least = delivery.limits.min_wall_mm
    for piece, report in delivery.prints.items():
        if (wall := report.get("thinnest_wall_mm", least)) < least - 1e-3:
            place = offset(np.array(report["thinnest_wall_at"]) / metres_per_unit())
            message = f"{quoted(piece)} is {wall:g} mm thick at {place}, and the printer needs {least:g} mm."
            yield Flaw(piece, f"{message} Thicken it there, or print it larger.")


@rule("size", "PRINTER")
def size(delivery: Delivery) -> Iterator[Flaw]:
    bed = delivery.limits.bed_mm
    owners = dict.fromkeys(owner for piece in delivery.prints for owner in piece.owners)
    boxes = {item: box for item in owners if (box := world_box([item]))}
    sizes = {item: millimetres(high - low) for item, (low, high) in boxes.items()}
    # A slicer can turn a part on the bed.
    excess = {item: max(np.divide([*sorted(x_y), z], [*sorted(bed[:2]), bed[2]])) for item, (*x_y, z) in sizes.items()}
    for item, sides in sizes.items():
        message = f"{quoted(item)} measures {_by(sides)} mm"
        if max(sides) < _LEAST_SIZE_MM:
            yield Flaw(item, f"{message}, which is too small to print. Give it its real size.")
        elif excess[item] > 1 + 1e-6:
            message += f", and the printer has room for {_by(bed)}. Scale it down, or cut it up."
            yield Flaw(item, message, _fitting(delivery, item, float(max(excess.values()))))


def _by(sides: Iterable[float]) -> str:
    return " by ".join(f"{float(f'{side:.4g}'):,.10g}" for side in sides)


def _fitting(delivery: Delivery, item: Any, excess: float) -> Fix | None:
    """Changing the unit scales all parts alike, so they still fit each other."""
    scene, factor = delivery.scene, float(f"{0.99 / excess:.3g}")
    can_change_unit = not delivery.named and scene.unit_settings.system != "NONE"
    if can_change_unit and metres_per_unit() == 1 and _EXCESS_OF_MILLIMETRES < excess <= 1_000:
        return setting("Take a unit as a millimetre", scene, "unit_settings.scale_length", 0.001)
    if _is_alone(delivery, item):
        return calling("Scale it to fit", "transform_object", object_name=item.name, scale=factor, relative=True)
    if can_change_unit and metres_per_unit() * factor > 1e-6:
        return setting(
            "Shrink the scene's unit to fit", scene, "unit_settings.scale_length", metres_per_unit() * factor
        )
    return None


@rule("overhang", "PRINTER", weight="info")
def overhang(delivery: Delivery) -> Iterator[Flaw]:
    for piece, report in delivery.prints.items():
        if area := report.get("overhang_mm2"):
            message = (
                f"{area:,.0f} mm² of {quoted(piece)} overhangs by more than {delivery.limits.max_overhang:g} degrees."
            )
            if turn := report.get("no_overhang_if_turned"):
                fix = calling("Turn it over", "transform_object", object_name=piece.name, rotation=turn, relative=True)
                advice = f"Turned by {turn} degrees about X, Y and Z, it needs no supports."
                yield Flaw(piece, f"{message} {advice}", fix if _is_alone(delivery, piece.item) else None)
            else:
                yield Flaw(piece, f"{message} Print it with supports.")

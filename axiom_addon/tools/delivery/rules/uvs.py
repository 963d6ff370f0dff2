"""UV maps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from .....core.delivery_targets import ENGINES, REAL_TIME
from .....core.errors import AxiomError
from ....findings.problems import Fix
from ....findings.wording import listed, quoted
from ....inspection.arrays import read_all
from ....jobs.files.textures import images_of, nodes_of
from ...common.measuring import mesh_after_modifiers
from ...uv.density import measure_density
from ...uv.maps import read_uvs
from ..contents import Delivery, Piece
from ..fixes import calling, together
from . import Flaw, rule

_SAMPLED_TRIANGLES = 2_000


def unwrapping(label: str, piece: Piece, **arguments: Any) -> Fix | None:
    """None where new UVs would not reach the export."""
    kinds = {entry.type for entry in piece.item.modifiers if entry.show_viewport}
    if not piece.is_editable or kinds & {"REMESH", "SKIN"} or (piece.item.data.uv_layers and not piece.uv_maps):
        return None
    if not piece.has_area:
        return None
    return calling(label, "unwrap_object", object_name=piece.name, keep_shared=True, **arguments)


def is_laid_out(piece: Piece, name: str) -> bool:
    """Whether each face has a place of its own in the 0 to 1 square, as baking and lightmaps need."""
    with mesh_after_modifiers(piece.item) as mesh:
        uvs, triangles = read_uvs(mesh, name), read_all(mesh.loop_triangles, "loops", "u4", 3)
    if uvs.min() < -1e-4 or uvs.max() > 1 + 1e-4 or not np.ptp(uvs, axis=0).all():
        return False
    points = np.pad(uvs, ((0, 0), (0, 1))) * 1_000  # The tree's tolerance is absolute.
    tree = BVHTree.FromPolygons(points.tolist(), triangles.tolist())
    # Off centre, since the centre of a triangle can lie on an edge of its mirror image.
    inside = np.array([0.41, 0.33, 0.26]) @ points[triangles[:: 1 + len(triangles) // _SAMPLED_TRIANGLES]]
    return sum(len(tree.find_nearest_range(point, 1e-3)) > 1 for point in inside.tolist()) <= len(inside) / 100


def _is_textured(piece: Piece) -> bool:
    return any(images_of(material) for material in piece.materials if material)


@rule("no_uvs", *REAL_TIME)
def no_uvs(delivery: Delivery) -> Iterator[Flaw]:
    for piece in (piece for piece in delivery.pieces if piece.triangles and not piece.uv_maps):
        fix = unwrapping("Unwrap it", piece)
        if _is_textured(piece):
            yield Flaw(piece, f"{quoted(piece)} has textures and no UV map, so they cannot be shown. Unwrap it.", fix)
        elif delivery.target != "WEB":
            message = f"{quoted(piece)} has no UV map, which textures and baked light would need. Unwrap it."
            yield Flaw(piece, message, fix, is_mild=True)


@rule("unknown_uv_map", *REAL_TIME)
def unknown_uv_map(delivery: Delivery) -> Iterator[Flaw]:
    for piece in (piece for piece in delivery.pieces if piece.uv_maps):
        nodes = (node for material in piece.materials if material for node in nodes_of(material))
        if names := sorted({getattr(node, "uv_map", "") for node in nodes} - {"", *piece.uv_maps}):
            message = (
                f"A material of {quoted(piece)} uses the UV map {listed(names)}, and it has {listed(piece.uv_maps)}."
            )
            fixes = [fix for name in names if (fix := unwrapping("", piece, uv_map_name=name))]
            fix = together("Make that map", fixes) if fixes else None
            yield Flaw(piece, f"{message} Choose one of those in the material, or make that map.", fix)


@rule("collapsed_uvs", *REAL_TIME)
def collapsed_uvs(delivery: Delivery) -> Iterator[Flaw]:
    """UVs at any other single point pick a colour from a palette, on purpose."""
    for piece in (piece for piece in delivery.pieces if piece.is_editable and _is_textured(piece)):
        mesh = piece.item.data
        if len(mesh.uv_layers) == 1 and not piece.item.modifiers and not read_uvs(mesh, mesh.uv_layers[0].name).any():
            message = f"All the UVs of {quoted(piece)} are at 0, so its textures show as one colour. Unwrap it."
            yield Flaw(piece, message, unwrapping("Unwrap it", piece))


@rule("lightmap_uvs", *ENGINES, weight="optional")
def lightmap_uvs(delivery: Delivery) -> Iterator[Flaw]:
    for piece in (piece for piece in delivery.pieces if piece.is_editable and piece.uv_maps):
        if len(piece.uv_maps) == 1:
            fix = unwrapping("Add a lightmap UV map", piece, uv_map_name="Lightmap", margin=0.02)
            message = f"{quoted(piece)} has no second UV map for baked light. Add one."
            yield Flaw(piece, message, None if piece.item.modifiers or piece.uv_maps == ["Lightmap"] else fix)
        elif not is_laid_out(piece, name := piece.uv_maps[1]):
            message = f"In the second UV map of {quoted(piece)}, {quoted(name)}, faces overlap or leave the square."
            yield Flaw(
                piece, f"{message} Baked light would bleed. Pack its islands, after applying any Mirror or Array."
            )


@rule("texel_density", *REAL_TIME)
def texel_density(delivery: Delivery) -> Iterator[Flaw]:
    least = delivery.limits.min_texel_density
    for piece in delivery.pieces if least else ():
        if piece.is_editable and piece.item.data.uv_layers and _is_textured(piece):
            try:
                density = measure_density(piece.item, piece.item.data.uv_layers[0].name, None)["pixels_per_metre"]
            except AxiomError:  # It has no area, which another rule reports.
                continue
            if density < least:
                message = f"{quoted(piece)} has {density:,.0f} pixels of texture to a metre, and needs {least:,.0f}."
                yield Flaw(piece, f"{message} Give it a larger texture, or more of the UV square.")

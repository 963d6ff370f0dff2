"""How much there is to draw."""

import math
from collections.abc import Iterator

from .....core.delivery_targets import REAL_TIME
from ....findings.problems import Fix
from ....findings.wording import quoted
from ....inspection.details.deformation import shape_keys_of
from ..contents import Delivery, Piece
from ..fixes import setting
from . import Flaw, rule
from .meshes import adding_modifier

# Decimating stops a few triangles short of its ratio.
_HEADROOM = 0.98


@rule("triangles", *REAL_TIME, fixed_at_once=10)
def triangles(delivery: Delivery) -> Iterator[Flaw]:
    limit = delivery.limits.max_triangles
    for piece in (piece for piece in delivery.pieces if piece.triangles > limit):
        message = f"{quoted(piece)} has {piece.triangles:,} triangles in the viewport, and so in an export."
        yield Flaw(piece, f"{message} The limit is {limit:,}. Reduce it.", _reducing(piece, limit))


def _reducing(piece: Piece, limit: int) -> Fix | None:
    surplus = math.ceil(math.log(piece.triangles / limit, 4))
    for entry in piece.item.modifiers if piece.is_editable else ():
        if entry.type == "SUBSURF" and entry.show_viewport and entry.levels > surplus:
            return setting("Subdivide it less", piece.item, entry.path_from_id("levels"), entry.levels - surplus)
    if shape_keys_of(piece.item):  # They would not survive decimating.
        return None
    return adding_modifier("Add a Decimate modifier", piece, "DECIMATE", ratio=_HEADROOM * limit / piece.triangles)


@rule("total_triangles", *REAL_TIME)
def total_triangles(delivery: Delivery) -> Iterator[Flaw]:
    shares = {piece: piece.triangles * piece.copies for piece in delivery.pieces}
    if (total := sum(shares.values())) > (limit := delivery.limits.max_total_triangles):
        most = max(shares, key=shares.__getitem__)
        message = f"There are {total:,} triangles in all, and the limit is {limit:,}."
        yield Flaw(most, f"{message} Start with {quoted(most)}, which draws {shares[most]:,} of them.")


@rule("materials", *REAL_TIME)
def materials(delivery: Delivery) -> Iterator[Flaw]:
    for piece in delivery.pieces:
        if (count := len(piece.materials)) > (limit := delivery.limits.max_materials):
            message = f"{quoted(piece)} has {count} materials, each drawn apart, and the limit is {limit}."
            yield Flaw(piece, f"{message} Bake them into one texture.")


@rule("draw_calls", *REAL_TIME)
def draw_calls(delivery: Delivery) -> Iterator[Flaw]:
    total = sum(len(piece.materials) * piece.copies for piece in delivery.pieces)
    if total > (limit := delivery.limits.max_draw_calls):
        message = f"It takes {total:,} draw calls, one for each material of each copy, and the limit is {limit:,}."
        yield Flaw(delivery.scene, f"{message} Join the objects that share a material and do not move.")

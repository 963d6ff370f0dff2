"""Bones and their weights."""

from collections.abc import Iterator
from typing import Any

from .....core.delivery_targets import REAL_TIME
from ....findings.wording import listed, quoted
from ....jobs.files.contents import rigs_of
from ...common.editing import is_shared
from ..contents import Delivery
from ..fixes import calling
from . import Flaw, rule


def _rigs(delivery: Delivery) -> list[Any]:
    return [item for item in delivery.sources if item.type == "ARMATURE"]


@rule("bone_influences", *REAL_TIME)
def bone_influences(delivery: Delivery) -> Iterator[Flaw]:
    limit = delivery.limits.max_bone_influences
    for piece, weights in delivery.skins.items():
        if (most := weights["most_influences"]) > limit:
            message = (
                f"Up to {most} bones move a vertex of {quoted(piece)}, and the limit is {limit}, so it would bend "
                "differently there. Keep only the strongest."
            )
            fix = calling(
                "Keep the strongest bones", "limit_bone_weights", object_names=[piece.name], max_influences=limit
            )
            yield Flaw(piece, message, None if any(group.lock_weight for group in piece.item.vertex_groups) else fix)


@rule("unweighted_vertices", *REAL_TIME)
def unweighted_vertices(delivery: Delivery) -> Iterator[Flaw]:
    for piece, weights in delivery.skins.items():
        if count := weights["unweighted_vertices"]:
            item, (rig, *others) = piece.item, rigs_of(piece.item)
            message = f"No bone moves {count:,} vertices of {quoted(item)}, so they stay behind."
            arguments = {"armature_object_name": rig.name, "object_names": [item.name], "add_loops": False}
            fix = calling("Weight them to the nearest bones", "auto_rig_weight", method="KEEP", **arguments)
            # Binding would also give it another parent, and a mesh of its own.
            is_plain = item.parent == rig and item.parent_type == "OBJECT" and not (others or is_shared(item.data))
            can_fix = is_plain and piece.is_editable and any(bone.use_deform for bone in rig.data.bones)
            yield Flaw(piece, f"{message} Weight them.", fix if can_fix else None)


@rule("bone_count", *REAL_TIME)
def bone_count(delivery: Delivery) -> Iterator[Flaw]:
    for rig in _rigs(delivery):
        if (count := len(rig.data.bones)) > (limit := delivery.limits.max_bones):
            message = f"{quoted(rig)} has {count:,} bones, and the limit is {limit:,}."
            yield Flaw(rig, f"{message} Bake its clips onto a rig that has only the deforming bones.")


@rule("deformation_lost", *REAL_TIME, weight="info")
def deformation_lost(delivery: Delivery) -> Iterator[Flaw]:
    for rig in _rigs(delivery):
        if bendy := [bone for bone in rig.data.bones if bone.use_deform and bone.bbone_segments > 1]:
            yield Flaw(
                rig, f"The bendy bones {listed(bendy)} of {quoted(rig)} are exported stiff. Use chains of bones."
            )
    for piece in delivery.skins:
        skins = [entry for entry in piece.item.modifiers if entry.type == "ARMATURE"]
        if any(entry.use_deform_preserve_volume or entry.use_bone_envelopes for entry in skins):
            message = f"{quoted(piece)} bends with Preserve Volume or envelopes, and an export has only plain weights."
            yield Flaw(piece, f"{message} Switch those off to see how it will bend.")

"""Materials that would not arrive as they look."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy

from .....core.delivery_targets import REAL_TIME
from ....findings.problems import Fix
from ....findings.wording import listed, quoted
from ....inspection.shading import active_output, color_sockets, uses_nodes
from ....jobs.files.textures import is_procedural, is_skipped, nodes_of, other_shaders, upstream
from ...common.editing import is_shared
from ...common.paths import resolve_output_path
from ..contents import Delivery, Piece
from ..fixes import calling, together
from . import Flaw, rule
from .uvs import is_laid_out, unwrapping

# The shader inputs that bake_texture and assign_image_texture both have a name for.
_BAKED = {"Base Color": "BASE_COLOR", "Roughness": "ROUGHNESS", "Metallic": "METALLIC", "Normal": "NORMAL"}
_BAKED_SIZE = 1_024


@rule("no_material", *REAL_TIME, weight="info")
def no_material(delivery: Delivery) -> Iterator[Flaw]:
    for piece in (piece for piece in delivery.pieces if None in piece.materials):
        is_bare = piece.is_editable and not piece.item.material_slots and not is_shared(piece.item.data)
        fix = calling("Give it a material", "create_material", name=piece.name, object_names=[piece.name])
        message = f"{quoted(piece)} has faces with no material, and each program shows those its own way. Give it one."
        yield Flaw(piece, message, fix if is_bare and not piece.item.modifiers else None)


def _is_lost(node: Any) -> bool:
    return is_procedural(node) or is_skipped(node)


@rule("nodes_not_exported", *REAL_TIME, fixed_at_once=3)
def nodes_not_exported(delivery: Delivery) -> Iterator[Flaw]:
    lost = {material: list(filter(_is_lost, nodes_of(material))) for material in delivery.materials}
    for piece in delivery.pieces:
        if materials := [material for material in piece.materials if lost.get(material)]:
            kinds = sorted({node.bl_label for material in materials for node in lost[material]})
            message = (
                f"{quoted(piece)} would look different: {listed(materials)} uses {listed(kinds, str)}, and only images "
                "and plain values are exported. Bake it to textures, on UVs that do not overlap."
            )
            yield Flaw(piece, message, _baking(delivery, piece))


def _baking(delivery: Delivery, piece: Piece) -> Fix | None:
    """The old nodes stay in the material, unlinked."""
    if not piece.is_editable or piece.copies > 1 or not (slots := _slots_to_bake(piece)):
        return None
    if piece.uv_maps:
        steps, is_ready = [], len(piece.uv_maps) == 1 and is_laid_out(piece, piece.uv_maps[0])
    else:
        steps = [fix] if (fix := unwrapping("", piece)) else []
        is_ready = bool(steps) and not any(entry.type in ("MIRROR", "ARRAY", "NODES") for entry in piece.item.modifiers)
    if not is_ready:
        return None
    paths = {role: _free_path(piece, role) for role in slots}
    options = {"object_name": piece.name, "resolution": max(8, min(_BAKED_SIZE, delivery.limits.max_texture_size))}
    steps += [
        calling("", "bake_texture", bake_type=role, output_path=paths[role], samples=4, **options) for role in slots
    ]
    steps += [
        calling("", "assign_image_texture", object_name=piece.name, path=paths[role], role=role, slot=slot)
        for role in slots
        for slot in slots[role]
    ]
    return together("Bake it to textures", steps)


def _slots_to_bake(piece: Piece) -> dict[str, list[int]]:
    """For each role, the slots whose material would lose it. Empty unless baking those replaces every lost node."""
    slots = defaultdict(list)
    materials = [slot.material for slot in piece.item.material_slots]
    for material in dict.fromkeys(each for each in materials if each and any(map(_is_lost, nodes_of(each)))):
        colors = [] if material.library else color_sockets(material)
        if len(colors) != 1 or colors[0].node.type != "BSDF_PRINCIPLED" or other_shaders(material):
            return {}
        for socket in (*colors[0].node.inputs, *active_output(material).inputs[1:]):
            if any(_is_lost(node) for link in socket.links for node in upstream(link.from_node)):
                slots[socket.identifier].append(materials.index(material))
    return {_BAKED[name]: found for name, found in slots.items()} if slots.keys() <= _BAKED.keys() else {}


def _free_path(piece: Piece, role: str) -> str:
    # Two names can be the same once they are cleaned, and their fixes can run together.
    name = bpy.path.clean_name(piece.name)
    stem = name if name == piece.name else f"{name}_{bpy.data.objects.find(piece.name)}"
    paths = (f"//textures/{stem}_{role.lower()}{number or ''}.png" for number in itertools.count())
    return next(path for path in paths if not os.path.lexists(resolve_output_path(path)))


@rule("shader_not_exported", *REAL_TIME)
def shader_not_exported(delivery: Delivery) -> Iterator[Flaw]:
    for material in (material for material in delivery.materials if not material.is_missing):
        if shaders := sorted({node.bl_label for node in other_shaders(material)}):
            message = f"{quoted(material)} uses {listed(shaders, str)}, and an export keeps only one Principled BSDF."
            yield Flaw(material, f"{message} Make it with that alone.")
        elif uses_nodes(material) and not ((output := active_output(material)) and output.inputs[0].is_linked):
            yield Flaw(material, f"No shader reaches the surface of {quoted(material)}. Link a Principled BSDF to it.")

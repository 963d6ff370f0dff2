"""Finding the objects that a material tool works on, and filling their slots without changing other objects."""

from collections import defaultdict
from typing import Any

import bpy

from ....core.errors import AxiomError
from ...execution.registry import note
from ..common.arguments import objects_to_change, refuse_instances, to_change, with_descendants
from ..common.editing import is_shared


def has_surface(item: Any) -> bool:
    return hasattr(item.data, "materials") and item.type not in ("GPENCIL", "GREASEPENCIL", "VOLUME")


def surfaces(names: list[str] | None) -> list[Any]:
    """The named objects, or else the selected ones. An object with no surface is replaced by its descendants."""
    given = objects_to_change(names)
    refuse_instances(given)
    groups = [item for item in given if not has_surface(item)]
    descendants = with_descendants(groups) if groups else []
    parts = [part for part in dict.fromkeys([*given, *descendants]) if has_surface(part)]
    if not parts:
        raise AxiomError(f"{given[0].name!r} is of type {given[0].type}, which has no surface to colour.")
    return [to_change(part) for part in parts]


def _slots(item: Any) -> list[Any]:
    if not item.material_slots:
        if item.data.library:
            item.data = item.data.copy()
        item.data.materials.append(None)
    return list(item.material_slots)


def _is_on_shared_data(slot: Any) -> bool:
    return bool(slot.link == "DATA" and is_shared(slot.id_data.data))


def _fill(slots: list[Any], material: Any) -> None:
    for slot in slots:
        if _is_on_shared_data(slot):
            slot.link = "OBJECT"
        if slot.material != material:
            slot.material = material


def replace_materials(items: list[Any], material: Any) -> None:
    """Puts the material on every face of the objects, and on no other object that shares their meshes."""
    for item in items:
        if not is_shared(item.data) and len(item.material_slots) > 1:
            item.data.materials.clear()
        _fill(_slots(item), material)


def own_materials(items: list[Any], name: str, index: int | None = None) -> list[Any]:
    """The objects' materials, copied where anything else uses them. An empty slot gets a new one called `name`.

    With `index`, only the material in that slot.
    """
    slots_by_material: dict[Any, list[Any]] = defaultdict(list)
    for slot in (slot for item in items for slot in _slots(item)):
        slots_by_material[slot.material].append(slot)
    chosen = [
        (material, slots)
        for material, slots in slots_by_material.items()
        if index in (None, *(slot.slot_index for slot in slots))
    ]
    if not chosen:
        raise AxiomError(f"{name!r} has no material slot {index}. They count from 0.")
    return [own_material(material, slots, name) for material, slots in chosen]


def own_material(material: Any, slots: list[Any], name: str) -> Any:
    if material is None:
        material = bpy.data.materials.new(name)
    elif (
        any(map(_is_on_shared_data, slots)) or material.users - material.use_fake_user > len(slots) or material.library
    ):
        note(f"{material.name} is shared, so {name} got a copy of it.")
        material = material.copy()
        material.use_fake_user = False
    else:
        to_change(material)
    _fill(slots, material)
    return material

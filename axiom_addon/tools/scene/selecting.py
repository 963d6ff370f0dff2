"""Selecting objects, and elements of their meshes."""

import fnmatch
from typing import Annotated, Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.modes import Mode, enter_object_mode
from ...execution.registry import free, note, tool
from ...inspection.description import some_names
from ..common.arguments import check_object_type, find_in, find_object, named_or_selected, to_change, with_descendants
from .element_selection import Action, Elements, select_elements


@tool("changes", cost=free)
def select_objects(
    object_names: list[str] | None = None,
    pattern: Annotated[str | None, "of names, in any case: Leg* or * for all"] = None,
    type: Annotated[str | None, "such as MESH or LIGHT"] = None,
    material_name: str | None = None,
    collection_name: str | None = None,
    with_children: bool = False,
    action: Action = "SET",
    elements: Annotated[Elements | None, "select these in the meshes, by default in the selected ones"] = None,
    indices: Annotated[list[int] | None, "only these vertices, edges or faces"] = None,
) -> Json:
    """Select or deselect the objects that match all that is given: names, a pattern, a type, a material or a
    collection. The first becomes active. An empty list of names selects nothing. Other tools need no selection.
    With `elements`, it selects n-gons, poles or faults, and shows them in Edit Mode."""
    layer: Any = bpy.context.view_layer
    if indices is not None and not elements:
        raise AxiomError("indices need elements: vertices, edges or faces.")
    is_unnamed = all(given is None for given in (object_names, pattern, type, material_name, collection_name))
    if is_unnamed and not elements:
        raise AxiomError('Say what to select: object_names, pattern ("*" for all), type, material or collection.')
    layer.update()  # Without an update, the view layer does not list objects made in this step.
    items = list(layer.objects) if object_names is None else [find_object(name) for name in object_names]
    if is_unnamed:
        items = sorted(named_or_selected(None), key=lambda item: item != layer.objects.active)
    if pattern is not None:
        wild = pattern.casefold() if set(pattern) & set("*?") else f"*{pattern.casefold()}*"
        items = [item for item in items if fnmatch.fnmatchcase(item.name.casefold(), wild.replace("[", "[[]"))]
    if type:
        kind = check_object_type(type)
        items = [item for item in items if item.type == kind]
    if material_name is not None:
        material = find_in(bpy.data.materials, material_name, "material")
        items = [item for item in items if any(slot.material == material for slot in item.material_slots)]
    if collection_name is not None:
        members = set(find_in(bpy.data.collections, collection_name, "collection").all_objects)
        items = [item for item in items if item in members]
    items = with_descendants(items) if with_children else items
    if elements and not (items := [item for item in items if item.type == "MESH"]):
        raise AxiomError("Only meshes have these elements, and no mesh matches.")
    selectable = set(bpy.context.selectable_objects or ())
    usable = [item for item in items if item in selectable]
    if object_names != [] and not usable:
        cause = f"{', '.join(some_names(items, 5))}: hidden, excluded or locked" if items else "no object matches"
        raise AxiomError(f"Nothing could be selected ({cause}), so the selection stays as it is.")
    if left_out := [item for item in items if item not in selectable]:
        note(f"Hidden, excluded or locked, so not selected: {', '.join(some_names(left_out, 5))}.")
    inside: Json = {}
    if elements:
        enter_object_mode()  # A script may call this in Edit Mode.
        inside, action = select_elements(list(map(to_change, usable)), elements, indices, action), "SET"
    if action == "SET":
        for item in list(layer.objects.selected):
            item.select_set(False)
    for item in usable:
        item.select_set(action != "REMOVE")
    if usable and action != "REMOVE":
        layer.objects.active = usable[0]
    uids = [item.session_uid for item in usable]
    current_call().final_mode = Mode("EDIT", uids[0], frozenset(uids)) if elements else None
    return {"selected": some_names(layer.objects.selected), "count": len(layer.objects.selected), **inside}

"""Removing and replacing datablocks, with nothing else seen to move."""

from typing import Any

import bpy

from ..inspection.space import world_matrix


def remove_all(doomed: set[Any]) -> None:
    """Their children stay where they are."""
    objects: Any = bpy.data.objects
    orphans = {item: world_matrix(item) for item in objects if item.parent in doomed and item not in doomed}
    bpy.data.batch_remove([item for item in doomed if not isinstance(item, bpy.types.Key)])  # Those go with their mesh.
    for item, matrix in orphans.items():
        item.matrix_basis = matrix


def replace_all(successors: dict[Any, Any]) -> None:
    """Puts each new datablock wherever the old one is, under its name, and removes the old one."""
    names = {new: old.name for old, new in successors.items()}
    names |= {new.shape_keys: old.shape_keys.name for old, new in successors.items() if _have_keys(old, new)}
    layers = [layer for scene in bpy.data.scenes for layer in scene.view_layers]
    states = [
        (
            successors[old],
            layer,
            old.hide_get(view_layer=layer),
            old.select_get(view_layer=layer),
            layer.objects.active == old,
        )
        for old in successors
        for layer in (layers if isinstance(old, bpy.types.Object) else ())
        if layer.objects.get(old.name) == old
    ]
    for old, new in successors.items():
        old.user_remap(new)
    bpy.data.batch_remove(list(successors))
    for new, name in names.items():
        new.name = name
    for item, layer, is_hidden, is_selected, is_active in states:
        item.hide_set(is_hidden, view_layer=layer)
        item.select_set(is_selected, view_layer=layer)
        if is_active:
            layer.objects.active = item


def _have_keys(*items: Any) -> bool:
    return all(getattr(item, "shape_keys", None) for item in items)


def unused_without(certain: set[Any], candidates: set[Any]) -> set[Any]:
    """`certain`, and the candidates that only those and each other use. A collection is of use to what is in it."""
    users = bpy.data.user_map(subset=list(candidates)) if candidates else {}
    for item in candidates:
        if isinstance(item, bpy.types.Collection):
            holders = {user for user in users[item] if isinstance(user, bpy.types.Collection | bpy.types.Scene)}
            users[item] = (users[item] - holders) | {*item.objects, *item.children}
        elif isinstance(item, bpy.types.Key):
            users[item] = {item.user}
        else:  # Its shape keys point back to a mesh.
            users[item] -= {getattr(item, "shape_keys", None)}
    doomed = certain | candidates
    while needed := {item for item in doomed - certain if not users[item] <= doomed}:
        doomed -= needed
    return doomed

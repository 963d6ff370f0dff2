"""Removing and replacing datablocks, with nothing else seen to move."""

from contextlib import suppress
from typing import Any

import bpy

from ..inspection.context import forget_freed_scene, window_manager
from ..inspection.digest import property_names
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
    scenes: Any = bpy.data.scenes
    affected = [scene for scene in scenes if not scene.library] if any(map(_is_in_view_layers, successors)) else []
    states = [
        (successors.get(scene, scene), layer.name, _LayerState(layer, successors))
        for scene in affected
        for layer in scene.view_layers
    ]
    for old, new in successors.items():
        if isinstance(old, bpy.types.Scene):
            _hand_over_scene(old, new)
        old.user_remap(new)
    bpy.data.batch_remove(list(successors))
    for new, name in names.items():
        new.name = name
    for scene, name, state in states:
        if layer := scene.view_layers.get(name):
            state.put_into(layer)


def _is_in_view_layers(item: Any) -> bool:
    return isinstance(item, bpy.types.Object | bpy.types.Scene)


class _LayerState:
    """What a view layer forgets of an object that is replaced, and what is selected in it."""

    def __init__(self, layer: Any, successors: dict[Any, Any]) -> None:
        objects = layer.objects
        self._hidden = [successors.get(item, item) for item in objects if item.hide_get(view_layer=layer)]
        self._selected = {successors.get(item, item) for item in objects.selected}
        self._active = successors.get(objects.active, objects.active)

    def put_into(self, layer: Any) -> None:
        layer.update()
        present = set(layer.objects)
        for item in present.intersection(self._hidden):
            item.hide_set(True, view_layer=layer)
        for item in present & (self._selected ^ set(layer.objects.selected)):
            item.select_set(item in self._selected, view_layer=layer)
        layer.objects.active = self._active if self._active in present else None


def _hand_over_scene(old: Any, new: Any) -> None:
    """The windows, the 3D cursor and the tools' settings are not what a step is taken back for."""
    new.cursor.matrix = old.cursor.matrix
    for name in property_names(old.tool_settings)[0]:  # Not the paint modes' own, since reading those can crash.
        if repr(value := getattr(old.tool_settings, name)) != repr(getattr(new.tool_settings, name)):
            with suppress(AttributeError, TypeError):
                setattr(new.tool_settings, name, value)
    for window in window_manager().windows:
        if window.scene == old:
            layer = window.view_layer.name
            window.scene = new
            window.view_layer = new.view_layers.get(layer) or new.view_layers[0]
    forget_freed_scene()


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

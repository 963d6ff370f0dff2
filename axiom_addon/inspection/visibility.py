"""Whether an object is in renders, and showing a hidden one for a moment."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from .arrays import Array, read_all
from .datablocks import session_uids

# The settings that keep a collection's objects out of a render, each with the words for it.
_LAYER_SWITCHES = {
    "exclude": "is excluded from the view layer",
    "holdout": "is a holdout",
    "indirect_only": "is set to Indirect Only",
}


class RenderSwitches:
    """The switches of objects, collections and view layers that keep an object out of the scene's renders."""

    def __init__(self) -> None:
        scene: Any = bpy.context.scene
        single = scene.render.use_single_layer
        # Each collection of each view layer, with the reason why its objects do not render, if there is one.
        self._collections: list[tuple[Any, str | None]] = []
        layers: Any = [bpy.context.view_layer] if single else scene.view_layers
        for layer in layers:
            self._note(layer.layer_collection, None if single or layer.use else f"the view layer {layer.name!r} is off")

    def _note(self, entry: Any, inherited: str | None) -> None:
        collection = entry.collection
        if collection.hide_render:
            inherited = inherited or f"the collection {collection.name!r} is disabled in renders"
        # Inner collections do not inherit these.
        words = next((words for switch, words in _LAYER_SWITCHES.items() if getattr(entry, switch)), None)
        self._collections.append((collection, inherited or (words and f"the collection {collection.name!r} {words}")))
        for child in entry.children:
            self._note(child, inherited)

    @cached_property
    def _reasons(self) -> dict[Any, str | None]:
        """For each object in the scene: None if some collection of it renders, and otherwise why the first does not."""
        reasons: dict[Any, str | None] = {}
        for collection, reason in self._collections:
            reasons |= {item: reason for item in collection.objects if not (reason and item in reasons)}
        return reasons

    def rendered_rows(self, items: list[Any]) -> Array:
        """Whether each of the scene's objects is in renders. Only those with some switch set are asked one by one."""
        scene: Any = bpy.context.scene
        switches = ("hide_render", "is_holdout", "visible_camera", "is_instancer")
        is_hidden, is_holdout, is_seen, instances = (read_all(scene.objects, name, "?").ravel() for name in switches)
        doubtful = is_hidden | is_holdout | ~is_seen | _are_in(c for c, reason in self._collections if reason)
        doubtful |= any(items[row].instance_type in ("VERTS", "FACES") for row in np.flatnonzero(instances))
        rendered: Array = ~doubtful
        rendered[doubtful] = [not self.reason_against(items[row]) for row in np.flatnonzero(doubtful)]
        return rendered

    def reason_against(self, item: Any) -> str | None:
        """Why the object itself is in no render, or None if nothing switches it off. Instances of it may still be."""
        if item.hide_render:
            return "it is disabled in renders (hide_render)"
        if reason := self._reasons.get(item, "it is not in this scene"):
            return reason
        if item.parent and item.parent.instance_type in ("VERTS", "FACES"):
            return f"its parent {item.parent.name!r} instances it, so only those copies render"
        if item.type != "LIGHT" and item.is_holdout:
            return "it is a holdout"
        return None if item.type == "LIGHT" or item.visible_camera else "its ray visibility leaves out the camera"


def in_collections_without(switch: str, entry: Any) -> Iterator[Any]:
    """The objects under a layer collection that neither an exclusion nor this switch of a collection hides."""
    if not (getattr(entry.collection, switch) or getattr(entry, switch, False)):
        yield from () if entry.exclude else entry.collection.objects
        for child in entry.children:
            yield from in_collections_without(switch, child)


def possibly_disabled_rows() -> Array:
    """The indices of those of the scene's objects that Blender may not be evaluating."""
    context: Any = bpy.context
    entries = [context.view_layer.layer_collection]
    for entry in entries:
        entries += entry.children
    is_disabled = read_all(context.scene.objects, "hide_viewport", "?").ravel()
    return np.flatnonzero(is_disabled | _are_in(entry.collection for entry in entries if not entry.is_visible))


def _are_in(collections: Iterable[Any]) -> Array:
    scene: Any = bpy.context.scene
    if not (members := [uid for collection in collections for uid in session_uids(collection.objects)]):
        return np.zeros(len(scene.objects), "?")
    return np.isin(session_uids(scene.objects), members)


@contextmanager
def temporarily_visible(items: Sequence[Any]) -> Iterator[None]:
    """Makes the objects visible during the block, since Blender neither evaluates nor operates on hidden ones.

    An object in a hidden or excluded collection is linked to the scene's root collection for that time.
    """
    context: Any = bpy.context
    with ExitStack() as stack:
        for item in items:
            if item.visible_get():
                continue
            if context.scene.collection not in item.users_collection:
                context.scene.collection.objects.link(item)
                stack.callback(_unless_removed, context.scene.collection.objects.unlink, item)
            stack.callback(_unless_removed, _set_hidden, item, item.hide_viewport, item.hide_get())
            _set_hidden(item, False, False)
        yield


def _set_hidden(item: Any, everywhere: bool, in_view_layer: bool) -> None:
    item.hide_viewport = everywhere
    item.hide_set(in_view_layer)


def _unless_removed(restore: Any, item: Any, *values: Any) -> None:
    with suppress(ReferenceError):
        restore(item, *values)

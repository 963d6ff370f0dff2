"""The tree of collections, with what is excluded and hidden."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy

from ....core.report import Json
from ..values import present
from .paging import Part, Rows, few, named


@dataclass(frozen=True)
class _Branch:
    collection: Any
    # Its entry in the view layer, or None if it is not in this scene.
    entry: Any = None
    parent: "_Branch | None" = None
    # With the collections above it taken into account.
    is_visible: bool = False
    renders: bool = False

    @property
    def name(self) -> str:
        return str(self.collection.name)


def _branches() -> Iterator[_Branch]:
    """In the Outliner's order, and then those that are not in the scene."""
    layer: Any = bpy.context.view_layer
    root, seen = layer.layer_collection, set()
    pending = [_Branch(root.collection, root, None, True, True)]
    while pending:
        yield (branch := pending.pop())
        seen.add(branch.collection)
        for entry in reversed(list(branch.entry.children)):
            collection = entry.collection
            is_visible = branch.is_visible and not (entry.hide_viewport or collection.hide_viewport)
            pending.append(
                _Branch(collection, entry, branch, is_visible, branch.renders and not collection.hide_render)
            )
    yield from (_Branch(collection) for collection in bpy.data.collections if collection not in seen)


def collections_part(name_part: str) -> Part:
    branches, chosen = named(_branches(), name_part)
    layer: Any = bpy.context.view_layer
    part = {"view_layer": layer.name, "active": layer.active_layer_collection.name}
    part["collections"] = Rows(branches, _describe)
    if not chosen:
        return part | {"hint": "name_contains with a collection's name gives all its objects."}
    return part | {"in_full": chosen.name, "objects": Rows(chosen.collection.objects.keys())}


def _describe(branch: _Branch) -> Json:
    collection, entry = branch.collection, branch.entry
    described = {
        "name": branch.name,
        "parent": branch.parent and branch.parent.name,
        "object_count": len(collection.objects),
        "objects": few(collection.objects.keys(), limit=3),
        "library": collection.library and collection.library.name,
        "override": bool(collection.override_library),
        "disabled_in_viewports": collection.hide_viewport,
        "disabled_in_renders": collection.hide_render,
        "unselectable": collection.hide_select,
    }
    if not entry:
        return present(described | {"not_in_scene": True, "children": few(collection.children.keys())})
    switches = {
        "excluded": entry.exclude,
        "hidden": entry.hide_viewport,
        "holdout": entry.holdout,
        "indirect_only": entry.indirect_only,
    }
    # Unlike hiding, exclusion is not handed down: a collection can be included inside an excluded one.
    outcome = {"visible": branch.is_visible and not entry.exclude, "renders": branch.renders and not entry.exclude}
    return present(described | switches) | outcome

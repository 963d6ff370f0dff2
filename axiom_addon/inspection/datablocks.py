"""The kinds of datablock that Blender has, and how to tell one datablock from another."""

import functools
from collections.abc import Set
from typing import Any

import bpy

from .arrays import read_all

RENDER_IMAGES = ("RENDER_RESULT", "COMPOSITING")
# Undo leaves these alone, and Blender loads some of them by itself when a mode is entered.
KINDS_OUTSIDE_UNDO = ("window_managers", "screens", "workspaces", "brushes", "palettes", "paint_curves", "libraries")


@functools.cache
def all_kinds() -> tuple[str, ...]:
    """The names of the collections in `bpy.data`."""
    properties = bpy.types.BlendData.bl_rna.properties
    return tuple(prop.identifier for prop in properties if prop.type == "COLLECTION" and prop.identifier != "all_ids")


@functools.cache
def data_kinds() -> tuple[str, ...]:
    """The kinds that undo covers."""
    return tuple(kind for kind in all_kinds() if kind not in KINDS_OUTSIDE_UNDO)


def type_of_kind(kind: str) -> Any:
    prop: Any = bpy.types.BlendData.bl_rna.properties[kind]
    return prop.fixed_type


def session_uids(items: Any) -> list[int]:
    """Identities that survive renaming and undo, which Python references do not."""
    uids: list[int] = read_all(items, "session_uid", "i4").ravel().tolist()
    return uids


def found_by_uid(kind: str, wanted: Set[int]) -> list[Any]:
    items = getattr(bpy.data, kind)
    uids = session_uids(items) if wanted else []
    return [] if wanted.isdisjoint(uids) else [item for uid, item in zip(uids, items, strict=True) if uid in wanted]


def label_of(kind: str, name: str) -> str:
    """How a report names a datablock."""
    return name if kind == "objects" else f"{type_of_kind(kind).name}: {name}"


def kind_of(item: Any) -> str:
    return next(kind for kind in all_kinds() if isinstance(item, getattr(bpy.types, type_of_kind(kind).identifier)))


def animated_uids() -> set[int]:
    """The datablocks that have keyframes or drivers, in themselves or in their nodes."""
    items = (item for kind in data_kinds() for item in getattr(bpy.data, kind))
    return {
        item.session_uid
        for item in items
        if any(getattr(owner, "animation_data", None) for owner in (item, getattr(item, "node_tree", None)))
    }


def datablock_of(struct: Any) -> Any:
    """The datablock that owns `struct`.

    Plain `id_data` is not safe: in Blender 4.2, that of the context or a window can point to a freed scene.
    """
    if isinstance(struct, bpy.types.Window):
        return bpy.data.window_managers[0]
    return None if isinstance(struct, bpy.types.Context) else struct.id_data

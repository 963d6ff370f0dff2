"""Copying an object together with its descendants."""

from typing import Any

import bpy

from ....core.errors import AxiomError
from ....safety.workload import Estimate
from ...inspection.dependencies import point_at_each_other
from .arguments import refuse_if_heavy
from .editing import named_apart
from .moving import move

MAX_COPIES = 20_000


def copy_family(family: list[Any], count: int, *, linked: bool = False) -> list[Any]:
    """Makes `count` copies of `family`, which is an object followed by its descendants.

    Returns the copies of the first object, all at the same place as the original.
    """
    if count * len(family) > MAX_COPIES:
        raise AxiomError(
            f"That would make {count * len(family):,} objects, and the limit is {MAX_COPIES:,}. "
            "scatter_instances or an Array modifier can make more."
        )
    faces = 0 if linked else sum(len(item.data.polygons) for item in family if item.type == "MESH")
    refuse_if_heavy(Estimate(faces * count), f"{count:,} copies that are not linked")
    scene: Any = bpy.context.scene
    collections = {
        item: [
            collection
            for collection in item.users_collection
            if not (collection.library or collection.override_library)
        ]
        or [scene.collection]
        for item in family
    }
    return [_copy_once(collections, linked) for _ in range(count)]


def place_with_copies(family: list[Any], motions: list[Any]) -> list[Any]:
    """Moves the family's root by the first matrix and a new copy by each of the others. Returns all the roots."""
    roots = [family[0], *copy_family(family, len(motions) - 1)]
    for root, motion in zip(roots, motions, strict=True):
        move(root, motion)
    return roots


def _copy_once(collections: dict[Any, list[Any]], linked: bool) -> Any:
    copies = {item: named_apart(item.copy()) for item in collections}
    data = (
        {} if linked else {entry: entry.copy() for entry in dict.fromkeys(item.data for item in collections) if entry}
    )
    for item, copy in copies.items():
        if item.data in data:
            copy.data = data[item.data]
        for collection in collections[item]:
            collection.objects.link(copy)
    point_at_each_other(copies)
    return next(iter(copies.values()))
